//! Which topics each camera has.

use anyhow::Result;
use prap_gaze::camera::info::info_topic_beside;
use prap_gaze::settings::Settings;
use r2r::Node;

use crate::ros::arguments::{Arguments, expand};

/// Full names, after remapping.
#[derive(Clone)]
pub struct CameraTopics {
    pub image: String,
    pub info: String,
    pub depth: Option<String>,
}

impl CameraTopics {
    pub fn of_all(node: &Node, arguments: &Arguments, settings: &Settings) -> Result<Vec<Self>> {
        let resolve = |topic: &str| arguments.resolve(node, topic);
        let camera = |image: &str, depth: Option<&str>| -> Result<Self> {
            let mut image = resolve(image)?;
            if settings.image_transport == "compressed" && !image.ends_with("/compressed") {
                image += "/compressed";
            }
            let (info, depth) =
                (resolve(&info_topic_beside(&image))?, depth.filter(|topic| !topic.is_empty()));
            Ok(Self { image, info, depth: depth.map(resolve).transpose()? })
        };
        let mut cameras = Vec::new();
        for (index, image) in settings.image_topics.iter().enumerate() {
            cameras.push(camera(image, settings.depth_topics.get(index).map(String::as_str))?);
        }
        if cameras.is_empty() {
            cameras.push(camera("image", Some("depth"))?);
        }
        if let ([only], info) = (&mut cameras[..], resolve("camera_info")?)
            && info != expand(node, "camera_info")?
        {
            only.info = info;
        }
        Ok(cameras)
    }
}
