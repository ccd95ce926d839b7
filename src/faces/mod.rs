//! From a frame to faces: detection, landmarks, head pose, ids, and which faces are pictures.

mod alignment;
mod appearance;
mod camera_motion;
mod changes;
pub mod detector;
pub mod head_pose;
mod identity;
pub mod landmarks;
mod liveness;
mod profile;
pub mod runtime;
mod search;
mod tracker;
pub mod window;

pub use head_pose::HeadPose;
pub use search::SearchRange;
pub use tracker::{CameraImage, Face, FaceFinder, FaceTracker, IdSeed};
