//! The pose of a face that is too far turned, bowed or dim for the landmark model, from the
//! detector's six keypoints. It is rough, and such a face has no gaze.

use anyhow::Result;
use nalgebra::{Isometry3, Matrix2x3, Matrix3, Rotation3, Vector2, Vector3};

use super::HeadPose;
use super::detector::Detection;
use super::landmarks::Landmarks;
use crate::camera::Camera;
use crate::geometry::View;

/// The detector's keypoints on an average head, in metres in the face frame: the right and left eye,
/// the tip of the nose, the mouth, and the right and left ear.
const KEYPOINTS: [[f64; 3]; 6] = [
    [-0.010, -0.032, -0.004],
    [-0.010, 0.032, -0.004],
    [0.026, 0.0, -0.040],
    [0.008, 0.0, -0.072],
    [-0.080, -0.072, -0.020],
    [-0.080, 0.072, -0.020],
];

/// `shape`, which is any face's, moved to where the keypoints put the head.
pub fn place(
    shape: &Landmarks,
    detection: &Detection,
    camera: &Camera,
) -> Result<Option<Landmarks>> {
    let rays = camera.rays(&detection.keypoints)?;
    let camera_from_view = View::rotation_toward(&rays.iter().sum(), &Vector3::x());
    let seen = rays.iter().map(|ray| camera_from_view.inverse_transform_vector(ray));
    let seen: Vec<Vector2<f64>> = seen.map(|ray| ray.xy() / ray.z).collect();
    let Some(view_from_face) = weak_perspective_pose(&seen) else { return Ok(None) };
    let camera_from_face =
        Isometry3::from_parts(Default::default(), camera_from_view.into()) * view_from_face;

    let old = HeadPose::fit(shape);
    let (metres, distance) = (old.metres_per_unit, camera_from_face.translation.vector.norm());
    let moved = |point: &Vector3<f64>| {
        (camera_from_face * old.camera_from_face.inverse_transform_point(&(point * metres).into()))
            .coords
            / distance
    };
    Ok(Some(Landmarks(shape.0.iter().map(moved).collect())))
}

/// The pose whose scaled orthographic projection of [`KEYPOINTS`] is nearest to these points.
fn weak_perspective_pose(seen: &[Vector2<f64>]) -> Option<Isometry3<f64>> {
    let model = KEYPOINTS.map(Vector3::from);
    let (model_mean, seen_mean) =
        (model.iter().sum::<Vector3<f64>>() / 6.0, seen.iter().sum::<Vector2<f64>>() / 6.0);
    let pairs =
        || model.iter().zip(seen).map(|(point, seen)| (point - model_mean, seen - seen_mean));
    let spread: Matrix3<f64> = pairs().map(|(point, _)| point * point.transpose()).sum();
    let cross: Matrix2x3<f64> = pairs().map(|(point, seen)| seen * point.transpose()).sum();
    let projection = cross * spread.try_inverse()?;
    projection.iter().all(|value| value.is_finite()).then_some(())?;
    // The nearest projection with two orthogonal rows of one length.
    let svd = projection.svd(true, true);
    let rows = svd.u? * svd.v_t?;
    let rotation = Rotation3::from_matrix_unchecked(Matrix3::from_rows(&[
        rows.row(0).into(),
        rows.row(1).into(),
        rows.row(0).cross(&rows.row(1)),
    ]));
    let middle = seen_mean.push(1.0) / svd.singular_values.mean();
    middle
        .z
        .is_finite()
        .then(|| Isometry3::from_parts((middle - rotation * model_mean).into(), rotation.into()))
}

#[cfg(test)]
mod tests {
    use nalgebra::Point3;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn recovers_any_pose_from_the_keypoints() {
        let mut random = StdRng::seed_from_u64(12);
        for _ in 0..200 {
            let turn = Vector3::from_fn(|_, _| random.random_range(-2.0..2.0));
            let truth = Isometry3::new(Vector3::z() * random.random_range(1.5..4.0), turn);
            let seen = KEYPOINTS
                .map(|point| (truth * Point3::from(point)).coords)
                .map(|point| point.xy() / point.z);
            let found = weak_perspective_pose(&seen).unwrap();
            assert!(found.rotation.angle_to(&truth.rotation).to_degrees() < 4.0);
            assert!((found.translation.z / truth.translation.z - 1.0).abs() < 0.04);
        }
    }
}
