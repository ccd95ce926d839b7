//! What the ROS thread leaves for the worker. A newer message replaces an unread one.

use std::collections::BTreeMap;
use std::time::Instant;

use prap_gaze::camera::CameraInfo;
use prap_gaze::camera::encoding::RawImage;
use r2r::prap_gaze::msg::TargetArray;

use crate::picture::Picture;
use crate::shared::Shared;

pub type Mailbox = Shared<Mail>;

pub struct Arrival {
    pub picture: Picture,
    pub info: Option<CameraInfo>,
    pub depth: Option<RawImage>,
    /// When it arrived, on the node's clock and on the real one.
    pub clock: f64,
    pub received: Instant,
}

#[derive(Default)]
pub struct Mail {
    /// By the camera's index.
    pub images: BTreeMap<usize, Arrival>,
    /// With the node's clock when it arrived.
    pub targets: Option<(f64, TargetArray)>,
    pub stop: bool,
}
