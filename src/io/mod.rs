//! The files that users bring and take away.

#[cfg(feature = "vision")]
pub mod bag;
mod calibration_store;
#[cfg(feature = "vision")]
pub mod draw;
#[cfg(feature = "vision")]
pub mod frame_count;
pub mod frame_table;
pub mod json_lines;
#[cfg(feature = "vision")]
pub mod report;
#[cfg(feature = "vision")]
pub mod study;
pub mod table;
#[cfg(feature = "vision")]
pub mod video;

pub use calibration_store::CalibrationStore;
