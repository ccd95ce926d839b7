//! The camera's topics: hands the newest image to the worker, and notices stalls and loss.

use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::settings::Settings;
use r2r::Node;
use r2r::sensor_msgs::msg::{CameraInfo, CompressedImage, Image};

use crate::calibration::Calibration;
use crate::log::{self, Warnings};
use crate::mailbox::{Arrival, Mailbox, Picture};
use crate::subscription::Subscription;
use crate::topic_name;

/// How long the first images wait for a calibration that somebody advertises.
const CALIBRATION_WAIT: Duration = Duration::from_millis(500);
const SILENCE_WARNING: Duration = Duration::from_secs(5);
/// Loss is judged once every so many calibrations, of which drivers send one an image.
const LOSS_WINDOW: u32 = 60;

enum Images {
    Raw(Subscription<Image>),
    Compressed(Subscription<CompressedImage>),
}

pub struct CameraInput {
    images: Images,
    image_topic: String,
    infos: Subscription<CameraInfo>,
    rectified: bool,
    calibration: Option<Calibration>,
    waiting: Option<Picture>,
    started: Instant,
    first_image: Option<Instant>,
    /// On the node's clock. `None` while the camera is stalled.
    last_image: Option<f64>,
    images_counted: u32,
    infos_counted: u32,
    warnings: Warnings,
}

impl CameraInput {
    pub fn subscribe(node: &mut Node, settings: &Settings) -> Result<Self> {
        let named = topic_name::resolve(node, "image")?;
        let base = named.trim_end_matches("/compressed");
        let (folder, leaf) = base.rsplit_once('/').unwrap_or_default();
        let mut info_topic = topic_name::resolve(node, "camera_info")?;
        if info_topic == format!("{}/camera_info", node.namespace()?.trim_end_matches('/')) {
            info_topic = format!("{folder}/camera_info");
        }
        let compressed = settings.image_transport == "compressed" || base != named;
        let image_topic = if compressed { format!("{base}/compressed") } else { named.clone() };
        let images = match compressed {
            true => Images::Compressed(Subscription::new(node, image_topic.clone())?),
            false => Images::Raw(Subscription::new(node, image_topic.clone())?),
        };
        let infos = Subscription::new(node, info_topic)?;
        r2r::log_info!(log::name(), "listening to {image_topic} and {}", infos.topic());
        Ok(Self {
            images,
            image_topic,
            infos,
            rectified: leaf.split('_').any(|word| word == "rect"),
            calibration: None,
            waiting: None,
            started: Instant::now(),
            first_image: None,
            last_image: None,
            images_counted: 0,
            infos_counted: 0,
            warnings: Warnings::default(),
        })
    }

    /// Passes on what has arrived. `now` is the node's clock.
    pub fn forward(
        &mut self,
        node: &mut Node,
        now: f64,
        settings: &Settings,
        mailbox: &Mailbox,
    ) -> Result<()> {
        if let Some(info) = self.infos.newest(node)? {
            self.calibration = Some(Calibration { info, rectified: self.rectified });
            self.infos_counted += 1;
        }
        let (picture, reliable) = match &mut self.images {
            Images::Raw(images) => (images.newest(node)?.map(Picture::Raw), images.is_reliable()),
            Images::Compressed(images) => {
                (images.newest(node)?.map(Picture::Compressed), images.is_reliable())
            }
        };
        if picture.is_some() {
            self.waiting = picture;
            self.first_image.get_or_insert_with(Instant::now);
            self.last_image = Some(now);
            self.images_counted += 1;
        }
        let early = self.first_image.is_some_and(|first| first.elapsed() < CALIBRATION_WAIT);
        let calibration_is_due =
            self.calibration.is_none() && early && self.infos.has_publisher(node)?;
        if let Some(picture) = self.waiting.take_if(|_| !calibration_is_due) {
            let arrival = Arrival { picture, calibration: self.calibration.clone(), clock: now };
            mailbox.post(now, |mail| mail.image = Some(arrival));
        }

        let (topic, timeout) = (&self.image_topic, settings.camera_timeout);
        if self.last_image.take_if(|last| now - *last > timeout).is_some() {
            r2r::log_warn!(
                log::name(),
                "the camera has stalled: no image on {topic} for {timeout} s"
            );
            mailbox.post(now, |mail| mail.stalled = true);
        }
        if self.first_image.is_none() && self.started.elapsed() > SILENCE_WARNING {
            self.warnings.once(format!(
                "no image has arrived on {topic}: check the image argument and image_transport"
            ));
        }
        self.explain_loss(reliable);
        Ok(())
    }

    fn explain_loss(&mut self, reliable: bool) {
        if self.infos_counted < LOSS_WINDOW {
            return;
        }
        if !reliable && self.images_counted < LOSS_WINDOW * 3 / 4 {
            self.warnings.once(format!(
                "many images on {} are lost, because the camera publishes best effort and DDS drops \
                 large messages: make its publisher reliable, or use image_transport:=compressed",
                self.image_topic
            ));
        }
        (self.images_counted, self.infos_counted) = (0, 0);
    }
}
