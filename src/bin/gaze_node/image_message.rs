//! Frames to and from `sensor_msgs/Image`.

use anyhow::Result;
use opencv::prelude::*;
use prap_gaze::camera::Frame;
use prap_gaze::camera::encoding::RawImage;
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::Header;

pub fn encode(frame: &Frame, header: &Header) -> Result<Image> {
    let ([width, height], data) = (frame.size(), frame.bgr().data_bytes()?.to_vec());
    let (header, encoding) = (header.clone(), "bgr8".to_owned());
    Ok(Image { header, width, height, encoding, is_bigendian: 0, step: 3 * width, data })
}

pub fn decode(image: &Image) -> Result<Frame> {
    let Image { width, height, encoding, is_bigendian, step, data, .. } = image;
    RawImage {
        encoding,
        size: [*width, *height],
        step: *step,
        big_endian: *is_bigendian != 0,
        data,
    }
    .decode()
}
