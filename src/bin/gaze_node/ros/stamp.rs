//! ROS times and durations as plain numbers.

use r2r::Clock;
use r2r::builtin_interfaces::msg::{Duration, Time};

pub fn seconds(time: &Time) -> f64 {
    f64::from(time.sec) + f64::from(time.nanosec) * 1e-9
}

/// `None` for zero, which stands for "not given".
pub fn of(time: &Time) -> Option<f64> {
    Some(seconds(time)).filter(|seconds| *seconds != 0.0)
}

/// When a duration that begins at `start` is over. Zero lasts for ever.
pub fn deadline(start: f64, &Duration { sec, nanosec }: &Duration) -> f64 {
    of(&Time { sec, nanosec }).map_or(f64::INFINITY, |seconds| start + seconds)
}

/// From a reading of the node's clock.
pub fn time(seconds: f64) -> Time {
    Clock::to_builtin_time(&std::time::Duration::from_secs_f64(seconds))
}
