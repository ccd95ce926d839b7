//! The tf tree: filled on the ROS thread, read by the worker.

use anyhow::{Result, ensure};
use futures::stream::{self, LocalBoxStream};
use futures::{FutureExt, StreamExt};
use nalgebra::Isometry3;
use prap_gaze::frames::FrameTree;
use prap_gaze::settings::Settings;
use r2r::std_msgs::msg::Header;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::{Node, QosProfile};

use crate::messages::OutputFrame;
use crate::shared::Shared;
use crate::{geometry, log, stamp};

pub type Tf = Shared<FrameTree>;

impl Tf {
    /// `first` is the first camera's frame, for an image of another camera.
    pub fn for_image<'a>(
        &'a self,
        image: &'a Header,
        first: Option<&'a str>,
        settings: &'a Settings,
    ) -> ImageFrames<'a> {
        let fixed =
            if settings.fixed_frame.is_empty() { &image.frame_id } else { &settings.fixed_frame };
        ImageFrames { tf: self, image, first, fixed }
    }
}

/// The tree at an image's stamp. An empty name is the first camera's frame.
pub struct ImageFrames<'a> {
    tf: &'a Tf,
    image: &'a Header,
    first: Option<&'a str>,
    fixed: &'a str,
}

impl ImageFrames<'_> {
    pub fn camera_from(&self, frame: &str) -> Result<Isometry3<f64>> {
        self.camera_from_named(self.named(frame)?)
    }

    pub fn camera_from_fixed(&self) -> Result<Isometry3<f64>> {
        self.camera_from_named(self.fixed)
    }

    /// Here an empty name is this camera's own frame.
    pub fn output(&self, frame: &str) -> Result<OutputFrame> {
        let frame = if frame.is_empty() { &self.image.frame_id } else { frame };
        let header = Header { frame_id: frame.to_owned(), ..self.image.clone() };
        Ok(OutputFrame { header, from_camera: self.camera_from_named(frame)?.inverse() })
    }

    /// For something with a frame and a stamp of its own.
    pub fn fixed_from(&self, header: &Header) -> Result<Isometry3<f64>> {
        self.tf.lock().lookup(self.fixed, self.named(&header.frame_id)?, stamp::of(&header.stamp))
    }

    fn camera_from_named(&self, frame: &str) -> Result<Isometry3<f64>> {
        self.tf.lock().lookup(&self.image.frame_id, frame, stamp::of(&self.image.stamp))
    }

    fn named<'a>(&'a self, frame: &'a str) -> Result<&'a str> {
        ensure!(
            !frame.is_empty() || self.first != Some(""),
            "the first camera's frame is not known yet"
        );
        Ok(if frame.is_empty() { self.first.unwrap_or(&self.image.frame_id) } else { frame })
    }
}

pub struct TfListener {
    tf: Tf,
    /// Each with whether it is static.
    messages: LocalBoxStream<'static, (bool, TFMessage)>,
}

impl TfListener {
    pub fn subscribe(node: &mut Node, tf: Tf) -> Result<Self> {
        // The settings of tf2's own listener.
        let qos = || QosProfile::default().keep_last(100);
        let moving = node.subscribe("/tf", qos())?.map(|message| (false, message));
        let fixed =
            node.subscribe("/tf_static", qos().transient_local())?.map(|message| (true, message));
        let messages = stream::select(moving, fixed).boxed_local();
        Ok(Self { tf, messages })
    }

    /// Takes in what has arrived.
    pub fn take(&mut self) {
        while let Some((is_static, message)) = self.messages.next().now_or_never().flatten() {
            for link in message.transforms {
                let (Header { stamp, frame_id }, transform) = (link.header, link.transform);
                let time = (!is_static).then(|| stamp::seconds(&stamp));
                let pose = geometry::isometry(
                    geometry::vector(&transform.translation),
                    &transform.rotation,
                );
                if let Err(error) =
                    self.tf.lock().insert(&frame_id, &link.child_frame_id, time, pose)
                {
                    log::problem(format!("a transform is ignored: {error}"));
                }
            }
        }
    }
}
