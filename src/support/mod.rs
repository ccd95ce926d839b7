//! Helpers that know nothing of gaze.

pub mod assets;
pub mod atomic_file;
pub mod recent;
pub mod stopwatch;
pub mod yaml;

/// Zero for no values.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    (values[last / 2] + values[last.div_ceil(2)]) / 2.0
}
