//! The files that users bring and take away.

#[cfg(feature = "vision")]
pub mod bag;
mod calibration_store;
#[cfg(feature = "vision")]
pub mod draw;
pub mod json_lines;
#[cfg(feature = "vision")]
pub mod video;

pub use calibration_store::CalibrationStore;
