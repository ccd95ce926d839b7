//! A depth image that is aligned with the colour image (REP-118).

use anyhow::{Result, bail, ensure};
use nalgebra::Point2;

use super::encoding::{RawImage, check_size};
use super::same_shape;

#[derive(Clone)]
pub struct DepthImage {
    image: RawImage,
    /// Two for millimetres as integers, four for metres as floats.
    pixel_bytes: usize,
    /// The size of the colour image.
    colour: [u32; 2],
}

impl DepthImage {
    /// It may be smaller or larger than the colour image, but must show the same.
    pub fn new(image: RawImage, colour: [u32; 2]) -> Result<Self> {
        check_size(image.size.map(u64::from))?;
        let pixel_bytes = match image.encoding.as_str() {
            "16UC1" | "mono16" => 2,
            "32FC1" => 4,
            other => bail!("the encoding {other:?} is neither 16UC1 nor 32FC1"),
        };
        image.check_buffer(pixel_bytes, image.size[1] as usize)?;
        let ([width, height], [colour_width, colour_height]) = (image.size, colour);
        ensure!(
            same_shape(image.size, colour),
            "{width} x {height} pixels are not aligned with the image's {colour_width} x {colour_height}"
        );
        Ok(Self { image, pixel_bytes, colour })
    }

    /// Metres along z at a pixel of the colour image, if the sensor has a value.
    pub fn at(&self, pixel: &Point2<f64>) -> Option<f64> {
        let RawImage { size, step, big_endian, .. } = self.image;
        let [column, row] = [0, 1].map(|i| {
            let share = (pixel[i] + 0.5) / f64::from(self.colour[i]);
            (0.0..1.0).contains(&share).then(|| (share * f64::from(size[i])) as usize)
        });
        let bytes = self.image.bytes().get(row? * step as usize + column? * self.pixel_bytes..)?;
        let read_f32 = if big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
        let metres = match self.pixel_bytes {
            2 => f64::from(self.image.read_u16(bytes)) / 1000.0,
            _ => read_f32(*bytes.first_chunk()?).into(),
        };
        (metres.is_finite() && metres > 0.0).then_some(metres)
    }
}
