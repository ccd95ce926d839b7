//! Finds faces in a square window of the image, with MediaPipe's full-range BlazeFace.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use nalgebra::{Point2, Rotation2, Vector2};
use opencv::core::{self, Mat, Rect, Scalar, Size};
use opencv::imgproc;

use super::runtime::FaceModel;
use crate::camera::{Frame, Tone};
use crate::support::stopwatch::Stage;

const INPUT: i32 = 192;
const ANCHOR_STRIDE: usize = 4;
const NUMBERS_PER_ANCHOR: usize = 16;
/// A probability of 0.6, as in MediaPipe.
const MIN_LOGIT: f32 = 0.4;
/// The model finds faces down to this share of its window's side.
const SMALLEST_SHARE: f64 = 1.0 / 18.0;
/// Windows may be this much larger than [`SMALLEST_SHARE`] asks, if that needs fewer of them.
const SLACK: f64 = 1.15;

/// A square of the image, in pixels. It may reach past the edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    left: i32,
    top: i32,
    side: i32,
}

impl Window {
    /// A window on the whole image, then overlapping tiles down to faces of `smallest` pixels.
    pub fn covering(size: [u32; 2], smallest: f64) -> Vec<Self> {
        let [width, height] = size.map(f64::from);
        let whole = width.max(height);
        let finest = (smallest / SMALLEST_SHARE).clamp(whole / 9.0, whole);
        // Tile sizes are at most a factor of 3 apart. A size that is off by less than the slack adds no level.
        let levels = ((whole / finest / SLACK).ln() / 3f64.ln()).ceil().max(0.0);
        let tiles = |side: f64| -> Vec<_> {
            let row = |top| {
                starts(width, side).into_iter().map(move |left| Self {
                    left,
                    top,
                    side: side.ceil() as i32,
                })
            };
            starts(height, side).into_iter().flat_map(row).collect()
        };
        let level = |level: i32| {
            let side = whole * (finest / whole).powf(f64::from(level) / levels.max(1.0));
            // The smallest tile size that still gives the fewest tiles.
            let sides = (0..=15).map(|step| side * (1.0 + (SLACK - 1.0) * f64::from(step) / 15.0));
            sides.map(tiles).min_by_key(Vec::len).unwrap_or_default()
        };
        (0..=levels as i32).flat_map(level).collect()
    }

    /// The same, but without the window on the whole image if two tiles overlap enough to hold any face.
    pub fn fewest_covering(size: [u32; 2], smallest: f64) -> Vec<Self> {
        let mut windows = Self::covering(size, smallest);
        if let [_, a, b] = windows[..] {
            let overlap = a.side - (b.left - a.left).max(b.top - a.top);
            windows.drain(..usize::from(4 * overlap >= 3 * size[0].min(size[1]) as i32));
        }
        windows
    }

    pub fn around(centre: &Point2<f64>, side: f64) -> Self {
        let [left, top] = [centre.x, centre.y].map(|middle| (middle - side / 2.0) as i32);
        Self { left, top, side: (side as i32).max(INPUT / 2) }
    }

    pub fn contains(&self, place: &Point2<f64>) -> bool {
        let offset = place - Point2::new(self.left, self.top).cast();
        offset.min() >= 0.0 && offset.max() < f64::from(self.side)
    }

    /// Around the same centre and twice as wide, for a face that fills the image.
    pub fn zoomed_out(&self) -> Self {
        Self { left: self.left - self.side / 2, top: self.top - self.side / 2, side: self.side * 2 }
    }
}

/// Tiles overlap by a sixth, which is the smallest face that the level above finds.
fn starts(length: f64, side: f64) -> Vec<i32> {
    let spare = length - side;
    if spare <= 0.5 {
        return vec![(spare / 2.0) as i32];
    }
    let steps = (spare / (side * 5.0 / 6.0)).ceil();
    (0..=steps as i32).map(|i| (spare * f64::from(i) / steps) as i32).collect()
}

#[derive(Clone, Debug)]
pub struct Detection {
    pub centre: Point2<f64>,
    pub side: f64,
    /// Toward the person's left.
    pub across: Vector2<f64>,
    /// The right and left eye, the tip of the nose, the mouth, and the right and left ear.
    pub keypoints: [Point2<f64>; 6],
    pub logit: f32,
}

pub struct Detector(FaceModel);

impl Detector {
    pub fn load() -> Result<Self> {
        FaceModel::load("face_detection_full_range_sparse", -1.0..=1.0).map(Self)
    }

