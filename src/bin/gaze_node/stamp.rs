//! ROS times and durations as plain numbers.

use r2r::builtin_interfaces::msg::{Duration, Time};

pub fn seconds(sec: i32, nanosec: u32) -> f64 {
    f64::from(sec) + f64::from(nanosec) * 1e-9
}

/// `None` for zero, which stands for "not given".
pub fn of(time: &Time) -> Option<f64> {
    Some(seconds(time.sec, time.nanosec)).filter(|seconds| *seconds != 0.0)
}

/// When a duration that begins at `start` is over. Zero lasts for ever.
pub fn deadline(start: f64, duration: &Duration) -> f64 {
    let seconds = seconds(duration.sec, duration.nanosec);
    if seconds == 0.0 { f64::INFINITY } else { start + seconds }
}

pub fn time(seconds: f64) -> Time {
    Time { sec: seconds as i32, nanosec: (seconds.fract() * 1e9) as u32 }
}
