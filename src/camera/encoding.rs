//! The pixel encodings of `sensor_msgs/Image`, read without ROS.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use opencv::imgproc as cv;

pub const MAX_PIXELS: u64 = 64_000_000;
/// One in so many samples of a 16-bit image may be a glint or a hot pixel, and is clipped to white.
const SAMPLES_PER_GLINT: usize = 2000;

/// A buffer that stays with whoever allocated it, such as the middleware.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The fields of an image message.
#[derive(Clone)]
pub struct RawImage {
    pub encoding: String,
    pub size: [u32; 2],
    /// Bytes from one row to the next.
    pub step: u32,
    pub big_endian: bool,
    pub data: Bytes,
}

/// How pixels lie in memory.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub channels: usize,
    /// Whether a sample has 16 bits.
    pub wide: bool,
    /// OpenCV's conversion to BGR.
    pub conversion: Option<i32>,
    /// The width and height of the smallest block of pixels that holds all colours.
    pub cell: [usize; 2],
    /// Whether half as many rows of colour follow the rows of brightness.
    pub planar: bool,
    /// The column and row of red in a Bayer pattern's cell.
    pub red: Option<[usize; 2]>,
}

impl Layout {
    pub fn of(encoding: &str) -> Result<Self> {
        // Some infrared cameras label grey images 16UC1, which usually means depth.
        let encoding = if encoding == "16UC1" { "mono16" } else { encoding };
        let wide = encoding.ends_with("16");
        let family = encoding.strip_suffix(if wide { "16" } else { "8" }).unwrap_or(encoding);
        let (channels, cell, conversion) = match family {
            "bgr" | "8UC3" => (3, [1, 1], None),
            "rgb" => (3, [1, 1], Some(cv::COLOR_RGB2BGR)),
            "bgra" | "8UC4" => (4, [1, 1], Some(cv::COLOR_BGRA2BGR)),
            "rgba" => (4, [1, 1], Some(cv::COLOR_RGBA2BGR)),
            "mono" | "8UC1" => (1, [1, 1], Some(cv::COLOR_GRAY2BGR)),
            "yuv422" | "uyvy" => (2, [2, 1], Some(cv::COLOR_YUV2BGR_UYVY)),
            "yuv422_yuy2" | "yuyv" => (2, [2, 1], Some(cv::COLOR_YUV2BGR_YUY2)),
            "nv12" => (1, [2, 2], Some(cv::COLOR_YUV2BGR_NV12)),
            "nv21" => (1, [2, 2], Some(cv::COLOR_YUV2BGR_NV21)),
            // OpenCV names a pattern by its second row and column, ROS by its first.
            "bayer_rggb" => (1, [2, 2], Some(cv::COLOR_BayerBG2BGR)),
            "bayer_bggr" => (1, [2, 2], Some(cv::COLOR_BayerRG2BGR)),
            "bayer_gbrg" => (1, [2, 2], Some(cv::COLOR_BayerGR2BGR)),
            "bayer_grbg" => (1, [2, 2], Some(cv::COLOR_BayerGB2BGR)),
            _ => bail!("the encoding {encoding:?} is not a known colour or grey format"),
        };
        let red = family
            .strip_prefix("bayer_")
            .and_then(|tile| tile.find('r'))
            .map(|place| [place % 2, place / 2]);
        Ok(Self { channels, wide, conversion, cell, planar: family.starts_with("nv"), red })
    }

    pub fn rows(&self, height: usize) -> usize {
        if self.planar { height * 3 / 2 } else { height }
    }
}

pub fn check_size([width, height]: [u64; 2]) -> Result<()> {
    ensure!(width > 0 && height > 0, "the image is {width} x {height} pixels");
    ensure!(width.saturating_mul(height) <= MAX_PIXELS, "{width} x {height} is over 64 megapixels");
    Ok(())
}

impl RawImage {
    pub(super) fn bytes(&self) -> &[u8] {
        (*self.data).as_ref()
    }

    /// Whether the buffer holds this many rows of pixels of this size.
    pub(super) fn check_buffer(&self, pixel_bytes: usize, rows: usize) -> Result<()> {
        let (width, step) = (self.size[0] as usize, self.step as usize);
        ensure!(
            step >= width * pixel_bytes,
            "step is {step}, but {width} pixels of {} take {} bytes",
            self.encoding,
            width * pixel_bytes
        );
        let (needed, found) = (step * rows, self.bytes().len());
        ensure!(found >= needed, "the image is cut short: it has {found} of {needed} bytes");
        Ok(())
    }

    pub(super) fn read_u16(&self, bytes: &[u8]) -> u16 {
        let pair = [bytes[0], bytes[1]];
        if self.big_endian { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) }
    }

    /// The top eight of the bits that are in use, since sensors fill only 10 or 12 of the 16.
    pub(super) fn narrowed(&self, row_samples: usize, rows: usize) -> Vec<u8> {
        let lines = || self.bytes().chunks(self.step as usize).take(rows);
        let samples = |line| {
            <[u8]>::chunks_exact(line, 2).take(row_samples).map(|sample| self.read_u16(sample))
        };
        // Every third row is enough, and meets all colours of a Bayer pattern.
        let shift = bits_in_use(lines().step_by(3).flat_map(samples)).saturating_sub(8);
        let mut narrow = Vec::with_capacity(row_samples * rows);
        for line in lines() {
            narrow.extend(samples(line).map(|sample| (sample >> shift).min(255) as u8));
        }
        narrow
    }

    /// NV24 has a plane of brightness, and then one with U and V for every pixel. OpenCV cannot
    /// convert it, so each pair of pixels gets the mean of its colours.
    pub(super) fn nv24_as_yuyv(&self) -> Result<Self> {
        let [width, height] = self.size.map(|side| side as usize);
        // Some drivers count all three samples of a pixel in `step`, and some only its brightness.
        let step = if self.step as usize >= 3 * width { self.step / 3 } else { self.step };
        Self { step, ..self.clone() }.check_buffer(1, 3 * height)?;
        ensure!(width % 2 == 0, "nv24 with an odd width, {width}, is not read");
        let step = step as usize;
        let (brightness, colour) = self.bytes().split_at(step * height);
        let mut yuyv = Vec::with_capacity(2 * width * height);
        for (brightness, colour) in brightness.chunks(step).zip(colour.chunks(2 * step)) {
            let pairs = brightness[..width].chunks(2).zip(colour.chunks(4));
            yuyv.extend(
                pairs
                    .flat_map(|(y, uv)| [y[0], uv[0].midpoint(uv[2]), y[1], uv[1].midpoint(uv[3])]),
            );
        }
        let (encoding, step) = ("yuyv".into(), 2 * self.size[0]);
        Ok(Self { encoding, step, data: Arc::new(yuyv), ..*self })
    }
}

/// How many bits hold all samples but the glints, and those that a driver marks as saturated.
fn bits_in_use(samples: impl Iterator<Item = u16>) -> usize {
    let mut count_by_bits = [0; 17];
    for sample in samples.filter(|sample| *sample != u16::MAX) {
        count_by_bits[16 - sample.leading_zeros() as usize] += 1;
    }
    let glints = count_by_bits.iter().sum::<usize>() / SAMPLES_PER_GLINT;
    (0..16).find(|bits| count_by_bits[bits + 1..].iter().sum::<usize>() <= glints).unwrap_or(16)
}
