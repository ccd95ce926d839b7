//! Answers each image with an empty `gaze/faces` and does nothing else: what DDS alone costs.

use std::time::Duration;

use futures::{FutureExt, StreamExt};
use r2r::prap_gaze::msg::FaceGazeArray;
use r2r::sensor_msgs::msg::{CameraInfo, Image};
use r2r::std_msgs::msg::Header;
use r2r::{Context, Node, QosProfile, WrappedTypesupport};

fn main() -> anyhow::Result<()> {
    let (mut node, qos) =
        (Node::create(Context::create()?, "bare", "")?, QosProfile::default().keep_last(4));
    let mut images = node.subscribe_native::<Image>("image", qos.clone())?;
    let _infos = node.subscribe_native::<CameraInfo>("camera/camera_info", qos.clone())?;
    let faces = node.create_publisher::<FaceGazeArray>("gaze/faces", qos)?;
    loop {
        node.spin_once(Duration::from_secs(1));
        while let Some(image) = images.next().now_or_never().flatten() {
            faces.publish(&FaceGazeArray {
                header: Header::from_native(&image.header),
                faces: Vec::new(),
            })?;
        }
    }
}
