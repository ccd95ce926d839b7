//! MediaPipe's 468 face landmarks, found in an undistorted view of the face.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use anyhow::Result;
use nalgebra::{Rotation3, Vector2, Vector3};

use super::HeadPose;
use super::appearance::Appearance;
use super::detector::Detection;
use super::profile;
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
/// Plants and hands stay below this.
const LIKELY: f32 = 8.0;
/// Below this, its answer is hardly better than a refusal.
const PLAUSIBLE: f32 = 2.0;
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

/// A face in one frame.
#[derive(Clone)]
pub struct LandmarkFit {
    pub landmarks: Landmarks,
    pub view: View,
    pub appearance: Arc<Appearance>,
    /// The model's logit for there being a face.
    presence: f32,
    /// False where earlier landmarks were only moved.
    pub is_fresh: bool,
}

impl LandmarkFit {
    pub fn is_sure(&self) -> bool {
        self.presence > SURE
    }

    pub fn is_likely(&self) -> bool {
        self.presence > LIKELY
    }

    pub fn is_plausible(&self) -> bool {
        self.presence > PLAUSIBLE
    }

    /// Whether only the detector has found it, so that its landmarks are a rough stand-in.
    pub fn is_rough(&self) -> bool {
        self.presence < 0.0
    }

    /// Averaged with where alignment has carried the earlier landmarks. Otherwise the model's noise
    /// would hold for several frames at a time, and pass for a moving gaze.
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

/// One run of the model.
struct ModelAnswer {
    landmarks: Landmarks,
    view: View,
    presence: f32,
}

impl ModelAnswer {
    fn new(landmarks: Landmarks, presence: f32) -> Option<Self> {
        let view = landmarks.view();
        // No lens shows a face this wide, but a senseless calibration can.
        (face_width(&view) < 2.0).then_some(Self { landmarks, view, presence })
    }

    fn into_fit(self, frame: &Frame, camera: &Camera) -> Result<LandmarkFit> {
        let Self { landmarks, view, presence } = self;
        let appearance = Appearance::of(&HeadPose::fit(&landmarks), frame, camera)?.into();
        Ok(LandmarkFit { landmarks, view, appearance, presence, is_fresh: true })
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
        self.settle(frame, camera, view, 5, 0.04)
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
            // On a head that is turned far, the model may fail in the view that it has just suggested.
            let Some(answer) =
                self.run(frame, camera, &view)?.filter(|answer| answer.presence >= 0.0)
            else {
                break;
            };
            let better = &found.insert(answer).view;
            let turned = view.camera_from_view.angle_to(&better.camera_from_view);
            let resized = (better.focal / view.focal).ln().abs();
            if separation(&view, better).max(resized / 1.5).max(turned / 2.5) < tolerance {
                break;
            }
            view = better.clone();
        }
        found.map(|answer| answer.into_fit(frame, camera)).transpose()
    }

    /// A detection that the model refuses, with its pose from the detector's keypoints.
    pub fn rough(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        detection: &Detection,
    ) -> Result<Option<LandmarkFit>> {
        let _timed = Stage::Landmarks.start();
        // Whatever the model is shown, it answers with a face's shape.
        let Some(answer) = self.run(frame, camera, &detection_view(detection, camera)?)? else {
            return Ok(None);
        };
        let placed = profile::place(&answer.landmarks, detection, camera)?;
        let answer =
            placed.and_then(|landmarks| ModelAnswer::new(landmarks, answer.presence.min(-1.0)));
        answer.map(|answer| answer.into_fit(frame, camera)).transpose()
    }

    /// As [`Self::find`], for a face that may be on its side or upside down in the view. The model
    /// answers for such a face too, but is sure only of an upright one.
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

    fn run(&mut self, frame: &Frame, camera: &Camera, view: &View) -> Result<Option<ModelAnswer>> {
        if !(view.focal.is_finite() && view.ray(0.0, 0.0).z.is_finite()) {
            return Ok(None);
        }
        // Grey is as exact as colour, and makes the result the same for every kind of camera.
        let picture = view.capture(frame, camera, Tone::Grey)?;
        let [mut numbers, mut presence] = self.0.run(&picture)?;
        if (WORTH_COLOUR..0.0).contains(&presence[0]) {
            [numbers, presence] = self.0.run(&view.capture(frame, camera, Tone::Bgr)?)?;
        }
        let points = || numbers.as_chunks::<3>().0.iter().map(|p| Vector3::from(*p).cast::<f64>());
        // Depth is in pixels like x and y, from an origin that means nothing.
        let mean_depth = points().map(|p| p.z).sum::<f64>() / points().len() as f64;
        let placed = points()
            .map(|p| view.ray(p.x - 0.5, p.y - 0.5) * (1.0 + (p.z - mean_depth) / view.focal));
        Ok(ModelAnswer::new(Landmarks(placed.collect()), presence[0]))
    }
}
