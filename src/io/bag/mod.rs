//! One camera's images from a rosbag2 recording in MCAP, each with its calibration and depth.

mod messages;
mod records;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail};

use messages::{CAMERA_INFO, COMPRESSED_IMAGE, IMAGE};
use records::{Message, Records};

use crate::camera::CameraInfo;
use crate::camera::encoding::RawImage;
use crate::camera::info::{info_topic_beside, is_rectified};
use crate::pipeline::InputImage;

/// Seconds after the first image in which other cameras and the calibrations are looked for.
const SURVEY: f64 = 2.0;

pub struct BagReader {
    /// `None` after damage, past which nothing can be read.
    records: Option<Records>,
    image_topic: String,
    depth_topic: Option<String>,
    info: Option<CameraInfo>,
    /// With its stamp.
    depth: Option<(f64, RawImage)>,
    /// Images a second, at the start.
    pub rate: Option<f64>,
}

impl BagReader {
    /// Without `image_topic`, the recording must have one camera only.
    pub fn open(path: &Path, image_topic: Option<&str>, depth_topic: Option<&str>) -> Result<Self> {
        let [image_topic, depth_topic] = [image_topic, depth_topic]
            .map(|name| Some(format!("/{}", name?.trim_start_matches('/'))));
        let mut survey = Survey::default();
        let ended =
            Records::open(path)?.find_map(|message| survey.note(&message, image_topic.as_deref()));
        let names = Vec::from_iter(survey.cameras.keys().cloned());
        let image_topic = match (image_topic, names.as_slice()) {
            (_, []) => return ended.and_then(|_| bail!("it has no camera images")),
            (None, [only]) => only.clone(),
            (Some(name), _) if names.contains(&name) => name,
            _ => bail!("--topic must choose one of its cameras: {}", names.join(", ")),
        };
        if let Some(name) = depth_topic.as_ref().filter(|name| !survey.depths.contains(name)) {
            bail!("it has no depth images on {name}; it has them on {:?}", survey.depths);
        }
        let times = &survey.cameras[&image_topic];
        let rate = (times.len() - 1) as f64 / (times[times.len() - 1] - times[0]);
        Ok(Self {
            records: Some(Records::open(path)?),
            // The first image may well have been recorded before its calibration.
            info: survey.infos.remove(&info_topic_beside(&image_topic)),
            image_topic,
            depth_topic,
            depth: None,
            rate: (0.01..=1000.0).contains(&rate).then_some(rate),
        })
    }

    /// `None` for a message that only prepares for an image, or has nothing to do with it.
    fn take(&mut self, message: &Message) -> Result<Option<InputImage>> {
        let (topic, info_topic) = (message.topic, info_topic_beside(&self.image_topic));
        if topic == info_topic && message.type_name == CAMERA_INFO {
            self.info = Some(messages::camera_info(message)?);
        } else if Some(topic) == self.depth_topic.as_deref() {
            let (header, depth) = messages::raw_image(message)?;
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

/// A message that cannot be used is one error, and the reading goes on.
impl Iterator for BagReader {
    type Item = Result<InputImage>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut records = self.records.take()?;
        let found = records.find_map(|message| {
            self.take(&message)
                .with_context(|| format!("{} at {:.3} s", message.topic, message.time))
                .transpose()
        });
        self.records = found.is_ok().then_some(records);
        found.transpose().map(|read| read?)
    }
}

#[derive(Default)]
struct Survey {
    /// When each topic's images were recorded.
    cameras: BTreeMap<String, Vec<f64>>,
    depths: Vec<String>,
    /// The first on each topic.
    infos: HashMap<String, CameraInfo>,
    began: Option<f64>,
}

impl Survey {
    /// `Some` once it has seen enough.
    fn note(&mut self, message: &Message, wanted: Option<&str>) -> Option<()> {
        let topic = message.topic.to_owned();
        let is_depth =
            |(_, image): (_, RawImage)| ["16UC1", "32FC1"].contains(&image.encoding.as_str());
        match message.type_name {
            CAMERA_INFO => {
                self.infos.entry(topic).or_insert(messages::camera_info(message).ok()?);
            }
            _ if self.depths.contains(&topic) || topic.ends_with("/compressedDepth") => {}
            IMAGE
                if !self.cameras.contains_key(&topic)
                    && messages::raw_image(message).is_ok_and(is_depth) =>
            {
                self.depths.push(topic)
            }
            IMAGE | COMPRESSED_IMAGE => {
                self.began =
                    self.began.or(wanted.is_none_or(|name| name == topic).then_some(message.time));
                self.cameras.entry(topic).or_default().push(message.time);
            }
            _ => {}
        }
        (message.time > self.began? + SURVEY).then_some(())
    }
}
