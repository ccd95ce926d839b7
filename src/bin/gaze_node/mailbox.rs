//! What the ROS thread leaves for the worker. A newer image or target set replaces an unread one.

use std::collections::BTreeMap;
use std::sync::Arc;

use prap_gaze::settings::Settings;

use crate::inputs::received_image::ReceivedImage;
use crate::inputs::targets::TargetMessage;
use crate::inputs::tf::Transform;
use crate::ros::shared::Shared;

pub type Mailbox = Shared<Mail>;

#[derive(Default)]
pub struct Mail {
    /// By the camera's index.
    pub images: BTreeMap<usize, ReceivedImage>,
    pub targets: Option<TargetMessage>,
    pub transforms: Vec<Transform>,
    /// The settings, if they have changed.
    pub settings: Option<Arc<Settings>>,
    pub stop: bool,
}
