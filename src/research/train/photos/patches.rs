//! The eyes of each photo, cut as the network sees them but wider and finer, and kept on disk.

use std::path::Path;

use anyhow::Result;
use nalgebra::Vector2;
use rayon::prelude::*;

use super::checksum_of;
use super::measured::{Face, Photo};
use crate::network::Normalization;
use crate::research::train::loader::MARGIN;
use crate::research::train::shards::Shards;

const SHARD: usize = 2000;
/// Pixels of a patch for each of the network's, so that sampling it once more does not blur it.
const FINENESS: f32 = 1.5;
/// The network's pixels that a patch has to spare on each side, for shifts and zooms.
const SPARE: u32 = MARGIN + 6;
/// Points along each lid.
pub const LID_POINTS: usize = 9;
/// The coordinates of each eye's upper and lower lid.
const NUMBERS: usize = 2 * 2 * 2 * LID_POINTS;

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
}

/// The middles of a picture's pixels, row by row.
pub fn places(input: &Normalization, margin: u32) -> impl Iterator<Item = Place> + Clone + use<> {
    let millimetres = 1000.0 * input.pixel_size as f32;
    let [columns, rows] = input.size.map(|side| side + 2 * margin).map(|side| {
        (0..side).map(move |pixel| (pixel as f32 - (side - 1) as f32 / 2.0) * millimetres)
    });
    rows.flat_map(move |y| columns.clone().map(move |x| Place::new(x, y)))
}

impl Patches {
    pub fn load_or_cut(photos: &[Photo], input: &Normalization, folder: &Path) -> Result<Self> {
        let cut = Normalization {
            size: input.size.map(|side| ((side + 2 * SPARE) as f32 * FINENESS) as u32),
            pixel_size: input.pixel_size / f64::from(FINENESS),
            ..input.clone()
        };
        let mut shards = Shards::default();
        for part in photos.chunks(SHARD) {
            let name = format!("photos-{}-{:08x}.safetensors", input.tag(), checksum_of(part));
            let patch = |photo: &Photo| Ok((photo.cut(&cut)?, lids(&photo.face, &cut)));
            shards.add(&folder.join(name), || part.par_iter().map(patch).collect())?;
        }
        Ok(Self { shards, cut })
    }

    pub fn eyes(&self, index: usize) -> [Eye; 2] {
        let points = self.shards.labels[index].as_chunks::<2>().0;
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

fn lids(face: &Face, cut: &Normalization) -> [f32; NUMBERS] {
    let pixels = face.measurement.eyes.iter().flat_map(|eye| eye.upper.iter().chain(&eye.lower));
    let places: Vec<_> = pixels.map(|pixel| face.place_of(*pixel, cut)).collect();
    std::array::from_fn(|index| places[index / 2][index % 2])
}
