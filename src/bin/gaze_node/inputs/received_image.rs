//! A camera's messages, raw or compressed, in the library's terms.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::info::is_rectified;
use prap_gaze::camera::{CameraInfo, Frame, compressed_depth};
use prap_gaze::pipeline::InputImage;
use r2r::NativeMsg;
use r2r::sensor_msgs::msg::{self, CompressedImage, Image};
use r2r::std_msgs::msg::Header;

use super::image_message;
use crate::ros::{log, stamp};

/// An image with the calibration and the depth that go with it. It is decoded only if the worker
/// gets to it.
pub struct ReceivedImage {
    pub message: ImageMessage,
    pub info: Option<CameraInfo>,
    pub depth: Option<ImageMessage>,
    /// When it arrived, on the node's clock and on the real one.
    pub clock: f64,
    pub received: Instant,
}

impl ReceivedImage {
    pub fn decode(&self, topic: &str) -> Result<InputImage> {
        let frame = self.message.frame()?;
        let info = self.info.as_ref().context("no camera_info has arrived");
        let depth = self.depth.as_ref().and_then(|message| {
            let warn = |error| log::problem(format!("{topic}: depth is ignored: {error:#}"));
            Some((stamp::seconds(&message.header.stamp), message.depth().map_err(warn).ok()?))
        });
        Ok(InputImage {
            camera: info.and_then(|info| info.camera(frame.size(), is_rectified(topic))),
            frame,
            header: super::header(&self.message.header),
            arrival: self.clock,
            depth,
            still: false,
        })
    }
}

#[derive(Clone)]
pub struct ImageMessage {
    pub header: Header,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Raw(RawImage),
    Compressed { format: String, data: Arc<Vec<u8>> },
}

impl ImageMessage {
    pub fn raw(image: NativeMsg<Image>) -> Self {
        let (header, image) = image_message::raw(image);
        Self { header, content: Content::Raw(image) }
    }

    pub fn compressed(CompressedImage { header, format, data }: CompressedImage) -> Self {
        Self { header, content: Content::Compressed { format, data: Arc::new(data) } }
    }

    /// `None` where only decoding tells.
    pub fn size(&self) -> Option<[u32; 2]> {
        let Content::Raw(image) = &self.content else { return None };
        Some(image.size)
    }

    fn depth(&self) -> Result<RawImage> {
        match &self.content {
            Content::Raw(image) => Ok(image.clone()),
            Content::Compressed { format, data } => compressed_depth::decode(format, data),
        }
    }

    fn frame(&self) -> Result<Frame> {
        match &self.content {
            Content::Raw(image) => Frame::new(image),
            Content::Compressed { format, data } => Frame::from_compressed(format, data),
        }
    }
}

pub fn camera_info(info: msg::CameraInfo) -> CameraInfo {
    CameraInfo {
        height: info.height,
        width: info.width,
        distortion_model: info.distortion_model,
        d: info.d,
        k: info.k.try_into().unwrap_or_default(),
        r: info.r.try_into().unwrap_or_default(),
        p: info.p.try_into().unwrap_or_default(),
        binning: [info.binning_x, info.binning_y],
        roi: [info.roi.x_offset, info.roi.y_offset, info.roi.height, info.roi.width],
    }
}
