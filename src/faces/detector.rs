//! Finds faces in a square window of the image, with MediaPipe's two BlazeFace models.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use nalgebra::{Point2, Rotation2, Vector2};
use opencv::core::{self, Mat, Rect, Scalar, Size};

use super::runtime::FaceModel;
use super::window::Window;
use crate::camera::Frame;
use crate::support::stopwatch::Stage;

const NUMBERS_PER_ANCHOR: usize = 16;
/// A probability of 0.6, as in MediaPipe.
const MIN_LOGIT: f32 = 0.4;
/// Hands and the backs of heads rarely get a logit above this.
const SURE_LOGIT: f32 = 1.3;
/// A second look confirms a detection with a logit above this, in a close-up that is so many of its
/// widths across. Set on FairFace's `train` split and on pictures without faces.
const SECOND_LOOK_LOGIT: f32 = 0.75;
const SECOND_LOOK_WIDTHS: f64 = 4.2;

#[derive(Clone, Debug)]
pub struct Detection {
    pub centre: Point2<f64>,
    pub side: f64,
    /// Toward the person's left.
    pub across: Vector2<f64>,
    /// The right and left eye, the tip of the nose, the mouth, and the right and left ear.
    pub keypoints: [Point2<f64>; 6],
    logit: f32,
}

impl Detection {
    pub fn is_sure(&self) -> bool {
        self.logit > SURE_LOGIT
    }

    fn covers(&self, other: &Self) -> bool {
        (self.centre - other.centre).norm() <= 0.5 * self.side
    }
}

pub struct Detector {
    full_range: BlazeFace,
    /// It takes a third of the time, and misses fewer of the faces that are large enough for it.
    short_range: BlazeFace,
}

impl Detector {
    pub fn load() -> Result<Self> {
        Ok(Self {
            full_range: BlazeFace::load("face_detection_full_range_sparse", 192, &[(4, 1)])?,
            short_range: BlazeFace::load("face_detection_short_range", 128, &[(8, 2), (16, 6)])?,
        })
    }

    /// The faces in a window that lie about `turn` quarters clockwise from upright, surest first.
    pub fn detect(&mut self, frame: &Frame, window: Window, turn: u8) -> Result<Vec<Detection>> {
        let _timed = Stage::Search.start();
        let model = if window.is_close_up { &mut self.short_range } else { &mut self.full_range };
        model.detect(frame, window, turn)
    }

    /// Whether it finds the face again in a close-up.
    pub fn confirms(&mut self, frame: &Frame, face: &Detection, turn: u8) -> Result<bool> {
        let close_up = Window::around(&face.centre, SECOND_LOOK_WIDTHS * face.side);
        let again = self.detect(frame, close_up, turn)?;
        Ok(again.iter().any(|other| other.logit > SECOND_LOOK_LOGIT && face.covers(other)))
    }
}

struct BlazeFace {
    model: FaceModel,
    /// Of its input, in pixels like the anchors.
    side: i32,
    anchors: Vec<Vector2<f64>>,
}

impl BlazeFace {
    /// Each grid of anchors is given as its stride and the number of anchors in a cell.
    fn load(name: &str, side: i32, grids: &[(i32, usize)]) -> Result<Self> {
        let mut anchors = Vec::new();
        for &(stride, count) in grids {
            let middles =
                || (0..side / stride).map(|cell| (f64::from(cell) + 0.5) * f64::from(stride));
            for y in middles() {
                anchors.extend(middles().flat_map(|x| vec![Vector2::new(x, y); count]));
            }
        }
        Ok(Self { model: FaceModel::load(name, -1.0..=1.0)?, side, anchors })
    }

    fn detect(&mut self, frame: &Frame, window: Window, turn: u8) -> Result<Vec<Detection>> {
        let Some(input) = letterbox(frame, window, self.side)? else { return Ok(Vec::new()) };
        let [boxes, logits] = self.model.run(&upright(input, turn)?)?;
        let back = Rotation2::new(f64::from(turn) * FRAC_PI_2);
        let middle = Vector2::repeat(f64::from(self.side) / 2.0);
        let scale = f64::from(window.side) / f64::from(self.side);
        let mut found: Vec<_> =
            (boxes.as_chunks::<NUMBERS_PER_ANCHOR>().0.iter().zip(logits).zip(&self.anchors))
                .filter(|((_, logit), _)| *logit > MIN_LOGIT)
                .map(|((numbers, logit), anchor)| {
                    let pair =
                        |i: usize| Vector2::new(numbers[2 * i], numbers[2 * i + 1]).cast::<f64>();
                    let in_image = |offset: Vector2<f64>| {
                        Point2::new(window.left, window.top).cast()
                            + (back * (anchor + offset - middle) + middle) * scale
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
            if kept.iter().all(|other| !other.covers(&face)) {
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

/// The window scaled to `side` pixels, and black beyond the image. `None` if all of it is.
fn letterbox(frame: &Frame, window: Window, side: i32) -> Result<Option<Mat>> {
    let inside = Rect::new(window.left, window.top, window.side, window.side) & frame.area();
    if inside.empty() {
        return Ok(None);
    }
    let scaled =
        |length: i32| (f64::from(length) * f64::from(side) / f64::from(window.side)).round() as i32;
    let size = Size::new(scaled(inside.width).max(1), scaled(inside.height).max(1));
    let small = frame.shrunk(inside, size)?;
    let mut padded = Mat::default();
    let left = scaled(inside.x - window.left).min(side - size.width);
    let top = scaled(inside.y - window.top).min(side - size.height);
    let (right, bottom) = (side - size.width - left, side - size.height - top);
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
    Ok(Some(padded))
}
