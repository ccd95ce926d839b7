//! One camera's images from a rosbag2 recording, each with its calibration and depth, and the
//! tf and targets that were recorded between them.

mod mcap_part;
mod messages;
mod records;
mod scene;
mod sqlite_part;
mod survey;

use std::path::Path;

use anyhow::{Context, Result};

use messages::CAMERA_INFO;
pub use records::is_part;
use records::{Message, Records};
use scene::SceneReader;
pub use scene::{SceneMessage, TargetTopics, Transform};

use crate::camera::CameraInfo;
use crate::camera::encoding::RawImage;
use crate::camera::info::{info_topic_beside, is_rectified};
use crate::pipeline::InputImage;

pub enum BagMessage {
    Image(Box<InputImage>),
    Scene(SceneMessage),
}

pub struct BagReader {
    records: Records,
    camera: RecordedCamera,
    scene: SceneReader,
    /// Images a second, at the start.
    pub rate: Option<f64>,
}

/// A camera's topics, with the latest calibration and depth on them.
struct RecordedCamera {
    image_topic: String,
    info_topic: String,
    depth_topic: Option<String>,
    info: Option<CameraInfo>,
    /// With its stamp.
    depth: Option<(f64, RawImage)>,
}

impl BagReader {
    /// Without `image_topic`, the recording must have one camera only.
    pub fn open(
        path: &Path,
        image_topic: Option<&str>,
        depth_topic: Option<&str>,
        targets: TargetTopics,
    ) -> Result<Self> {
        let [image_topic, depth_topic] = [image_topic, depth_topic]
            .map(|name| Some(format!("/{}", name?.trim_start_matches('/'))));
        let chosen = survey::choose_camera(
            Records::open(path)?,
            image_topic.as_deref(),
            depth_topic.as_deref(),
        )?;
        let camera = RecordedCamera {
            info_topic: info_topic_beside(&chosen.topic),
            image_topic: chosen.topic,
            depth_topic,
            info: chosen.info,
            depth: None,
        };
        Ok(Self {
            records: Records::open(path)?,
            camera,
            scene: SceneReader::new(targets),
            rate: chosen.rate,
        })
    }
}

impl RecordedCamera {
    /// `None` for a message that only prepares for an image, or has nothing to do with it.
    fn take(&mut self, message: &Message) -> Result<Option<InputImage>> {
        let (topic, info_topic) = (message.topic, &self.info_topic);
        if topic == info_topic && message.type_name == CAMERA_INFO {
            self.info = Some(messages::camera_info(message)?);
        } else if Some(topic) == self.depth_topic.as_deref() {
            let (header, depth) = messages::depth(message)?;
            self.depth = Some((header.stamp, depth));
        } else if topic == self.image_topic {
            let (header, frame) = messages::frame(message)?;
            let info = self.info.as_ref().with_context(|| format!("there is no {info_topic}"));
            return Ok(Some(InputImage {
                header,
                arrival: message.time,
                camera: info.and_then(|info| info.camera(frame.size(), is_rectified(topic))),
                depth: self.depth.clone(),
                frame,
                still: false,
            }));
        }
        Ok(None)
    }
}

/// A message or a part that cannot be used is one error, and the reading goes on.
impl Iterator for BagReader {
    type Item = Result<BagMessage>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut take = |message: &Message| match self.camera.take(message)? {
            Some(image) => Ok(Some(BagMessage::Image(image.into()))),
            None => self.scene.take(message).map(|taken| taken.map(BagMessage::Scene)),
        };
        let found = self.records.find_map(|message| {
            let about = || format!("{} at {:.3} s", message.topic, message.time);
            take(&message).with_context(about).transpose()
        });
        found.transpose().map(|read| read?).or_else(|| self.scene.finish().err().map(Err))
    }
}
