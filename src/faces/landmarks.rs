//! MediaPipe's 468 face landmarks, found in an undistorted view of the face.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use nalgebra::{Rotation3, SVector, Vector2, Vector3};
use opencv::core::{Mat, Rect, Size};
use opencv::imgproc;
use opencv::prelude::*;

use super::detector::Detection;
use super::runtime::FaceModel;
use crate::camera::{Camera, Frame, Tone};
use crate::geometry::View;
pub use crate::geometry::face_mesh::{EYE_CORNERS, Landmarks};
use crate::support::stopwatch::Stage;

const INPUT: u32 = 192;
/// The model was trained on crops this much wider than the face.
const MARGIN: f64 = 1.5;
/// The logit is about 25 for a real face, and up to 10 for one that is upside down.
const SURE: f32 = 14.0;
/// Colour adds about 4 to it on a head that is turned far, and so saves some that grey refuses.
const WORTH_COLOUR: f32 = -5.0;
/// The weight of the model's newest answer on a head that is still.
const NEW_SHARE: f64 = 0.35;

impl Landmarks {
    /// The view in which the model sees this face best.
    pub fn view(&self) -> View {
        let eye_line = self.0[EYE_CORNERS[3]].normalize() - self.0[EYE_CORNERS[0]].normalize();
        let level = View::rotation_toward(&self.0.iter().sum(), &eye_line);
        let (mut low, mut high) = (Vector2::repeat(f64::MAX), Vector2::repeat(f64::MIN));
        for point in &self.0 {
            let point = level.inverse_transform_vector(point);
            let seen = point.xy() / point.z;
            (low, high) = (low.inf(&seen), high.sup(&seen));
        }
        let centre = level * ((low + high) / 2.0).push(1.0);
        face_view(&centre, &eye_line, (high - low).max())
    }
}

/// The view for a face that the detector has just found.
pub fn detection_view(face: &Detection, camera: &Camera) -> Result<View> {
    let across = face.across.try_normalize(1e-9).unwrap_or(Vector2::x()) * face.side / 2.0;
    let down = Vector2::new(-across.y, across.x);
    let centre = face.centre;
    let rays =
        camera.rays(&[centre, centre - across, centre + across, centre - down, centre + down])?;
    let eye_line = rays[2] - rays[1];
    Ok(face_view(&rays[0], &eye_line, eye_line.norm().max((rays[4] - rays[3]).norm())))
}

fn face_view(centre: &Vector3<f64>, eye_line: &Vector3<f64>, angular_size: f64) -> View {
    View::toward(centre, eye_line, f64::from(INPUT) / (MARGIN * angular_size), [INPUT; 2])
}

/// The angle that the face of a view covers, in radians.
pub fn face_width(view: &View) -> f64 {
    f64::from(INPUT) / MARGIN / view.focal
}

/// How far apart two face views look, in face widths of the larger one.
pub fn separation(a: &View, b: &View) -> f64 {
    (a.axis() - b.axis()).norm() / face_width(a).max(face_width(b))
}

/// A face's brightness in a coarse grid. It tells the few people in view
/// apart for a moment, and could not recognise anybody.
#[derive(Clone, Debug)]
pub struct Appearance(SVector<f64, 36>);

impl Appearance {
    fn of(picture: &Mat) -> Result<Self> {
        let (mut grid, side) = (Mat::default(), INPUT as i32);
        let middle = picture.roi(Rect::new(side / 4, side / 4, side / 2, side / 2))?;
        imgproc::resize(&middle, &mut grid, Size::new(6, 6), 0.0, 0.0, imgproc::INTER_AREA)?;
        let levels = SVector::<u8, 36>::from_row_slice(grid.data_bytes()?).cast::<f64>();
        Ok(Self(levels / 128.0))
    }

    pub fn difference(&self, other: &Self) -> f64 {
        (self.0 - other.0).abs().mean()
    }

    pub fn approach(&mut self, other: &Self, share: f64) {
        self.0 = self.0.lerp(&other.0, share);
    }
}

/// A face in one frame.
#[derive(Clone)]
pub struct LandmarkFit {
    pub landmarks: Landmarks,
    pub view: View,
    pub appearance: Appearance,
    /// The model's logit for there being a face.
    presence: f32,
    /// False where earlier landmarks were only moved.
    pub is_fresh: bool,
}

impl LandmarkFit {
    pub fn is_sure(&self) -> bool {
        self.presence > SURE
    }

