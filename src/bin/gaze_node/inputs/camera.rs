//! One camera's subscriptions: pairs the newest image with its calibration and depth, and notices
//! stalls and loss.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::camera::CameraInfo;
use prap_gaze::settings::Settings;
use r2r::Node;
use r2r::sensor_msgs::msg::{self, CompressedImage, Image};

use super::camera_topics::CameraTopics;
use super::received_image::{ImageMessage, ReceivedImage, camera_info};
use crate::outputs::diagnostics::CameraHealth;
use crate::ros::subscription::{AnySubscription, QUEUE_DEPTH, Subscription, why_silent};
use crate::ros::{log, stamp};

/// How long the first images, and the first of a new size, wait for a calibration.
const CALIBRATION_WAIT: Duration = Duration::from_millis(500);
/// Drivers take a moment to start.
const FIRST_IMAGE_WAIT: Duration = Duration::from_secs(3);
/// Drivers send one `camera_info` with each image, so loss is judged by comparing the two counts,
/// once every so many messages.
const LOSS_WINDOW: u32 = 60;

enum Images {
    Raw(Subscription<Image>),
    Compressed(Subscription<CompressedImage>),
}

impl Images {
    /// The topic's name tells its type, as in `image_transport`.
    fn subscribe(node: &mut Node, topic: &str, reliability: &str) -> Result<Self> {
        Ok(match topic.ends_with("/compressed") || topic.ends_with("/compressedDepth") {
            true => Self::Compressed(Subscription::new(node, topic, reliability)?),
            false => Self::Raw(Subscription::new(node, topic, reliability)?),
        })
    }

    fn subscription(&mut self) -> &mut dyn AnySubscription {
        match self {
            Self::Raw(images) => images,
            Self::Compressed(images) => images,
        }
    }

    fn take(&mut self) -> Option<ImageMessage> {
        match self {
            Self::Raw(images) => images.take_native().map(ImageMessage::raw),
            Self::Compressed(images) => images.take().map(ImageMessage::compressed),
        }
    }
}

pub struct CameraInput {
    topic: String,
    images: Images,
    infos: Subscription<msg::CameraInfo>,
    depths: Option<Images>,
    /// With its stamp.
    info: Option<(f64, CameraInfo)>,
    recent_depths: VecDeque<ImageMessage>,
    /// An image that waits for its calibration, and when it arrived.
    waiting: Option<(ImageMessage, Instant)>,
    /// When that wait ends.
    info_due: Option<Instant>,
    started: Instant,
    /// The last image's size if known, and the node's clock at its arrival.
    last_image: Option<(Option<[u32; 2]>, f64)>,
    images_counted: u32,
    infos_counted: u32,
    lossy: bool,
}

impl CameraInput {
    pub fn subscribe(node: &mut Node, topics: &CameraTopics, settings: &Settings) -> Result<Self> {
        let (CameraTopics { image, info, depth }, reliability) =
            (topics, &settings.input_reliability);
        let input = Self {
            topic: image.clone(),
            images: Images::subscribe(node, image, reliability)?,
            infos: Subscription::new(node, info, "auto")?,
            depths: depth
                .as_ref()
                .map(|topic| Images::subscribe(node, topic, reliability))
                .transpose()?,
            info: None,
            recent_depths: VecDeque::new(),
            waiting: None,
            info_due: None,
            started: Instant::now(),
            last_image: None,
            images_counted: 0,
            infos_counted: 0,
            lossy: false,
        };
        log::info(&format!("listening to {image} and {info}"));
        Ok(input)
    }

    /// Takes in what has arrived, and returns whether that was anything.
    pub fn receive(&mut self, health: &mut CameraHealth) -> bool {
        let (images, infos) = (self.images.subscription().receive(), self.infos.receive());
        self.images_counted = self.images_counted.saturating_add(images);
        self.infos_counted += infos;
        health.received += u64::from(images);
        let depths = self.depths.as_mut().map_or(0, |depths| depths.subscription().receive());
        if let Some(depth) = self.depths.as_mut().and_then(Images::take) {
            self.recent_depths.truncate(QUEUE_DEPTH - 1);
            self.recent_depths.push_front(depth);
        }
        images + infos + depths > 0
    }

    /// The image that the worker should have next. `clock` is the node's.
    pub fn next_image(&mut self, node: &Node, clock: f64) -> Result<Option<ReceivedImage>> {
        if let Some(info) = self.infos.take() {
            self.info = Some((stamp::seconds(&info.header.stamp), camera_info(info)));
            self.info_due = None;
        }
        if let Some(message) = self.images.take() {
            let last = self.last_image.replace((message.size(), clock));
            let outdated = |(stamp, _): &(f64, _)| {
                last.is_some() && *stamp < stamp::seconds(&message.header.stamp)
            };
            if last.is_none_or(|(size, _)| size != message.size())
                && self.info.as_ref().is_none_or(outdated)
                && !node.get_publishers_info_by_topic(&self.infos.topic, false)?.is_empty()
            {
                self.info_due.get_or_insert(Instant::now() + CALIBRATION_WAIT);
            }
            self.waiting = Some((message, Instant::now()));
        }
        self.info_due.take_if(|due| *due < Instant::now());
        let ready = self.waiting.take_if(|_| self.info_due.is_none());
        Ok(ready.map(|(message, received)| ReceivedImage {
            depth: self.depth_at(stamp::seconds(&message.header.stamp)),
            info: self.info.as_ref().map(|(_, info)| info.clone()),
            message,
            clock,
            received,
        }))
    }

    /// The depth image that is nearest in time.
    fn depth_at(&self, stamp: f64) -> Option<ImageMessage> {
        let gap = |depth: &ImageMessage| (stamp::seconds(&depth.header.stamp) - stamp).abs();
        self.recent_depths.iter().min_by(|a, b| gap(a).total_cmp(&gap(b))).cloned()
    }

    /// Follows the publishers, and warns of lost images. Returns why none arrive, if so.
    pub fn watch(
        &mut self,
        node: &mut Node,
        clock: f64,
        settings: &Settings,
    ) -> Result<Option<String>> {
        self.images.subscription().follow_publishers(node)?;
        self.infos.follow_publishers(node)?;
        self.depths
            .iter_mut()
            .try_for_each(|depths| depths.subscription().follow_publishers(node))?;

        let (topic, timeout, reliable) =
            (&self.topic, settings.camera_timeout, self.images.subscription().is_reliable());
        let silence = match self.last_image {
            // Either way, because a simulated clock may start again.
            Some((_, last)) if (clock - last).abs() > timeout => {
                Some(format!("the camera has stalled: no image on {topic} for {timeout} s"))
            }
            None if self.started.elapsed() > FIRST_IMAGE_WAIT => {
                let kind =
                    if matches!(self.images, Images::Raw(_)) { "Image" } else { "CompressedImage" };
                let cause = why_silent(node, topic, &format!("sensor_msgs/msg/{kind}"), reliable)?;
                Some(format!("no image has arrived on {topic}: {cause}"))
            }
            _ => None,
        };
        silence.iter().cloned().for_each(log::problem);

        if self.infos_counted >= LOSS_WINDOW {
            self.lossy = !reliable && self.images_counted < self.infos_counted * 3 / 4;
            (self.images_counted, self.infos_counted) = (0, 0);
        }
        if self.lossy {
            log::problem(format!(
                "many images on {topic} are lost, because they travel best effort and DDS drops \
                 large messages: make their publisher reliable, or use image_transport:=compressed"
            ));
        }
        Ok(silence)
    }
}