    /// The faces in a window that lie about `turn` quarters clockwise from upright, surest first.
    pub fn detect(&mut self, frame: &Frame, window: Window, turn: u8) -> Result<Vec<Detection>> {
        let _timed = Stage::Search.start();
        let [boxes, logits] = self.0.run(&upright(letterbox(frame, window)?, turn)?)?;
        let (back, middle) =
            (Rotation2::new(f64::from(turn) * FRAC_PI_2), Vector2::repeat(f64::from(INPUT) / 2.0));
        let scale = f64::from(window.side) / f64::from(INPUT);
        let columns = INPUT as usize / ANCHOR_STRIDE;
        let anchor = |cell: usize| (cell as f64 + 0.5) * ANCHOR_STRIDE as f64;
        let mut found: Vec<_> = (boxes.chunks_exact(NUMBERS_PER_ANCHOR).zip(logits).enumerate())
            .filter(|(_, (_, logit))| *logit > MIN_LOGIT)
            .map(|(index, (numbers, logit))| {
                let pair =
                    |i: usize| Vector2::new(numbers[2 * i], numbers[2 * i + 1]).cast::<f64>();
                let in_image = |offset: Vector2<f64>| {
                    let in_input =
                        Vector2::new(anchor(index % columns), anchor(index / columns)) + offset;
                    Point2::new(window.left, window.top).cast()
                        + (back * (in_input - middle) + middle) * scale
                };
                let (right_eye, left_eye, mouth) = (pair(2), pair(3), pair(5));
                // On a turned head the eyes fall together, and only the way to the mouth shows the roll.
                let down = mouth - (right_eye + left_eye) / 2.0;
                Detection {
                    centre: in_image(pair(0)),
                    keypoints: std::array::from_fn(|keypoint| in_image(pair(2 + keypoint))),
                    side: pair(1).max() * scale,
                    across: back * (left_eye - right_eye + Vector2::new(down.y, -down.x)),
                    logit,
                }
            })
            .collect();
        found.sort_by(|a, b| b.logit.total_cmp(&a.logit));
        let mut kept: Vec<Detection> = Vec::new();
        for face in found {
            if kept.iter().all(|other| (other.centre - face.centre).norm() > 0.5 * other.side) {
                kept.push(face);
            }
        }
        Ok(kept)
    }
}

fn upright(picture: Mat, turn: u8) -> Result<Mat> {
    let back = match turn {
        0 => return Ok(picture),
        1 => core::ROTATE_90_COUNTERCLOCKWISE,
        2 => core::ROTATE_180,
        _ => core::ROTATE_90_CLOCKWISE,
    };
    let mut turned = Mat::default();
    core::rotate(&picture, &mut turned, back)?;
    Ok(turned)
}

fn letterbox(frame: &Frame, window: Window) -> Result<Mat> {
    let inside = Rect::new(window.left, window.top, window.side, window.side) & frame.area();
    let scaled = |length: i32| {
        (f64::from(length) * f64::from(INPUT) / f64::from(window.side)).round() as i32
    };
    let size = Size::new(scaled(inside.width).max(1), scaled(inside.height).max(1));
    // Two bilinear steps average enough pixels, at a cost that does not grow with the image.
    let small =
        frame.resampled(inside, Tone::Bgr, (window.side / (3 * INPUT)) as usize, |part| {
            let (mut double, mut small) = (Mat::default(), Mat::default());
            imgproc::resize_def(part, &mut double, size * 2)?;
            imgproc::resize_def(&double, &mut small, size)?;
            Ok(small)
        })?;
    let mut padded = Mat::default();
    let left = scaled(inside.x - window.left).min(INPUT - size.width);
    let top = scaled(inside.y - window.top).min(INPUT - size.height);
    let (right, bottom) = (INPUT - size.width - left, INPUT - size.height - top);
    core::copy_make_border(
        &small,
        &mut padded,
        top,
        bottom,
        left,
        right,
        core::BORDER_CONSTANT,
        Scalar::all(0.0),
    )?;
    Ok(padded)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_face_lies_whole_in_a_window_that_can_find_it() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let size = [random.random_range(320..2000), random.random_range(240..1200)];
            let side = random.random_range(24.0..200.0);
            let [x, y] =
                size.map(|length| random.random_range(1.0..f64::from(length) - side - 1.0));
            let found = Window::fewest_covering(size, 24.0).iter().any(|window| {
                let [left, top, width] = [window.left, window.top, window.side].map(f64::from);
                let holds =
                    |start: f64, face: f64| start <= face && face + side <= start + width + 1.0;
                holds(left, x) && holds(top, y) && side * 1.16 >= width * SMALLEST_SHARE
            });
            assert!(found, "{side} px at {x}, {y} in {size:?}");
        }
    }
}
