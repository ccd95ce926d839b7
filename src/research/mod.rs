//! What makes and measures weights. A robot needs none of it.

#[cfg(feature = "vision")]
pub mod dataset;
#[cfg(feature = "vision")]
pub mod evaluation;
#[cfg(feature = "train")]
pub mod synth;
#[cfg(feature = "train")]
pub mod train;
