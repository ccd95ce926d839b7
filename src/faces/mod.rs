//! From a frame to faces: detection, landmarks, head pose and ids.

pub mod detector;
pub mod head_pose;
mod identity;
pub mod landmarks;
pub mod runtime;
mod search;
mod still;
mod tracker;

pub use head_pose::HeadPose;
pub use search::SearchRange;
pub use tracker::{CameraImage, Face, FaceFinder, FaceTracker};
