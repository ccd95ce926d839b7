//! A small picture of a face, by which a reader tells who is behind an id.

use anyhow::Result;
use opencv::core::{Mat, Rect, Size, Vector};
use opencv::prelude::*;
use opencv::{imgcodecs, imgproc};

use crate::attention::{Eyes, FaceDecision};
use crate::camera::Frame;

const HEIGHT: i32 = 128;
/// A later frame replaces the picture if the face is so many times as high in it.
const GROWTH: f64 = 1.25;

#[derive(Default)]
pub struct Thumbnail {
    pub jpeg: Option<Vec<u8>>,
    quality: f64,
}

impl Thumbnail {
    /// Keeps this frame's face if it is clearly the best so far.
    pub(super) fn offer(&mut self, image: &Frame, face: &FaceDecision) -> Result<()> {
        let Some(bounds) = face.measured.bounds else { return Ok(()) };
        let [x, y, width, height] = bounds.map(|value| value.min(1 << 20) as i32);
        let area = Rect::new(x, y, width, height) & image.area();
        let quality = f64::from(area.height) * if face.eyes == Eyes::Open { 1.0 } else { 0.5 };
        if area.empty() || quality < GROWTH * self.quality {
            return Ok(());
        }
        let size = Size::new((HEIGHT * area.width / area.height).clamp(1, 2 * HEIGHT), HEIGHT);
        let (whole, mut small, mut jpeg) = (image.to_bgr()?, Mat::default(), Vector::new());
        imgproc::resize(&whole.roi(area)?, &mut small, size, 0.0, 0.0, imgproc::INTER_AREA)?;
        imgcodecs::imencode_def(".jpg", &small, &mut jpeg)?;
        *self = Self { jpeg: Some(jpeg.into()), quality };
        Ok(())
    }
}
