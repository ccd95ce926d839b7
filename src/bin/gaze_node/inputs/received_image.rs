//! A camera's messages, raw or compressed, in the library's terms.

use std::time::Instant;

use anyhow::{Context, Result};
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::info::is_rectified;
use prap_gaze::camera::{CameraInfo, Frame};
use prap_gaze::pipeline::InputImage;
use r2r::NativeMsg;
use r2r::sensor_msgs::msg::{self, CompressedImage, Image};
use r2r::std_msgs::msg::Header;

use super::image_message;

/// An image with the calibration and the depth that go with it. It is decoded only if the worker
/// gets to it.
pub struct ReceivedImage {
    pub message: ImageMessage,
    pub info: Option<CameraInfo>,
    /// With its stamp.
    pub depth: Option<(f64, RawImage)>,
    /// When it arrived, on the node's clock and on the real one.
    pub clock: f64,
    pub received: Instant,
}

impl ReceivedImage {
    pub fn decode(&self, topic: &str) -> Result<InputImage> {
        let frame = self.message.frame()?;
        let info = self.info.as_ref().context("no camera_info has arrived");
        Ok(InputImage {
            camera: info.and_then(|info| info.camera(frame.size(), is_rectified(topic))),
            frame,
            header: super::header(&self.message.header),
            arrival: self.clock,
            depth: self.depth.clone(),
            still: false,
        })
    }
}

pub struct ImageMessage {
    pub header: Header,
    pub content: Content,
}

pub enum Content {
    Raw(RawImage),
    Compressed { format: String, data: Vec<u8> },
}

impl ImageMessage {
    pub fn raw(image: NativeMsg<Image>) -> Self {
        let (header, image) = image_message::raw(image);
        Self { header, content: Content::Raw(image) }
    }

    pub fn compressed(CompressedImage { header, format, data }: CompressedImage) -> Self {
        Self { header, content: Content::Compressed { format, data } }
    }

    /// `None` where only decoding tells.
    pub fn size(&self) -> Option<[u32; 2]> {
        let Content::Raw(image) = &self.content else { return None };
        Some(image.size)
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
