//! Tells a robot where people look. Data travels one line, and nothing on it knows of ROS:
//!
//! [`camera`] → [`faces`] → [`gaze`] and [`network`] → [`attention`] → [`report`]
//!
//! [`perception`] joins the stages that need pixels.

#[cfg(feature = "vision")]
pub mod assets;
#[cfg(feature = "vision")]
pub mod attention;
#[cfg(feature = "vision")]
pub mod bag;
#[cfg(feature = "vision")]
pub mod camera;
#[cfg(feature = "vision")]
pub mod dataset;
#[cfg(feature = "vision")]
pub mod draw;
#[cfg(feature = "vision")]
pub mod evaluation;
#[cfg(feature = "vision")]
pub mod faces;
#[cfg(feature = "vision")]
pub mod frames;
#[cfg(feature = "vision")]
pub mod gaze;
#[cfg(feature = "vision")]
mod openvino_runtime;
#[cfg(feature = "vision")]
pub mod perception;
#[cfg(feature = "vision")]
pub mod recent;
#[cfg(feature = "vision")]
pub mod report;
#[cfg(feature = "vision")]
pub mod settings;
#[cfg(feature = "vision")]
pub mod video;
#[cfg(feature = "vision")]
mod yaml;

pub mod mesh;
pub mod network;
pub mod stopwatch;
#[cfg(feature = "train")]
pub mod synth;
#[cfg(feature = "train")]
pub mod train;
pub mod view;
