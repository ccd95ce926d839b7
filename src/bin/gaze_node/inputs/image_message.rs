//! Frames to and from `sensor_msgs/Image`, without a copy on the way in.

use std::sync::Arc;

use anyhow::Result;
use opencv::core::Mat;
use opencv::prelude::*;
use prap_gaze::camera::encoding::RawImage;
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::Header;
use r2r::{NativeMsg, WrappedTypesupport};

struct Pixels(NativeMsg<Image>);

// SAFETY: the message is plain heap memory that only this value owns and nobody writes to. A type
// with sequences is never on loan from the middleware.
unsafe impl Send for Pixels {}
unsafe impl Sync for Pixels {}

impl AsRef<[u8]> for Pixels {
    fn as_ref(&self) -> &[u8] {
        let sequence = &self.0.data;
        // SAFETY: a sequence that is not empty points to `size` bytes, for as long as its message lives.
        if sequence.size == 0 {
            &[]
        } else {
            unsafe { std::slice::from_raw_parts(sequence.data, sequence.size) }
        }
    }
}

pub fn raw(image: NativeMsg<Image>) -> (Header, RawImage) {
    let header = Header::from_native(&image.header);
    let image = RawImage {
        encoding: image.encoding.to_str().to_owned(),
        size: [image.width, image.height],
        step: image.step,
        big_endian: image.is_bigendian != 0,
        data: Arc::new(Pixels(image)),
    };
    (header, image)
}

pub fn encode(bgr: &Mat, header: &Header) -> Result<Image> {
    let ([width, height], data) =
        ([bgr.cols() as u32, bgr.rows() as u32], bgr.data_bytes()?.to_vec());
    let (header, encoding) = (header.clone(), "bgr8".to_owned());
    Ok(Image { header, width, height, encoding, is_bigendian: 0, step: 3 * width, data })
}
