//! The three `sensor_msgs` of a camera, from their CDR bytes.

use std::sync::Arc;

use anyhow::{Context, Result};
use byteorder::{BigEndian, LittleEndian};
use serde::de::DeserializeOwned;

use super::records::Message;
use crate::camera::encoding::RawImage;
use crate::camera::{CameraInfo, Frame};
use crate::geometry::Header;

pub const IMAGE: &str = "sensor_msgs/msg/Image";
pub const COMPRESSED_IMAGE: &str = "sensor_msgs/msg/CompressedImage";
pub const CAMERA_INFO: &str = "sensor_msgs/msg/CameraInfo";

/// Seconds, nanoseconds and frame id.
type HeaderFields = (i32, u32, String);
/// Height, width, encoding, byte order, step and the length of the data.
type ImageFields = (u32, u32, String, u8, u32, u32);

/// The header, the fields after it, and the bytes after those.
fn fields<'a, T: DeserializeOwned>(message: &Message<'a>) -> Result<(Header, T, &'a [u8])> {
    let (&[_, little_endian, ..], body) =
        message.data.split_first_chunk::<4>().context("the message is empty")?;
    let read = match little_endian {
        0 => cdr_encoding::from_bytes::<(HeaderFields, T), BigEndian>(body),
        _ => cdr_encoding::from_bytes::<(HeaderFields, T), LittleEndian>(body),
    };
    let (((seconds, nanoseconds, frame_id), fields), used) =
        read.with_context(|| format!("a {} is damaged", message.type_name))?;
    let stamp = f64::from(seconds) + f64::from(nanoseconds) * 1e-9;
    Ok((Header { frame_id, stamp }, fields, &body[used..]))
}

pub fn camera_info(message: &Message) -> Result<CameraInfo> {
    Ok(fields(message)?.1)
}

pub fn raw_image(message: &Message) -> Result<(Header, RawImage)> {
    let (header, (height, width, encoding, big_endian, step, length), rest) =
        fields::<ImageFields>(message)?;
    let data = Arc::new(rest[..rest.len().min(length as usize)].to_vec());
    Ok((
        header,
        RawImage { encoding, size: [width, height], step, big_endian: big_endian != 0, data },
    ))
}

pub fn frame(message: &Message) -> Result<(Header, Frame)> {
    if message.type_name == COMPRESSED_IMAGE {
        let (header, _, rest) = fields::<(String, u32)>(message)?;
        return Ok((header, Frame::decode_unturned(rest)?));
    }
    raw_image(message).and_then(|(header, image)| Ok((header, Frame::new(&image)?)))
}
