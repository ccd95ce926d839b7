//! Decodes JPEG, PNG and the other picture formats. Refuses files that are cut short or too large.

use anyhow::{Context, Result, ensure};
use opencv::core::Mat;
use opencv::imgcodecs;
use opencv::prelude::*;

use super::encoding::check_size;

/// `flags` are those of OpenCV's `imdecode`.
pub fn decode(bytes: &[u8], flags: i32) -> Result<Mat> {
    // Check the size in the header first, because a few kilobytes can unpack to gigabytes.
    let stated =
        imagesize::blob_size(bytes).context("the data is not a picture in a known format")?;
    check_size([stated.width as u64, stated.height as u64])?;
    ensure!(!is_cut_jpeg(bytes), "the picture is cut short");
    let image = imgcodecs::imdecode(&Mat::from_slice(bytes)?, flags)?;
    ensure!(!image.empty(), "the picture is damaged, or not a JPEG, PNG, BMP, TIFF, WebP or PNM");
    Ok(image)
}

/// Whether a JPEG lacks its end mark, in which case OpenCV 4.6 fills in grey and says nothing. The
/// segments before the pixels are skipped, because a thumbnail there has an end mark of its own.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else { return false };
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
        && marker != 0xff
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).rev().any(|pair| pair == [0xff, 0xd9])
}
