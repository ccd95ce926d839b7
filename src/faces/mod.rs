//! From a frame to faces: detection, landmarks, head pose and ids.

pub mod detector;
pub mod head_pose;
pub mod landmarks;
pub mod runtime;
mod tracker;

pub use head_pose::HeadPose;
pub use tracker::{Face, FaceTracker};
