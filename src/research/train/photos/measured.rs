//! Photos with what the face models find in them. A pack keeps both, for a machine that has neither
//! those models nor OpenCV.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nalgebra::{Matrix2, Vector2};
use serde::{Deserialize, Serialize};

use super::patches::{Place, places};
use crate::geometry::Angles;
use crate::network::Normalization;
use crate::research::synth::{Measurement, Texture};
use crate::research::train::portraits::MEASUREMENTS;

/// From blue, green and red to grey, as OpenCV has it.
const LUMA: [f32; 3] = [0.114, 0.587, 0.299];

/// By the photo's name. Photos without a face are left out.
pub type Faces = BTreeMap<String, Face>;

/// In pixels of the padded photo, which is taken as orthographic.
#[derive(Serialize, Deserialize)]
pub struct Face {
    pub between_eyes: Vector2<f32>,
    /// One millimetre to the right in the normalised view.
    pub right: Vector2<f32>,
    /// One millimetre down the head.
    pub down: Vector2<f32>,
    /// Where the head points in the normalised view.
    pub head: Angles,
    /// Only a frontal face keeps its landmarks.
    pub measurement: Measurement,
}

pub struct Photo {
    pub path: PathBuf,
    /// The path inside its folder, by which a labels file names it.
    pub name: String,
    pub face: Face,
}

/// The photos of a folder or a pack that show a face. What has to be measured is kept in `cache`.
#[cfg_attr(not(feature = "vision"), expect(unused_variables))]
pub fn load(folder: &Path, cache: &Path) -> Result<Vec<Photo>> {
    let file = folder.join(MEASUREMENTS);
    let photo = |(name, face): (String, Face)| Photo { path: folder.join(&name), name, face };
    #[cfg(feature = "vision")]
    if !file.exists() {
        return Ok(super::measuring::faces_in(folder, cache)?.into_iter().map(photo).collect());
    }
    let faces = read_faces(&file)
        .with_context(|| format!("cannot read {}, which prap-gaze pack makes", file.display()))?;
    Ok(faces.into_iter().map(photo).collect())
}

pub fn read_faces(file: &Path) -> Result<Faces> {
    Ok(serde_json::from_slice(&std::fs::read(file)?)?)
}

/// Copies the photos of `folder` that show a face into a new folder, with their measurements.
/// Returns their number.
pub fn pack(folder: &Path, output: &Path) -> Result<usize> {
    let failure = || format!("cannot write {}", output.display());
    std::fs::create_dir(output).with_context(failure)?;
    let photos = load(folder, tempfile::tempdir_in(output)?.path())?;
    let write = || -> Result<()> {
        for Photo { path, name, .. } in &photos {
            std::fs::create_dir_all(output.join(name).with_file_name(""))?;
            std::fs::copy(path, output.join(name))?;
        }
        let faces: BTreeMap<_, _> = photos.iter().map(|photo| (&photo.name, &photo.face)).collect();
        Ok(std::fs::write(output.join(MEASUREMENTS), serde_json::to_vec(&faces)?)?)
    };
    write().with_context(failure)?;
    Ok(photos.len())
}

/// A photo as the face models need it: they miss a face that fills its picture.
pub fn read_padded(path: &Path) -> Result<Texture> {
    Ok(Texture::read(path)?.padded())
}

/// Changes with the photos' names and sizes.
pub fn checksum<'a>(photos: impl Iterator<Item = (&'a String, PathBuf)>) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for (name, path) in photos {
        sum.update(format!("{name}{:?}", path.metadata().map(|file| file.len()).ok()).as_bytes());
    }
    sum.finalize()
}

impl Photo {
    /// The face as a network with this input sees it.
    pub fn cut(&self, input: &Normalization) -> Result<Vec<u8>> {
        let (picture, (middle, axes)) = (read_padded(&self.path)?, self.face.patch(input));
        // Each pixel is the mean of a grid of samples, so that a large photo does not alias.
        let millimetres = 1000.0 * input.pixel_size as f32;
        let count = (millimetres * self.face.right.norm()).round().max(1.0) as u32;
        let grid = Normalization {
            size: [count; 2],
            pixel_size: input.pixel_size / f64::from(count),
            ..input.clone()
        };
        let (offsets, mut pixels) = (Vec::from_iter(places(&grid, 0)), Vec::new());
        for place in places(input, 0) {
            let samples = offsets.iter().map(|offset| picture.at(middle + axes * (place + offset)));
            let bgr = samples.sum::<nalgebra::Vector3<f32>>() * 255.0 / offsets.len() as f32;
            match input.colour {
                true => pixels.extend([bgr.z, bgr.y, bgr.x].map(|level| (level + 0.5) as u8)),
                false => pixels.push((bgr.dot(&nalgebra::Vector3::from(LUMA)) + 0.5) as u8),
            }
        }
        Ok(pixels)
    }
}

impl Face {
    /// Where a pixel of the photo lies in what [`Photo::cut`] gives.
    pub fn place_of(&self, pixel: Vector2<f32>, input: &Normalization) -> Place {
        let (middle, axes) = self.patch(input);
        axes.tr_mul(&(pixel - middle)) / self.right.norm_squared()
    }

    /// The pixel in the middle of the network's input, and the matrix from its millimetres to pixels.
    fn patch(&self, input: &Normalization) -> (Vector2<f32>, Matrix2<f32>) {
        let middle = self.between_eyes + self.down * (1000.0 * input.centre_below_eyes as f32);
        (middle, Matrix2::new(self.right.x, -self.right.y, self.right.y, self.right.x))
    }
}
