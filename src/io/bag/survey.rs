//! A look at the start of a recording, to choose its camera.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};

use super::messages::{self, CAMERA_INFO, COMPRESSED_IMAGE, IMAGE};
use super::records::{Message, Records};
use crate::camera::CameraInfo;
use crate::camera::info::info_topic_beside;
use crate::io::video::plausible_rate;

/// Seconds after the first image in which other cameras and the calibrations are looked for.
const SURVEY_SECONDS: f64 = 2.0;

pub struct ChosenCamera {
    pub topic: String,
    /// The first one, which may well have been recorded after the first image.
    pub info: Option<CameraInfo>,
    /// Images a second.
    pub rate: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Pictures,
    Depth,
    /// Drivers send both as `16UC1`.
    InfraredOrDepth,
}

struct ImageTopic {
    content: Content,
    count: u32,
    /// When its first and its latest image were recorded.
    span: [f64; 2],
}

struct Survey<'a> {
    wanted_image: Option<&'a str>,
    wanted_depth: Option<&'a str>,
    images: BTreeMap<String, ImageTopic>,
    infos: HashMap<String, CameraInfo>,
    /// When the first image of a camera in question was recorded.
    began: Option<f64>,
}

/// Without `wanted_image`, the recording must have one camera only.
pub fn choose_camera(
    mut records: Records,
    wanted_image: Option<&str>,
    wanted_depth: Option<&str>,
) -> Result<ChosenCamera> {
    let (images, infos) = Default::default();
    let mut survey = Survey { wanted_image, wanted_depth, images, infos, began: None };
    let mut first_error = None;
    while let Err(error) = records.find_map(|message| survey.note(&message)) {
        first_error.get_or_insert(error);
    }
    let (pictures, unclear) =
        (survey.topics_of(Content::Pictures), survey.topics_of(Content::InfraredOrDepth));
    let cameras = if pictures.is_empty() { unclear.clone() } else { pictures.clone() };
    let topic = match (wanted_image, cameras.as_slice()) {
        (_, []) => return first_error.map_or_else(|| bail!("it has no camera images"), Err),
        (None, [only]) => *only,
        (Some(name), _) if cameras.contains(&name) => name,
        _ => bail!(
            "--topic must choose one of its cameras: {}",
            [pictures, unclear].concat().join(", ")
        ),
    };
    let depths = [survey.topics_of(Content::Depth), unclear].concat();
    if let Some(name) = wanted_depth.filter(|name| !depths.contains(name)) {
        bail!("it has no depth images on {name}; it has them on {depths:?}");
    }
    let ImageTopic { count, span: [first, last], .. } = survey.images[topic];
    Ok(ChosenCamera {
        topic: topic.to_owned(),
        info: survey.infos.get(&info_topic_beside(topic)).cloned(),
        rate: plausible_rate(f64::from(count - 1) / (last - first)),
    })
}

impl Survey<'_> {
    /// `Some` once it has seen enough.
    fn note(&mut self, message: &Message) -> Option<()> {
        let Message { topic, time, .. } = *message;
        match message.type_name {
            CAMERA_INFO if !self.infos.contains_key(topic) => {
                self.infos.insert(topic.to_owned(), messages::camera_info(message).ok()?);
            }
            IMAGE | COMPRESSED_IMAGE => {
                let known = self.images.get(topic).map(|known| known.content);
                let content = known.unwrap_or_else(|| self.content_of(message));
                let new = ImageTopic { content, count: 0, span: [time; 2] };
                let images = self.images.entry(topic.to_owned()).or_insert(new);
                (images.count, images.span[1]) = (images.count.saturating_add(1), time);
                if content != Content::Depth && self.wanted_image.is_none_or(|name| name == topic) {
                    self.began.get_or_insert(time);
                }
            }
            _ => {}
        }
        let has_depth = self.wanted_depth.is_none_or(|name| self.images.contains_key(name));
        (has_depth && time > self.began? + SURVEY_SECONDS).then_some(())
    }

    fn content_of(&self, message: &Message) -> Content {
        let (encoding, topic) = (messages::encoding(message).unwrap_or_default(), message.topic);
        match encoding.split(';').next().unwrap_or_default() {
            _ if topic.ends_with("/compressedDepth") || encoding.contains("compressedDepth") => {
                Content::Depth
            }
            "32FC1" => Content::Depth,
            "16UC1" | "mono16" if self.wanted_depth == Some(topic) => Content::Depth,
            "16UC1" if self.wanted_image == Some(topic) => Content::Pictures,
            "16UC1" if topic.contains("depth") => Content::Depth,
            "16UC1" => Content::InfraredOrDepth,
            _ => Content::Pictures,
        }
    }

    fn topics_of(&self, content: Content) -> Vec<&str> {
        let topics = self.images.iter().filter(|(_, images)| images.content == content);
        topics.map(|(name, _)| name.as_str()).collect()
    }
}
