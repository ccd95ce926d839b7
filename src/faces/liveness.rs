//! Tells a person from a photograph or a poster.
//!
//! However the camera moves, a flat picture and its surroundings only shift, turn and shear together.
//! So a face shows life if, after such a warp, it or its surroundings differ from a moment ago by more
//! than noise. Depth, where there is any, shows a face that is flat or of an impossible size at once.

use std::ops::RangeInclusive;

use anyhow::Result;
use nalgebra::{Matrix3, SMatrix, SVector, Vector2, Vector3};
use opencv::core::{Mat, Size};
use opencv::imgproc;
use opencv::prelude::*;

use super::CameraImage;
use super::landmarks::face_width;
use crate::attention::Liveness;
use crate::camera::Tone;
use crate::geometry::View;
use crate::support::median;

/// A face that has shown no life for this many seconds in view is a picture. One that has, is given
/// longer: it may have been a poster that somebody walked past.
const PATIENCE: f64 = 4.0;
const PATIENCE_AFTER_LIFE: f64 = 20.0;
/// Seconds between comparisons, the pause after a sign of life, and the oldest picture compared with.
const INTERVAL: f64 = 0.12;
const PAUSE: f64 = 5.0;
const REFERENCE_LIFE: f64 = 3.0;
/// A real face is between these multiples of the average adult's size.
const POSSIBLE_SIZES: RangeInclusive<f64> = 0.55..=1.45;

/// The compared picture: its side in pixels and in face widths, the margin that leaves room for the
/// warp, and the side of the cells over which differences are averaged.
const SIDE: usize = 56;
const FIELD: f64 = 1.9;
const MARGIN: usize = 4;
const CELL: usize = 4;
/// A cell has changed if it differs by this share of the picture's contrast, beside so many times the
/// noise of the quieter cells.
const CHANGE: f64 = 0.1;
const NOISE_FACTOR: f64 = 5.0;
/// Two cells must change, since noise and compression throw single ones.
const CHANGED_CELLS: usize = 2;
/// A face that crosses the image faster than this, in its widths a second, is blurred.
const BLURRING_SPEED: f64 = 1.0;

#[derive(Default)]
pub struct LivenessCheck {
    reference: Option<Patch>,
    last_check: Option<f64>,
    /// Seconds in view since the last sign of life, or since the start.
    lifeless: f64,
    has_shown_life: bool,
    /// What the latest usable depth image showed.
    pub depth: Option<DepthShape>,
}

#[derive(Clone, Copy)]
pub struct DepthShape {
    /// Against the average adult's.
    pub size: f64,
    pub is_flat: bool,
}

struct Patch {
    time: f64,
    /// NaN outside the image.
    levels: Vec<f64>,
}

impl LivenessCheck {
    /// `elapsed` is the time in view since the last frame, and `speed` the face's across the image,
    /// in its widths a second.
    pub fn update(
        &mut self,
        face: &View,
        image: &CameraImage,
        elapsed: f64,
        speed: f64,
    ) -> Result<()> {
        self.lifeless += elapsed;
        let is_due = self.last_check.is_none_or(|last| image.time - last >= INTERVAL);
        if !is_due || (self.has_shown_life && self.lifeless < PAUSE) {
            return Ok(());
        }
        self.last_check = Some(image.time);
        if speed > BLURRING_SPEED {
            return Ok(());
        }
        let patch = Patch::of(face, image)?;
        let reference = self
            .reference
            .take()
            .filter(|reference| image.time - reference.time < 2.0 * REFERENCE_LIFE);
        self.reference = match reference {
            Some(reference) if reference.differs_from(&patch) => {
                (self.lifeless, self.has_shown_life) = (0.0, true);
                None
            }
            Some(reference) if image.time - reference.time < REFERENCE_LIFE => Some(reference),
            _ => Some(patch),
        };
        Ok(())
    }

    pub fn verdict(&self) -> Liveness {
        match self.depth {
            Some(depth) if !POSSIBLE_SIZES.contains(&depth.size) => Liveness::Picture,
            _ if self.has_shown_life && self.lifeless < PATIENCE_AFTER_LIFE => Liveness::Person,
            Some(DepthShape { is_flat: true, .. }) => Liveness::Picture,
            _ if self.lifeless >= PATIENCE => Liveness::Picture,
            _ => Liveness::Unknown,
        }
    }
}

/// An affine warp's six numbers, then a gain and an offset of the brightness.
type Warp = SVector<f64, 8>;

impl Patch {
    fn of(face: &View, image: &CameraImage) -> Result<Self> {
        let view = View {
            focal: SIDE as f64 / (FIELD * face_width(face)),
            size: [SIDE as u32; 2],
            ..face.clone()
        };
        let mut blurred = Mat::default();
        imgproc::gaussian_blur_def(
            &view.capture(image.frame, image.camera, Tone::Grey)?,
            &mut blurred,
            Size::default(),
            1.0,
        )?;
        // The corners of each cell, a little outside it, because the blur spreads the black outside the image.
        let corners =
            |cell: usize| [cell as f64 * CELL as f64 - 3.0, (cell + 1) as f64 * CELL as f64 + 2.0];
        let cells = SIDE / CELL;
        let rays = (0..cells * cells).flat_map(|cell| {
            let (xs, ys) = (corners(cell % cells), corners(cell / cells));
            [
                view.ray(xs[0], ys[0]),
                view.ray(xs[1], ys[0]),
                view.ray(xs[0], ys[1]),
                view.ray(xs[1], ys[1]),
            ]
        });
        let pixels = image.camera.project(&rays.collect::<Vec<_>>())?;
        let inside: Vec<_> = pixels
            .chunks(4)
            .map(|cell| cell.iter().all(|pixel| image.camera.sees(pixel)))
            .collect();
        let level = |(index, level): (usize, &u8)| {
            if inside[index / SIDE / CELL * cells + index % SIDE / CELL] {
                f64::from(*level)
            } else {
                f64::NAN
            }
        };
        Ok(Self {
            time: image.time,
            levels: blurred.data_bytes()?.iter().enumerate().map(level).collect(),
        })
    }

