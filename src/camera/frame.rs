//! An image in the one pixel format that the pipeline reads.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use opencv::core::{CV_8UC3, Mat, Vector};
use opencv::imgcodecs;
use opencv::prelude::*;

pub const MAX_PIXELS: u64 = 64_000_000;

/// A non-empty 8-bit BGR image.
#[derive(Clone)]
pub struct Frame(Mat);

impl Frame {
    pub fn from_bgr(image: Mat) -> Result<Self> {
        ensure!(!image.empty(), "the image is empty");
        ensure!(image.typ() == CV_8UC3, "the image is not 8-bit BGR");
        ensure!(image.total() as u64 <= MAX_PIXELS, "the image has over 64 megapixels");
        Ok(Self(image))
    }

    /// From the bytes of a JPEG, PNG or other picture file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.is_empty(), "the picture has no data");
        let image = imgcodecs::imdecode(&Vector::from_slice(bytes), imgcodecs::IMREAD_COLOR)?;
        ensure!(!image.empty(), "the data is not a picture in a known format");
        Self::from_bgr(image)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::decode(&std::fs::read(path)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Saves in the format that the path's extension names.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let extension = path.extension().context("the name has no extension")?;
            let mut bytes = Vector::new();
            imgcodecs::imencode_def(&format!(".{}", extension.display()), &self.0, &mut bytes)?;
            Ok(std::fs::write(path, bytes)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn size(&self) -> [u32; 2] {
        [self.0.cols() as u32, self.0.rows() as u32]
    }

    pub fn bgr(&self) -> &Mat {
        &self.0
    }
}
