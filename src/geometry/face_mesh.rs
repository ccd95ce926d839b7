//! MediaPipe's face mesh, and fitting one set of points to another.

use nalgebra::{Matrix3, Rotation3, Similarity3, UnitQuaternion, Vector3};

/// The outer and inner corner of the person's right eye, then the inner and outer of the left.
pub const EYE_CORNERS: [usize; 4] = [33, 133, 362, 263];

/// A face's 468 points in the camera's frame, scaled so that their middle is about 1 away.
#[derive(Clone, Debug, PartialEq)]
pub struct Landmarks(pub Vec<Vector3<f64>>);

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
