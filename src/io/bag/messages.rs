//! The `sensor_msgs` of a camera, from their CDR bytes.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use byteorder::{BigEndian, LittleEndian};
use serde::de::DeserializeOwned;

use super::records::{MAX_MESSAGE_BYTES, Message, ZSTD_MAGIC};
use crate::camera::encoding::RawImage;
use crate::camera::{CameraInfo, Frame, compressed_depth};
use crate::geometry::Header;

pub const IMAGE: &str = "sensor_msgs/msg/Image";
pub const COMPRESSED_IMAGE: &str = "sensor_msgs/msg/CompressedImage";
pub const CAMERA_INFO: &str = "sensor_msgs/msg/CameraInfo";

/// Seconds, nanoseconds and frame id.
pub type HeaderFields = (i32, u32, String);
/// Height, width, encoding, byte order, step and the length of the data.
type ImageFields = (u32, u32, String, u8, u32, u32);

pub fn header((whole, nanoseconds, frame_id): HeaderFields) -> Header {
    Header { frame_id, stamp: seconds(whole, nanoseconds) }
}

/// From the fields of a `Time` or a `Duration`.
pub fn seconds(whole: i32, nanoseconds: u32) -> f64 {
    f64::from(whole) + f64::from(nanoseconds) * 1e-9
}

/// A message's first fields, and the bytes after them.
pub fn fields<T: DeserializeOwned>(message: &Message) -> Result<(T, Vec<u8>)> {
    let read = || -> Result<_> {
        let data = unpacked(message.data)?;
        let (&[_, little_endian, ..], body) =
            data.split_first_chunk::<4>().context("it is empty")?;
        let (fields, used) = match little_endian {
            0 => cdr_encoding::from_bytes::<T, BigEndian>(body)?,
            _ => cdr_encoding::from_bytes::<T, LittleEndian>(body)?,
        };
        Ok((fields, body[used..].to_vec()))
    };
    read().with_context(|| format!("a {} is damaged", message.type_name))
}

/// `--compression-mode message` makes each message a zstd frame. CDR begins with a zero instead.
fn unpacked(data: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !data.starts_with(ZSTD_MAGIC) {
        return Ok(data.into());
    }
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(data)?.take(MAX_MESSAGE_BYTES as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.len() < MAX_MESSAGE_BYTES, "it unpacks to over {MAX_MESSAGE_BYTES} bytes");
    Ok(bytes.into())
}

pub fn camera_info(message: &Message) -> Result<CameraInfo> {
    let ((_, info), _) = fields::<(HeaderFields, _)>(message)?;
    Ok(info)
}

fn raw_image(message: &Message) -> Result<(Header, RawImage)> {
    let ((head, (height, width, encoding, big_endian, step, length)), mut data) =
        fields::<(HeaderFields, ImageFields)>(message)?;
    data.truncate(length as usize);
    let (size, big_endian) = ([width, height], big_endian != 0);
    Ok((header(head), RawImage { encoding, size, step, big_endian, data: Arc::new(data) }))
}

/// The header, the format and the data.
fn compressed_image(message: &Message) -> Result<(Header, String, Vec<u8>)> {
    let ((head, format, length), mut data) = fields::<(HeaderFields, String, u32)>(message)?;
    data.truncate(length as usize);
    Ok((header(head), format, data))
}

/// A raw image's encoding, or a compressed one's format.
pub fn encoding(message: &Message) -> Result<String> {
    Ok(match message.type_name {
        COMPRESSED_IMAGE => compressed_image(message)?.1,
        _ => raw_image(message)?.1.encoding,
    })
}

pub fn frame(message: &Message) -> Result<(Header, Frame)> {
    if message.type_name == COMPRESSED_IMAGE {
        let (header, format, data) = compressed_image(message)?;
        return Ok((header, Frame::from_compressed(&format, &data)?));
    }
    raw_image(message).and_then(|(header, image)| Ok((header, Frame::new(&image)?)))
}

pub fn depth(message: &Message) -> Result<(Header, RawImage)> {
    if message.type_name == COMPRESSED_IMAGE {
        let (header, format, data) = compressed_image(message)?;
        return Ok((header, compressed_depth::decode(&format, &data)?));
    }
    raw_image(message)
}
