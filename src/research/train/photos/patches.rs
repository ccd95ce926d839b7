//! The eyes of each photo, cut as the network sees them but wider and finer, and kept on disk.

use std::path::Path;

use anyhow::Result;
use nalgebra::{Point2, Vector2, Vector3};
use rayon::prelude::*;

use super::files::Photo;
use crate::camera::Camera;
use crate::faces::HeadPose;
use crate::geometry::Angles;
use crate::network::Normalization;
use crate::research::synth::{Measurer, Texture};
use crate::research::train::loader::MARGIN;
use crate::research::train::shards::Shards;

const SHARD: usize = 2000;
/// A guess. It matters little, because a look into the lens is (0, 0) in any camera.
const FIELD_OF_VIEW_DEG: f64 = 12.0;
/// Pixels of a patch for each of the network's, so that sampling it once more does not blur it.
const FINENESS: f32 = 1.5;
/// The network's pixels that a patch has to spare on each side, for shifts and zooms.
const SPARE: u32 = MARGIN + 6;
/// Points along each lid.
pub const LID_POINTS: usize = 9;
/// The head's pitch and yaw, then each eye's upper and lower lid.
const NUMBERS: usize = 2 + 2 * 2 * 2 * LID_POINTS;

/// Millimetres from the middle of the patch, to the right and down.
pub type Place = Vector2<f32>;

/// Both lids run from the inner corner to the outer.
pub struct Eye {
    pub upper: [Place; LID_POINTS],
    pub lower: [Place; LID_POINTS],
}

/// With the indices of the photos.
pub struct Patches {
    shards: Shards<NUMBERS>,
    cut: Normalization,
    /// Changes with the photos' names and sizes.
    pub checksum: u32,
}

/// The middles of a picture's pixels, row by row.
pub fn places(input: &Normalization, margin: u32) -> impl Iterator<Item = Place> + Clone + use<> {
    let millimetres = 1000.0 * input.pixel_size as f32;
    let [columns, rows] = input.size.map(|side| side + 2 * margin).map(|side| {
        (0..side).map(move |pixel| (pixel as f32 - (side - 1) as f32 / 2.0) * millimetres)
    });
    rows.flat_map(move |y| columns.clone().map(move |x| Place::new(x, y)))
}

/// A photo as the face models need it: they miss a face that fills its picture.
pub fn read_padded(path: &Path) -> Result<Texture> {
    Ok(Texture::read(path)?.padded())
}

fn checksum(photos: &[Photo]) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for Photo { name, path } in photos {
        sum.update(format!("{name}{:?}", path.metadata().map(|file| file.len()).ok()).as_bytes());
    }
    sum.finalize()
}

impl Patches {
    pub fn load_or_cut(photos: &[Photo], input: &Normalization, folder: &Path) -> Result<Self> {
        let cut = Normalization {
            size: input.size.map(|side| ((side + 2 * SPARE) as f32 * FINENESS) as u32),
            pixel_size: input.pixel_size / f64::from(FINENESS),
            ..input.clone()
        };
        let mut shards = Shards::default();
        for (number, part) in photos.chunks(SHARD).enumerate() {
            let name = format!("photos-{}-{:08x}.safetensors", input.tag(), checksum(part));
            shards.add(&folder.join(name), || {
                let shares = part.par_chunks(part.len().div_ceil(rayon::current_num_threads()));
                let shares =
                    shares.map(|share| cut_all(share, &cut)).collect::<Result<Vec<_>>>()?;
                eprintln!("cut {} of {} photos", number * SHARD + part.len(), photos.len());
                Ok(shares.concat())
            })?;
        }
        Ok(Self { shards, cut, checksum: checksum(photos) })
    }

    pub fn count(&self) -> usize {
        self.shards.labels.len()
    }

    /// Where the head points in the normalised view, if a face was found.
    pub fn head(&self, index: usize) -> Option<Angles> {
        let [pitch, yaw, ..] = self.shards.labels[index];
        pitch.is_finite().then_some(Angles { pitch: pitch.into(), yaw: yaw.into() })
    }

    pub fn eyes(&self, index: usize) -> [Eye; 2] {
        let points = self.shards.labels[index][2..].as_chunks::<2>().0;
        [0, 2 * LID_POINTS].map(|first| {
            let lid = |start: usize| std::array::from_fn(|step| points[start + step].into());
            Eye { upper: lid(first), lower: lid(first + LID_POINTS) }
        })
    }

    /// The pixels that a patch has at these places.
    pub fn sample(&self, index: usize, places: impl Iterator<Item = Place>) -> Result<Vec<u8>> {
        let (patch, channels) = (self.shards.pixels(index)?, self.cut.channels());
        let (last, row) = (self.cut.size.map(|side| side as f32 - 1.0), self.cut.size[0] as usize);
        let (scale, mut pixels) = (0.001 / self.cut.pixel_size as f32, Vec::new());
        for place in places {
            let [x, y] = [0, 1]
                .map(|axis| (place[axis] * scale + last[axis] / 2.0).clamp(0.0, last[axis] - 1e-3));
            let (column, line) = (x as usize, y as usize);
            let (right, down) = (x - column as f32, y - line as f32);
            for first in (0..channels).map(|channel| (line * row + column) * channels + channel) {
                let [upper, lower] = [first, first + row * channels].map(|left| {
                    f32::from(patch[left]) * (1.0 - right)
                        + f32::from(patch[left + channels]) * right
                });
                pixels.push((upper * (1.0 - down) + lower * down + 0.5) as u8);
            }
        }
        Ok(pixels)
    }
}

/// A photo without a face gives a black patch whose numbers are NaN.
fn cut_all(photos: &[Photo], cut: &Normalization) -> Result<Vec<(Vec<u8>, [f32; NUMBERS])>> {
    let mut measurer = Measurer::load()?;
    let patch = |photo: &Photo| {
        let picture =
            read_padded(&photo.path).inspect_err(|error| eprintln!("left out: {error:#}"));
        let patch = picture.and_then(|picture| cut_one(&picture, cut, &mut measurer));
        patch.unwrap_or_else(|_| (vec![0; cut.samples()], [f32::NAN; NUMBERS]))
    };
    Ok(photos.iter().map(patch).collect())
}

fn cut_one(
    picture: &Texture,
    cut: &Normalization,
    measurer: &mut Measurer,
) -> Result<(Vec<u8>, [f32; NUMBERS])> {
    let frame = picture.to_frame()?;
    let camera = Camera::with_field_of_view(frame.size(), FIELD_OF_VIEW_DEG);
    let (landmarks, outlines) = measurer.face(&frame, &camera)?;
    let head = HeadPose::fit(&landmarks);
    let view = cut.view_of(&head);
    let in_view = |ray: &Vector3<f64>| view.camera_from_view.inverse_transform_vector(ray);

    let pixels = outlines.iter().flat_map(|eye| eye.upper.iter().chain(&eye.lower));
    let pixels: Vec<_> = pixels.map(|pixel| Point2::from(pixel.cast())).collect();
    let millimetres = 1000.0 * view.focal * cut.pixel_size;
    let places = camera.rays(&pixels)?.into_iter().flat_map(|ray| {
        let seen = in_view(&ray);
        [seen.x, seen.y].map(|along| along / seen.z * millimetres)
    });
    let Angles { pitch, yaw } = Angles::of(&in_view(&head.forward()));
    let numbers: Vec<_> = [pitch, yaw].into_iter().chain(places).map(|n| n as f32).collect();
    Ok((cut.pixels(&view, &frame, &camera)?, numbers[..].try_into()?))
}