    fn differs_from(&self, later: &Self) -> bool {
        let inner =
            || (MARGIN..SIDE - MARGIN).flat_map(|y| (MARGIN..SIDE - MARGIN).map(move |x| (x, y)));
        let known = || self.levels.iter().filter(|level| level.is_finite());
        let mean = known().sum::<f64>() / known().count() as f64;
        let contrast = (known().map(|level| (level - mean).powi(2)).sum::<f64>()
            / known().count() as f64)
            .sqrt();
        // The difference at a pixel, and how each of the warp's numbers changes it.
        let compare = |warp: &Warp, (x, y): (usize, usize)| {
            let at = y * SIDE + x;
            let place =
                Vector3::new(x as f64 - SIDE as f64 / 2.0, y as f64 - SIDE as f64 / 2.0, 1.0);
            let moved = Vector2::new(
                x as f64 + warp.fixed_rows::<3>(0).dot(&place),
                y as f64 + warp.fixed_rows::<3>(3).dot(&place),
            );
            let own = self.levels[at];
            let difference = later.at(moved) - own - warp[6] * (own - mean) - warp[7];
            let [across, down] = [1, SIDE]
                .map(|step| place * (self.levels[at + step] - self.levels[at - step]) / 2.0);
            let slope = Warp::from([
                across.x,
                across.y,
                across.z,
                down.x,
                down.y,
                down.z,
                mean - own,
                -1.0,
            ]);
            (difference + slope.sum()).is_finite().then_some((difference, slope))
        };
        let mut warp = Warp::zeros();
        for _ in 0..6 {
            let (mut hessian, mut gradient) = (SMatrix::<f64, 8, 8>::identity(), Warp::zeros());
            for (difference, slope) in
                inner().filter(|(x, y)| (x + y) % 2 == 0).filter_map(|pixel| compare(&warp, pixel))
            {
                hessian.ger(1.0, &slope, &slope, 1.0);
                gradient += slope * difference;
            }
            let Some(step) = hessian.cholesky().map(|hessian| hessian.solve(&gradient)) else {
                return false;
            };
            warp -= step;
        }
        let cells = SIDE / CELL;
        let mut sums = vec![0.0; cells * cells];
        for (x, y) in inner() {
            sums[y / CELL * cells + x / CELL] +=
                compare(&warp, (x, y)).map_or(f64::NAN, |(difference, _)| difference);
        }
        let inner_cells = inner().filter(|(x, y)| x % CELL == 0 && y % CELL == 0);
        let changes = inner_cells
            .map(|(x, y)| sums[y / CELL * cells + x / CELL].abs() / (CELL * CELL) as f64);
        let changes: Vec<_> = changes.filter(|change| change.is_finite()).collect();
        // Bounded, because when all cells change that is no noise.
        let noise = median(changes.iter().copied()).min(0.04 * contrast);
        let limit = (CHANGE * contrast).hypot(NOISE_FACTOR * noise).max(2.0);
        changes.iter().filter(|change| **change > limit).count() >= CHANGED_CELLS
    }

    /// Interpolated, and NaN outside.
    fn at(&self, place: Vector2<f64>) -> f64 {
        if !place.iter().all(|value| (0.0..SIDE as f64 - 1.0).contains(value)) {
            return f64::NAN;
        }
        let (at, [right, below]) =
            (place.y as usize * SIDE + place.x as usize, [place.x.fract(), place.y.fract()]);
        let row = |at: usize| self.levels[at] * (1.0 - right) + self.levels[at + 1] * right;
        row(at) * (1.0 - below) + row(at + SIDE) * below
    }
}

/// Whether depth shows one plane through a face and a ring around it. A real head stands out from
/// what is behind it, even where the sensor is too coarse for a nose.
pub fn is_flat(face: &View, image: &CameraImage) -> Result<bool> {
    /// In metres.
    const THICKNESS: f64 = 0.012;
    const MIN_SHARE: f64 = 0.85;
    let Some(depth) = image.depth else { return Ok(false) };
    let offsets =
        (0..49).map(|index| Vector2::new(index % 7 - 3, index / 7 - 3).cast::<f64>() * 0.2);
    let rays: Vec<_> = offsets
        .map(|offset| face.camera_from_view * (offset * face_width(face)).push(1.0))
        .collect();
    // On a plane, the inverse of depth is linear in the image's coordinates.
    let sample = |(ray, pixel): (&Vector3<f64>, _)| Some((ray / ray.z, 1.0 / depth.at(pixel)?));
    let samples: Vec<_> =
        rays.iter().zip(&image.camera.project(&rays)?).filter_map(sample).collect();
    let normal: Matrix3<f64> = samples.iter().map(|(ray, _)| ray * ray.transpose()).sum();
    let Some(inverse) = normal.try_inverse() else { return Ok(false) };
    let plane = inverse
        * samples.iter().map(|(ray, inverse_depth)| ray * *inverse_depth).sum::<Vector3<f64>>();
    let on_plane = samples.iter().filter(|(ray, inverse_depth)| {
        (1.0 / plane.dot(ray) - 1.0 / inverse_depth).abs() < THICKNESS
    });
    Ok(on_plane.count() as f64 >= MIN_SHARE * rays.len() as f64)
}
