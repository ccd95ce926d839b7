//! ROS times and durations as plain numbers.

pub fn seconds(sec: i32, nanosec: u32) -> f64 {
    f64::from(sec) + f64::from(nanosec) * 1e-9
}