    /// Mostly as earlier frames place it. Else the model's noise would hold for several frames at a
    /// time, and pass for a moving gaze.
    pub fn steadied_by(self, aligned: &Self) -> Self {
        let pairs = aligned.landmarks.0.iter().zip(&self.landmarks.0);
        let landmarks = Landmarks(pairs.map(|(known, new)| known.lerp(new, NEW_SHARE)).collect());
        Self { view: landmarks.view(), landmarks, ..self }
    }

    /// The same face, after it has moved a little.
    pub fn with(&self, landmarks: Landmarks) -> Self {
        let (appearance, presence) = (self.appearance.clone(), self.presence);
        Self { view: landmarks.view(), landmarks, appearance, presence, is_fresh: false }
    }
}

pub struct Landmarker(FaceModel);

impl Landmarker {
    pub fn load() -> Result<Self> {
        FaceModel::load("face_landmark", 0.0..=1.0).map(Self)
    }

    /// The face near `view`, or `None` if there is none.
    pub fn find(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        view: &View,
    ) -> Result<Option<LandmarkFit>> {
        // Until the result hardly depends on where the detector has put its box.
        self.settle(frame, camera, view, 6, 0.006)
    }

    /// The same for a view that this model gave for the frame before.
    pub fn follow(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        view: &View,
    ) -> Result<Option<LandmarkFit>> {
        self.settle(frame, camera, view, 3, 0.04)
    }

    /// The model is accurate only on a well-framed face, so it looks again until the face is within
    /// `tolerance` of its widths from the middle.
    fn settle(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        view: &View,
        tries: usize,
        tolerance: f64,
    ) -> Result<Option<LandmarkFit>> {
        let _timed = Stage::Landmarks.start();
        let (mut view, mut found) = (view.clone(), None);
        for _ in 0..tries {
            // On a head that is turned far, the model's own framing can be worse than the last.
            let Some(face) = self.run(frame, camera, &view)? else { break };
            let better = &found.insert(face).view;
            let turned = view.camera_from_view.angle_to(&better.camera_from_view);
            let resized = (better.focal / view.focal).ln().abs();
            if separation(&view, better).max(resized / 1.5).max(turned / 2.5) < tolerance {
                break;
            }
            view = better.clone();
        }
        Ok(found)
    }

    /// As [`Self::find`], for a face that may lie another way than the view. Both models take a face that
    /// is upside down for an upright one, but this one is never sure of it.
    pub fn find_upright(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        view: &View,
    ) -> Result<Option<LandmarkFit>> {
        let first = self.find(frame, camera, view)?;
        for quarters in [2.0, 1.0, 3.0]
            .into_iter()
            .filter(|_| !first.as_ref().is_some_and(LandmarkFit::is_sure))
        {
            let camera_from_view =
                view.camera_from_view * Rotation3::new(Vector3::z() * quarters * FRAC_PI_2);
            let turned = self.follow(frame, camera, &View { camera_from_view, ..view.clone() })?;
            if let Some(face) = turned.filter(LandmarkFit::is_sure) {
                return self.find(frame, camera, &face.view);
            }
        }
        Ok(first)
    }

    fn run(&mut self, frame: &Frame, camera: &Camera, view: &View) -> Result<Option<LandmarkFit>> {
        if !(view.focal.is_finite() && view.ray(0.0, 0.0).z.is_finite()) {
            return Ok(None);
        }
        // Grey is as exact as colour, and makes the result the same for every kind of camera.
        let picture = view.capture(frame, camera, Tone::Grey)?;
        let [mut numbers, mut presence] = self.0.run(&picture)?;
        if (WORTH_COLOUR..0.0).contains(&presence[0]) {
            [numbers, presence] = self.0.run(&view.capture(frame, camera, Tone::Bgr)?)?;
        }
        if presence[0] < 0.0 {
            return Ok(None);
        }
        let points = || numbers.chunks_exact(3).map(|p| Vector3::from_row_slice(p).cast::<f64>());
        // Depth is in pixels like x and y, from an origin that means nothing.
        let mean_depth = points().map(|p| p.z).sum::<f64>() / points().len() as f64;
        let placed = points()
            .map(|p| view.ray(p.x - 0.5, p.y - 0.5) * (1.0 + (p.z - mean_depth) / view.focal));
        let (landmarks, appearance) = (Landmarks(placed.collect()), Appearance::of(&picture)?);
        let view = landmarks.view();
        // No lens shows a face this wide, but a senseless calibration can.
        Ok((face_width(&view) < 2.0).then(|| LandmarkFit {
            landmarks,
            view,
            appearance,
            presence: presence[0],
            is_fresh: true,
        }))
    }
}
