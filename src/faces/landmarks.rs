//! MediaPipe's 468 face landmarks, found in an undistorted view of the face.

use anyhow::Result;
use nalgebra::{Vector2, Vector3};

use super::detector::Detection;
use super::runtime::FaceModel;
use crate::camera::{Camera, Frame, View};

/// The outer and inner corner of the person's right eye, then the inner and outer of the left.
pub const EYE_CORNERS: [usize; 4] = [33, 133, 362, 263];

const INPUT: u32 = 192;
/// The model was trained on crops this much wider than the face.
const MARGIN: f64 = 1.5;

/// A face's shape in the camera's frame, scaled so that its middle is at a distance of about 1.
#[derive(Clone, Debug)]
pub struct Landmarks(pub Vec<Vector3<f64>>);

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
    let across = face.eye_line.try_normalize(1e-9).unwrap_or(Vector2::x()) * face.side / 2.0;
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

/// How far apart two face views look, in face widths of the larger one.
pub fn separation(a: &View, b: &View) -> f64 {
    let axis = |view: &View| view.camera_from_view * Vector3::z();
    (axis(a) - axis(b)).norm() * a.focal.min(b.focal) * MARGIN / f64::from(INPUT)
}

pub struct Landmarker(FaceModel);

impl Landmarker {
    pub fn load() -> Result<Self> {
        FaceModel::load("face_landmark", 0.0..=1.0).map(Self)
    }

    /// The landmarks of the face near `view`, or `None` if there is none.
    pub fn find(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        view: &View,
    ) -> Result<Option<Landmarks>> {
        let (mut view, mut found) = (view.clone(), None);
        // The model is accurate only on a well-framed face, so look again after a move.
        for _ in 0..3 {
            found = self.run(frame, camera, &view)?;
            let Some(better) = found.as_ref().map(Landmarks::view) else { break };
            let turned = view.camera_from_view.angle_to(&better.camera_from_view);
            if separation(&view, &better) < 0.04
                && (better.focal / view.focal).ln().abs() < 0.06
                && turned < 0.1
            {
                break;
            }
            view = better;
        }
        Ok(found)
    }

    fn run(&mut self, frame: &Frame, camera: &Camera, view: &View) -> Result<Option<Landmarks>> {
        if !(view.focal.is_finite() && view.ray(0.0, 0.0).z.is_finite()) {
            return Ok(None);
        }
        let [numbers, presence] = self.0.run(&view.capture(frame, camera)?)?;
        if presence[0] < 0.0 {
            return Ok(None);
        }
        let points = || numbers.chunks_exact(3).map(|p| Vector3::from_row_slice(p).cast::<f64>());
        // Depth is in pixels like x and y, from an origin that means nothing.
        let mean_depth = points().map(|p| p.z).sum::<f64>() / points().len() as f64;
        let placed = points()
            .map(|p| view.ray(p.x - 0.5, p.y - 0.5) * (1.0 + (p.z - mean_depth) / view.focal));
        Ok(Some(Landmarks(placed.collect())))
    }
}
