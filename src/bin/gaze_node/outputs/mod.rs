//! What the node publishes.

pub mod diagnostics;
pub mod gaze_topics;
mod markers;
pub mod messages;
pub mod ros4hri;

use prap_gaze::attention::LatestFrame;

use messages::OutputFrame;

/// One camera's latest results, and the frame in which they are published.
#[derive(Clone, Copy)]
pub struct CameraResults<'a> {
    pub latest: &'a LatestFrame,
    pub output: &'a OutputFrame,
}
