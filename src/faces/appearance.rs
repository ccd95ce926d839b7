//! What a face looks like: a histogram of gradient directions over eyes, brows, forehead and hairline.
//!
//! It tells apart the few people whom one camera saw in the last seconds, in the same light. It stays
//! in memory, and is forgotten with the id.

use std::f32::consts::TAU;

use anyhow::Result;
use opencv::core::{Mat, Size};
use opencv::imgproc;
use opencv::prelude::*;

use super::HeadPose;
use crate::camera::{Camera, Frame, Tone};
use crate::geometry::View;

/// The picture has so many cells a side, each so many pixels wide, and a border for the gradients.
const CELLS: usize = 9;
const CELL: usize = 4;
const BORDER: usize = 2;
const SIDE: usize = CELLS * CELL + 2 * BORDER;
const DIRECTIONS: usize = 8;
/// In metres: a pixel at the face, and the picture's middle above the eyes. The mouth is left out,
/// since it changes most with the expression.
const PIXEL_SIZE: f64 = 0.004;
const ABOVE_EYES: f64 = 0.025;
/// Keeps the noise of a flat cell from counting as much as an edge.
const FLAT_CELL: f32 = 4.0;

#[derive(Clone, Debug)]
pub struct Appearance(Vec<[f32; DIRECTIONS]>);

impl Appearance {
    pub fn of(head: &HeadPose, frame: &Frame, camera: &Camera) -> Result<Self> {
        let centre = head.origin().coords + head.up() * ABOVE_EYES;
        let view =
            View::toward(&centre, &head.left(), centre.norm() / PIXEL_SIZE, [SIDE as u32; 2]);
        let mut blurred = Mat::default();
        imgproc::gaussian_blur_def(
            &view.capture(frame, camera, Tone::Grey)?,
            &mut blurred,
            Size::default(),
            1.0,
        )?;
        // On a logarithmic scale, the exposure changes no gradient.
        let levels: Vec<_> = blurred
            .data_bytes()?
            .iter()
            .map(|level| 100.0 * (f32::from(*level) + 20.0).ln())
            .collect();

        let mut cells = vec![[0.0; DIRECTIONS]; CELLS * CELLS];
        for (x, y) in (0..CELLS * CELL).flat_map(|y| (0..CELLS * CELL).map(move |x| (x, y))) {
            let at = (y + BORDER) * SIDE + x + BORDER;
            let [across, down] =
                [1, SIDE].map(|step| (levels[at + step] - levels[at - step]) / 2.0);
            let bin = (down.atan2(across) / TAU + 1.0) * DIRECTIONS as f32;
            let strength = (across * across + down * down).sqrt() / (CELL * CELL) as f32;
            let cell = &mut cells[y / CELL * CELLS + x / CELL];
            cell[bin as usize % DIRECTIONS] += strength * (1.0 - bin.fract());
            cell[(bin as usize + 1) % DIRECTIONS] += strength * bin.fract();
        }
        for cell in &mut cells {
            let total = cell.iter().sum::<f32>() + FLAT_CELL;
            *cell = cell.map(|strength| (strength / total).sqrt());
        }
        Ok(Self(cells))
    }

    /// About 0.03 between two frames of a video, and 0.11 between two people.
    pub fn distance(&self, other: &Self) -> f64 {
        let (own, other) = (self.0.as_flattened(), other.0.as_flattened());
        f64::from(own.iter().zip(other).map(|(a, b)| (a - b).abs()).sum::<f32>()) / own.len() as f64
    }
}

/// A few appearances of one face, in different poses.
#[derive(Clone)]
pub struct Gallery {
    latest: Appearance,
    /// Oldest first.
    earlier: Vec<Appearance>,
}

impl Gallery {
    const CAPACITY: usize = 8;
    /// An appearance is kept if it is this far from all that are.
    const NOVEL: f64 = 0.055;

    pub fn new(first: Appearance) -> Self {
        Self { earlier: vec![first.clone()], latest: first }
    }

    pub fn add(&mut self, appearance: Appearance) {
        if self.earlier.iter().all(|known| known.distance(&appearance) > Self::NOVEL) {
            self.earlier.drain(..usize::from(self.earlier.len() == Self::CAPACITY));
            self.earlier.push(appearance.clone());
        }
        self.latest = appearance;
    }

    pub fn distance(&self, appearance: &Appearance) -> f64 {
        let known = self.earlier.iter().chain([&self.latest]);
        known.map(|known| known.distance(appearance)).fold(f64::INFINITY, f64::min)
    }
}
