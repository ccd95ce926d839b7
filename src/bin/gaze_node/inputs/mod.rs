//! The node's subscriptions, which the ROS thread owns, and their messages in the library's terms.

pub mod camera;
pub mod camera_topics;
#[cfg(vision_msgs)]
mod detections;
pub mod image_message;
pub mod received_image;
pub mod targets;
pub mod tf;

use prap_gaze::geometry::Header;
use r2r::std_msgs::msg;

use crate::ros::stamp;

pub fn header(message: &msg::Header) -> Header {
    Header { frame_id: message.frame_id.clone(), stamp: stamp::seconds(&message.stamp) }
}
