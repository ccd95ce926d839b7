//! The metric pose of a head, from its landmarks and the size of an average adult face.

use std::sync::LazyLock;

use anyhow::Result;
use nalgebra::{Isometry3, Matrix3, Point3, Rotation3, Similarity3, UnitQuaternion, Vector3};

use super::landmarks::{EYE_CORNERS, Landmarks};
use crate::camera::{Camera, DepthImage};
use crate::gaze::median;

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
        }
    }

    /// How many times farther away the face is in a depth image, unless that has a hole there.
    pub fn scale_by(
        &self,
        depth: &DepthImage,
        camera: &Camera,
        landmarks: &Landmarks,
    ) -> Result<Option<f64>> {
        let metres = self.eyes[0].z
            / ((landmarks.0[EYE_CORNERS[0]].z + landmarks.0[EYE_CORNERS[1]].z) / 2.0);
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

    /// Toward the person's left, which is the image's right for an upright face.
    pub fn left(&self) -> Vector3<f64> {
        self.camera_from_face * Vector3::y()
    }
}

/// The similarity that takes each pair's first point nearest to its second (Umeyama 1991).
pub fn fit_similarity(pairs: &[(Vector3<f64>, Vector3<f64>)]) -> Similarity3<f64> {
    let count = pairs.len() as f64;
    let from_mean = pairs.iter().map(|pair| pair.0).sum::<Vector3<f64>>() / count;
    let to_mean = pairs.iter().map(|pair| pair.1).sum::<Vector3<f64>>() / count;
    let covariance: Matrix3<f64> =
        pairs.iter().map(|(from, to)| (to - to_mean) * (from - from_mean).transpose()).sum();
    let spread: f64 = pairs.iter().map(|(from, _)| (from - from_mean).norm_squared()).sum();

    let svd = covariance.svd(true, true);
    let (u, v_t) = svd.u.zip(svd.v_t).expect("both factors were asked for");
    let no_mirror = Vector3::new(1.0, 1.0, (u * v_t).determinant().signum());
    let rotation = Rotation3::from_matrix_unchecked(u * Matrix3::from_diagonal(&no_mirror) * v_t);
    let scale = svd.singular_values.dot(&no_mirror) / spread;
    let translation = to_mean - rotation * from_mean * scale;
    Similarity3::from_parts(translation.into(), UnitQuaternion::from(rotation), scale)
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
