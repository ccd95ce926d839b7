//! The metric pose of a head, from its landmarks and the size of an average adult face.

use std::sync::LazyLock;

use anyhow::Result;
use nalgebra::{Isometry3, Point3, Vector3};

use super::landmarks::{EYE_CORNERS, Landmarks};
use crate::camera::{Camera, DepthImage};
use crate::geometry::face_mesh::fit_similarity;
use crate::support::median;

/// Landmarks that expressions hardly move: index, then metres in the face frame.
/// `prap-gaze train` writes this table as `mean_face.json`.
static MEAN_FACE: LazyLock<Vec<(usize, Vector3<f64>)>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("mean_face.json")).expect("the built-in table is valid")
});

#[derive(Clone, Debug)]
pub struct HeadPose {
    /// The ROS4HRI face frame: origin at the sellion, x out of the face, z up.
    pub camera_from_face: Isometry3<f64>,
    /// The middle of the person's right eye and of the left one, in the camera's frame.
    pub eyes: [Point3<f64>; 2],
    /// The factor from the landmarks to metres.
    pub metres_per_unit: f64,
}

impl HeadPose {
    pub fn fit(landmarks: &Landmarks) -> Self {
        let pairs: Vec<_> =
            MEAN_FACE.iter().map(|(index, mean)| (*mean, landmarks.0[*index])).collect();
        let fitted = fit_similarity(&pairs);
        let metres = 1.0 / fitted.scaling();
        let [a, b, c, d] = EYE_CORNERS.map(|index| landmarks.0[index] * metres);
        Self {
            camera_from_face: Isometry3::from_parts(
                (fitted.isometry.translation.vector * metres).into(),
                fitted.isometry.rotation,
            ),
            eyes: [((a + b) / 2.0).into(), ((c + d) / 2.0).into()],
            metres_per_unit: metres,
        }
    }

    /// How many times farther away the face is in a depth image, unless that has a hole there.
    pub fn scale_by(
        &self,
        depth: &DepthImage,
        camera: &Camera,
        landmarks: &Landmarks,
    ) -> Result<Option<f64>> {
        let metres = self.metres_per_unit;
        let points: Vec<_> =
            MEAN_FACE.iter().map(|(index, _)| landmarks.0[*index] * metres).collect();
        let pixels = camera.project(&points)?;
        let ratio = |(pixel, point): (_, &Vector3<f64>)| Some(depth.at(pixel)? / point.z);
        let ratios: Vec<_> = pixels.iter().zip(&points).filter_map(ratio).collect();
        // The median, because some points fall on the background, on glasses or on a hand.
        Ok((4 * ratios.len() >= points.len()).then(|| median(ratios.into_iter())))
    }

    /// Between the eyes, where the gaze ray starts.
    pub fn origin(&self) -> Point3<f64> {
        nalgebra::center(&self.eyes[0], &self.eyes[1])
    }

    pub fn forward(&self) -> Vector3<f64> {
        self.camera_from_face * Vector3::x()
    }

    pub fn up(&self) -> Vector3<f64> {
        self.camera_from_face * Vector3::z()
    }

    /// Toward the person's left, which is the image's right for an upright face.
    pub fn left(&self) -> Vector3<f64> {
        self.camera_from_face * Vector3::y()
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn recovers_any_pose_of_the_mean_face() {
        let mut random = StdRng::seed_from_u64(2);
        for _ in 0..200 {
            let mut vector = || Vector3::from_fn(|_, _| random.random_range(-1.5..1.5));
            let truth = Isometry3::new(vector() + Vector3::z() * 2.0, vector());
            let mut points = vec![Vector3::z(); 468];
            for (index, mean) in MEAN_FACE.iter() {
                points[*index] =
                    (truth * Point3::from(*mean)).coords / truth.translation.vector.norm();
            }
            let error = truth.inverse() * HeadPose::fit(&Landmarks(points)).camera_from_face;
            assert!(error.translation.vector.norm() < 1e-6 && error.rotation.angle() < 1e-6);
        }
    }
}
