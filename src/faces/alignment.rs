//! Follows a head that hardly moves by aligning a small picture of its brows and nose (inverse
//! compositional Lucas-Kanade), at a tenth of the landmark model's cost.

use anyhow::Result;
use nalgebra::{Matrix4, Rotation3, Vector2, Vector3, Vector4};
use opencv::prelude::*;

use super::landmarks::{EYE_CORNERS, LandmarkFit, Landmarks, face_width};
use crate::camera::{Camera, Frame, Tone};
use crate::geometry::View;
use crate::network::standardized;
use crate::support::stopwatch::Stage;

const SIDE: usize = 40;
/// The picture's width in face widths, and the landmark on the nose's bridge at its middle.
const FIELD: f64 = 0.6;
const BRIDGE: usize = 6;
/// Seconds for which the landmark model's answer is used.
const LIFE: f64 = 0.11;
/// In the picture's pixels. A head that has moved more may have turned too.
const MAX_SHIFT: f64 = 1.2;
const SETTLED: f64 = 0.06;
/// What may be left of the difference, against the picture's contrast.
const MAX_RESIDUAL: f64 = 0.2;

/// A face as the landmark model last saw it.
pub struct Template {
    face: LandmarkFit,
    time: f64,
    view: View,
    levels: Vec<f32>,
    /// For each pixel that counts, its index and how it changes with x, y, roll and size.
    jacobians: Vec<(usize, Vector4<f64>)>,
    inverse_hessian: Matrix4<f64>,
}

impl Template {
    /// `None` for a face without contrast.
    pub fn of(
        face: &LandmarkFit,
        frame: &Frame,
        camera: &Camera,
        time: f64,
    ) -> Result<Option<Self>> {
        let _timed = Stage::Landmarks.start();
        let (points, focal) = (&face.landmarks.0, SIDE as f64 / (FIELD * face_width(&face.view)));
        let view = View::toward(
            &points[BRIDGE],
            &(face.view.camera_from_view * Vector3::x()),
            focal,
            [SIDE as u32; 2],
        );
        let levels = picture(&view, frame, camera)?;
        let [a, b, c, d] = EYE_CORNERS.map(|corner| {
            let seen = view.camera_from_view.inverse_transform_vector(&points[corner]);
            seen.xy() / seen.z * focal
        });
        let jacobian = |index: usize| {
            let place = Vector2::new(index % SIDE, index / SIDE)
                .cast::<f64>()
                .add_scalar(0.5 - SIDE as f64 / 2.0);
            // Not the eyes, or the picture would follow the gaze.
            let in_eye = |(from, to): (Vector2<f64>, Vector2<f64>)| {
                (place - (from + to) / 2.0).component_div(&Vector2::new(0.65, 0.42)).norm()
                    < (to - from).norm()
            };
            let change = |step: usize| f64::from(levels[index + step] - levels[index - step]) / 2.0;
            (place.amax() < SIDE as f64 / 2.0 - 1.0 && !in_eye((a, b)) && !in_eye((c, d))).then(
                || {
                    let gradient = Vector2::new(change(1), change(SIDE));
                    (
                        index,
                        Vector4::new(
                            gradient.x,
                            gradient.y,
                            place.perp(&gradient),
                            place.dot(&gradient),
                        ),
                    )
                },
            )
        };
        let jacobians: Vec<_> = (0..SIDE * SIDE).filter_map(jacobian).collect();
        let inverse = jacobians
            .iter()
            .map(|(_, jacobian)| jacobian * jacobian.transpose())
            .sum::<Matrix4<f64>>()
            .try_inverse();
        Ok(inverse.map(|inverse_hessian| Self {
            face: face.clone(),
            time,
            view,
            levels,
            jacobians,
            inverse_hessian,
        }))
    }

    /// Whether it is time for the landmark model.
    pub fn is_old(&self, time: f64) -> bool {
        time - self.time >= LIFE
    }

    /// The face in a later frame, or `None` if it has moved or changed too much.
    pub fn follow(&self, frame: &Frame, camera: &Camera) -> Result<Option<LandmarkFit>> {
        let (_timed, mut view, mut total) =
            (Stage::Landmarks.start(), self.view.clone(), Vector4::zeros());
        let pixels = |motion: &Vector4<f64>| {
            motion.xy().norm() + motion.z.hypot(motion.w) * SIDE as f64 / 3.0
        };
        for _ in 0..3 {
            let levels = picture(&view, frame, camera)?;
            let differences = self.jacobians.iter().map(|(index, jacobian)| {
                (f64::from(levels[*index] - self.levels[*index]), jacobian)
            });
            let pull: Vector4<f64> =
                differences.clone().map(|(difference, jacobian)| jacobian * difference).sum();
            let step = -self.inverse_hessian * pull;
            view.camera_from_view *=
                Rotation3::new(Vector3::new(-step.y / view.focal, step.x / view.focal, step.z));
            view.focal /= 1.0 + step.w;
            total += step;
            if pixels(&total) > MAX_SHIFT {
                break;
            }
            if pixels(&step) < SETTLED {
                let squares =
                    differences.map(|(difference, _)| difference * difference).sum::<f64>();
                return Ok((squares < MAX_RESIDUAL.powi(2) * self.jacobians.len() as f64)
                    .then(|| self.moved_to(&view)));
            }
        }
        Ok(None)
    }

    fn moved_to(&self, view: &View) -> LandmarkFit {
        let moved = |point: &Vector3<f64>| {
            let seen = self.view.camera_from_view.inverse_transform_vector(point);
            view.camera_from_view * Vector3::z().lerp(&seen, self.view.focal / view.focal)
        };
        self.face.with(Landmarks(self.face.landmarks.0.iter().map(moved).collect()))
    }
}

fn picture(view: &View, frame: &Frame, camera: &Camera) -> Result<Vec<f32>> {
    Ok(standardized(view.capture(frame, camera, Tone::Grey)?.data_bytes()?))
}
