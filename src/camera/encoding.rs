//! The pixel encodings of `sensor_msgs/Image`, decoded without ROS.

use anyhow::{Result, bail, ensure};
use opencv::core::{self, CV_8U, Mat, no_array};
use opencv::imgproc::{self as cv, cvt_color_def};
use opencv::prelude::*;

use super::{Frame, MAX_PIXELS};

/// The fields of an image message.
pub struct RawImage<'a> {
    pub encoding: &'a str,
    pub size: [u32; 2],
    /// Bytes from one row to the next.
    pub step: u32,
    pub big_endian: bool,
    pub data: &'a [u8],
}

/// Channels, bytes a sample, and OpenCV's conversion to BGR.
fn layout(encoding: &str) -> Result<(usize, usize, Option<i32>)> {
    let (family, bytes) = match (encoding.strip_suffix("16"), encoding.strip_suffix('8')) {
        (Some(family), _) => (family, 2),
        (_, family) => (family.unwrap_or(encoding), 1),
    };
    let (channels, conversion) = match family {
        "bgr" | "8UC3" => return Ok((3, bytes, None)),
        "rgb" => (3, cv::COLOR_RGB2BGR),
        "bgra" | "8UC4" => (4, cv::COLOR_BGRA2BGR),
        "rgba" => (4, cv::COLOR_RGBA2BGR),
        "mono" | "8UC1" => (1, cv::COLOR_GRAY2BGR),
        "yuv422" | "uyvy" => (2, cv::COLOR_YUV2BGR_UYVY),
        "yuv422_yuy2" | "yuyv" => (2, cv::COLOR_YUV2BGR_YUY2),
        "nv12" => (1, cv::COLOR_YUV2BGR_NV12),
        "nv21" => (1, cv::COLOR_YUV2BGR_NV21),
        // OpenCV names a pattern by its second row and column, ROS by its first.
        "bayer_rggb" => (1, cv::COLOR_BayerBG2BGR),
        "bayer_bggr" => (1, cv::COLOR_BayerRG2BGR),
        "bayer_gbrg" => (1, cv::COLOR_BayerGR2BGR),
        "bayer_grbg" => (1, cv::COLOR_BayerGB2BGR),
        _ => bail!("the encoding {encoding:?} is not a known colour or grey format"),
    };
    Ok((channels, bytes, Some(conversion)))
}

impl RawImage<'_> {
    pub fn decode(&self) -> Result<Frame> {
        let (encoding, [width, height]) = (self.encoding, self.size.map(|side| side as usize));
        ensure!(width > 0 && height > 0, "the image is {width} x {height} pixels");
        ensure!(
            width as u64 * height as u64 <= MAX_PIXELS,
            "{width} x {height} is over 64 megapixels"
        );
        let (channels, bytes, conversion) = layout(encoding)?;
        let planar = encoding.starts_with("nv");
        ensure!(
            (width % 2 == 0 || !(planar || channels == 2)) && (height % 2 == 0 || !planar),
            "{encoding} cannot have an odd size like {width} x {height}"
        );
        let rows = if planar { height * 3 / 2 } else { height };
        let (row_bytes, step) = (width * channels * bytes, self.step as usize);
        ensure!(
            step >= row_bytes,
            "step is {step}, but {width} pixels of {encoding} take {row_bytes} bytes"
        );
        let (needed, found) = (step * rows, self.data.len());
        ensure!(found >= needed, "the image is cut short: it has {found} of {needed} bytes");

        let padded = Mat::new_rows_cols_with_data(rows as i32, step as i32, &self.data[..needed])?;
        let unpadded = padded.col_bounds(0, row_bytes as i32)?;
        let narrowed;
        let pixels = if bytes == 2 {
            narrowed = self.to_eight_bits(&unpadded.try_clone()?)?;
            narrowed.reshape(channels as i32, rows as i32)?
        } else {
            // Still a view of the message, so that the conversion below is the only copy.
            unpadded.reshape_def(channels as i32)?
        };
        let mut bgr = Mat::default();
        match conversion {
            Some(conversion) => cvt_color_def(&pixels, &mut bgr, conversion)?,
            None => pixels.copy_to(&mut bgr)?,
        }
        Frame::from_bgr(bgr)
    }

    /// Scales the brightest sample to white, since sensors fill only 10 or 12 of the 16 bits.
    fn to_eight_bits(&self, bytes: &Mat) -> Result<Mat> {
        let read = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let samples: Vec<u16> =
            bytes.data_bytes()?.chunks_exact(2).map(|pair| read([pair[0], pair[1]])).collect();
        let mut narrow = Mat::default();
        core::normalize(
            &Mat::from_slice(&samples)?,
            &mut narrow,
            255.0,
            0.0,
            core::NORM_INF,
            CV_8U,
            &no_array(),
        )?;
        Ok(narrow)
    }
}
