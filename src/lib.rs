//! Tells a robot where people look. Data travels one line, and nothing on it knows of ROS:
//!
//! [`camera`] → [`faces`] → [`gaze`] and [`network`] → [`attention`] → [`report`]
//!
//! [`perception`] joins the stages that need pixels.

mod assets;
pub mod attention;
pub mod bag;
pub mod camera;
pub mod draw;
pub mod evaluation;
pub mod faces;
pub mod frames;
pub mod gaze;
pub mod network;
pub mod perception;
pub mod report;

pub mod settings;
#[cfg(feature = "train")]
pub mod synth;
#[cfg(feature = "train")]
pub mod train;
pub mod video;
mod yaml;
