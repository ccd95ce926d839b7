//! What a face looks like: a histogram of gradient directions over eyes, brows, forehead and hairline,
//! and the hues of hair and skin.
//!
//! It tells apart the few people whom one camera saw in the last seconds, in the same light. It stays
//! in memory, and is forgotten with the id.

use std::f32::consts::TAU;

use anyhow::Result;
use opencv::core::{Mat, Rect, Size};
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
/// Hues are taken from squares of this many pixels, which leave out the background at the sides.
const HUE_PATCH: i32 = 12;
const HUE_CORNERS: [[i32; 2]; 6] = [[8, 2], [20, 2], [8, 14], [20, 14], [8, 26], [20, 26]];
/// Hues that differ by less than this speak for the same person, and by more against. Both numbers
/// were set on the develop splits.
const NEUTRAL_HUE_DIFFERENCE: f64 = 0.017;
const HUE_WEIGHT: f64 = 1.5;

#[derive(Clone, Debug)]
pub struct Appearance {
    gradients: Vec<[f32; DIRECTIONS]>,
    /// The logarithms of blue and of red over green. All are zero from a grey camera.
    hues: Vec<[f32; 2]>,
}

impl Appearance {
    pub fn of(head: &HeadPose, frame: &Frame, camera: &Camera) -> Result<Self> {
        let centre = head.origin().coords + head.up() * ABOVE_EYES;
        let view =
            View::toward(&centre, &head.left(), centre.norm() / PIXEL_SIZE, [SIDE as u32; 2]);
        let picture = view.capture(frame, camera, Tone::Bgr)?;
        let (mut grey, mut blurred) = (Mat::default(), Mat::default());
        imgproc::cvt_color_def(&picture, &mut grey, imgproc::COLOR_BGR2GRAY)?;
        imgproc::gaussian_blur_def(&grey, &mut blurred, Size::default(), 1.0)?;
        let levels = blurred.data_bytes()?.iter().map(|level| 100.0 * log_level(f32::from(*level)));
        let levels: Vec<_> = levels.collect();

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
        let hue = |[left, top]: &[i32; 2]| {
            let patch = picture.roi(Rect::new(*left, *top, HUE_PATCH, HUE_PATCH))?;
            let [blue, green, red, _] =
                opencv::core::mean_def(&patch)?.0.map(|mean| log_level(mean as f32));
            Ok([blue - green, red - green])
        };
        Ok(Self { gradients: cells, hues: HUE_CORNERS.iter().map(hue).collect::<Result<_>>()? })
    }

    /// Under 0.04 between two frames of a video, and mostly over 0.1 between two people.
    pub fn distance(&self, other: &Self) -> f64 {
        let shape = mean_difference(self.gradients.as_flattened(), other.gradients.as_flattened());
        let hues = self.hues.as_flattened();
        if hues.iter().all(|hue| *hue == 0.0) {
            return shape;
        }
        shape
            + HUE_WEIGHT
                * (mean_difference(hues, other.hues.as_flattened()) - NEUTRAL_HUE_DIFFERENCE)
    }
}

/// On a logarithmic scale, the exposure changes no difference between levels.
fn log_level(level: f32) -> f32 {
    (level + 20.0).ln()
}

fn mean_difference(a: &[f32], b: &[f32]) -> f64 {
    f64::from(a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>()) / a.len() as f64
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
