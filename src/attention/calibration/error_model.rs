//! One person's error as a Gaussian process over the gaze and the head's pose, along each axis.
//!
//! It is the sum of a constant offset, a gain and parts that vary smoothly. So one look removes most
//! of the offset everywhere, and sigma falls most near the looks that were given.

use anyhow::{Context, Result};
use nalgebra::{DMatrix, DVector, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use super::CalibrationLook;
use crate::attention::GazeSample;

/// The distance, in degrees of gaze or of head pose, over which errors stay alike.
const LENGTH_SCALE: f64 = 18.0;
/// The error, in degrees, that is added to a look which other weights have measured.
const OTHER_WEIGHTS: f64 = 5.0;
/// The offset is taken to make up at most this share of a ray's sigma.
const MAX_OFFSET_SHARE: f64 = 0.8;

/// The parts of the error along one axis, as standard deviations in degrees.
struct ErrorParts {
    offset: f64,
    /// For each degree of gaze along the same axis.
    gain: f64,
    by_gaze: f64,
    by_head: f64,
    /// What is new in every look.
    noise: f64,
}

/// Pitch, then yaw. Fitted on real faces.
const ERROR: [ErrorParts; 2] = [
    ErrorParts { offset: 4.0, gain: 0.15, by_gaze: 2.0, by_head: 2.6, noise: 2.2 },
    ErrorParts { offset: 1.3, gain: 0.06, by_gaze: 1.5, by_head: 2.6, noise: 1.4 },
];

/// Where the eyes and the head point: pitch and yaw from the line between the eyes and the lens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posture {
    pub gaze_deg: Vector2<f64>,
    pub head_deg: Vector2<f64>,
}

impl Posture {
    pub fn of(sample: &GazeSample) -> Self {
        let head_deg = sample.head.map(|head| sample.angles_deg(&(head * Vector3::x())));
        Self {
            gaze_deg: sample.angles_deg(&sample.ray.direction),
            head_deg: head_deg.unwrap_or_default(),
        }
    }

    /// Of one person's errors at two postures.
    fn covariance(&self, other: &Self, axis: usize) -> f64 {
        let parts = &ERROR[axis];
        let near = |gap: Vector2<f64>| (-0.5 * (gap / LENGTH_SCALE).norm_squared()).exp();
        parts.offset.powi(2)
            + parts.gain.powi(2) * self.gaze_deg[axis] * other.gaze_deg[axis]
            + parts.by_gaze.powi(2) * near(self.gaze_deg - other.gaze_deg)
            + parts.by_head.powi(2) * near(self.head_deg - other.head_deg)
    }

    /// The variance that no look can explain. A poor picture's larger sigma is all of that kind.
    fn noise(&self, axis: usize, sigma: f64) -> f64 {
        (sigma.powi(2) - self.covariance(self, axis)).max(ERROR[axis].noise.powi(2))
    }
}

/// The error at one posture, given the calibration looks. Pitch and yaw, in degrees.
pub struct ExpectedError {
    pub mean: Vector2<f64>,
    pub sigmas: Vector2<f64>,
    /// The part of `sigmas` that comes from what is still unknown of the person's offset.
    pub offset_sigmas: Vector2<f64>,
}

impl ExpectedError {
    /// The variances that would be left if the offset were known.
    pub fn other_variances(&self) -> Vector2<f64> {
        self.sigmas.zip_map(&self.offset_sigmas, |all, offset| all * all - offset * offset)
    }
}

#[derive(Clone, Default)]
pub struct ErrorModel {
    pub looks: Vec<CalibrationLook>,
    /// For each axis, the inverse of the covariance of the looks' errors.
    precisions: [DMatrix<f64>; 2],
}

impl ErrorModel {
    /// `weights` is the checksum of the weights whose rays it will correct.
    pub fn new(looks: Vec<CalibrationLook>, weights: u32) -> Result<Self> {
        let precision = |axis: usize| {
            let noise = |look: &CalibrationLook| {
                look.posture.noise(axis, look.sigmas_deg[axis])
                    + if look.weights == weights { 0.0 } else { OTHER_WEIGHTS.powi(2) }
            };
            let covariance = DMatrix::from_fn(looks.len(), looks.len(), |a, b| {
                looks[a].posture.covariance(&looks[b].posture, axis)
                    + if a == b { noise(&looks[a]) } else { 0.0 }
            });
            anyhow::Ok(covariance.cholesky().context("its looks cannot be combined")?.inverse())
        };
        Ok(Self { precisions: [precision(0)?, precision(1)?], looks })
    }

    /// `sigmas` are those of the measured ray.
    pub fn predict(&self, posture: &Posture, sigmas: &Vector2<f64>) -> ExpectedError {
        let along_axes = [0, 1].map(|axis| {
            let column = |value: &dyn Fn(&CalibrationLook) -> f64| {
                DVector::from_iterator(self.looks.len(), self.looks.iter().map(value))
            };
            let (precision, offset) = (&self.precisions[axis], ERROR[axis].offset);
            let covariances = column(&|look| posture.covariance(&look.posture, axis));
            let shares = precision * &covariances;
            let variance = posture.covariance(posture, axis) - shares.dot(&covariances)
                + posture.noise(axis, sigmas[axis]);
            let sigma = variance.sqrt().min(sigmas[axis]);
            // This error's posterior covariance with the offset, over the offset's posterior sigma.
            let offset_sigma =
                offset * (1.0 - shares.sum()) / (1.0 - offset.powi(2) * precision.sum()).sqrt();
            let mean = shares.dot(&column(&|look| look.error_deg[axis]));
            [mean, sigma, offset_sigma.clamp(0.0, MAX_OFFSET_SHARE * sigma)]
        });
        let [mean, sigmas, offset_sigmas] =
            [0, 1, 2].map(|part| Vector2::from(along_axes.map(|parts| parts[part])));
        ExpectedError { mean, sigmas, offset_sigmas }
    }
}
