//! A camera's messages, raw or compressed, in the library's terms.

use anyhow::Result;
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::{CameraInfo, Frame};
use r2r::NativeMsg;
use r2r::sensor_msgs::msg::{self, CompressedImage, Image};
use r2r::std_msgs::msg::Header;

use crate::image_message;

pub struct Picture {
    pub header: Header,
    pub content: Content,
}

pub enum Content {
    Raw(RawImage),
    Compressed(Vec<u8>),
}

impl Picture {
    pub fn raw(image: NativeMsg<Image>) -> Self {
        let (header, image) = image_message::raw(image);
        Self { header, content: Content::Raw(image) }
    }

    pub fn compressed(CompressedImage { header, data, .. }: CompressedImage) -> Self {
        Self { header, content: Content::Compressed(data) }
    }

    /// `None` where only decoding tells.
    pub fn size(&self) -> Option<[u32; 2]> {
        let Content::Raw(image) = &self.content else { return None };
        Some(image.size)
    }

    pub fn frame(&self) -> Result<Frame> {
        match &self.content {
            Content::Raw(image) => Frame::new(image),
            Content::Compressed(bytes) => Frame::decode_unturned(bytes),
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
