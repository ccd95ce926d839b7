//! One person's error, learnt from a few looks at known points.
//!
//! Along each axis the error is a Gaussian process over the gaze and the head's pose. So one look
//! removes most of a constant offset, and sigma falls only near where looks have been seen.

use anyhow::{Context, Result, ensure};
use nalgebra::{DMatrix, DVector, Point3, Rotation3, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use super::FaceMeasurement;
use super::filter::rests;
use crate::geometry::{Angles, UncertainRay, View};
use crate::support::median;

pub const MAX_LOOKS: usize = 50;
/// A look is refused if it is this many standard deviations from what is expected.
const IMPLAUSIBLE: f64 = 3.5;
/// In degrees of gaze or of head pose, how far a look tells about its neighbours.
const NEIGHBOURHOOD: f64 = 18.0;
/// A look that other weights measured says less about these: its added error, in degrees.
const OTHER_WEIGHTS: f64 = 5.0;

/// The parts of the error along one axis, as standard deviations in degrees.
struct ErrorParts {
    constant: f64,
    /// For each degree of gaze along the same axis.
    gain: f64,
    by_gaze: f64,
    by_head: f64,
    /// What is new in every look.
    noise: f64,
}

/// Pitch, then yaw. Fitted on real faces.
const ERROR: [ErrorParts; 2] = [
    ErrorParts { constant: 3.4, gain: 0.15, by_gaze: 2.0, by_head: 2.6, noise: 2.2 },
    ErrorParts { constant: 0.8, gain: 0.06, by_gaze: 1.5, by_head: 2.6, noise: 1.4 },
];

/// Pitch and yaw in degrees, from the line between the eyes and the lens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Posture {
    gaze_deg: Vector2<f64>,
    head_deg: Vector2<f64>,
}

/// One look at a known point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CalibrationLook {
    #[serde(flatten)]
    posture: Posture,
    /// From the measured gaze to the true one.
    error_deg: Vector2<f64>,
    sigmas_deg: Vector2<f64>,
    /// The checksum of the weights that measured it.
    weights: u32,
}

impl CalibrationLook {
    /// From one face in successive frames, each with the point that it looks at.
    pub fn from_frames(frames: &[(FaceMeasurement, Point3<f64>)], weights: u32) -> Result<Self> {
        let one = |(face, point): &(FaceMeasurement, Point3<f64>)| {
            let ray = face.uncertain_ray()?;
            let (view, posture) = Posture::of(face, &ray);
            let error_deg = degrees(&view, &(point - ray.origin)) - posture.gaze_deg;
            Some(Self { posture, error_deg, sigmas_deg: ray.sigmas_deg, weights })
        };
        let looks: Vec<_> = frames.iter().filter_map(one).collect();
        ensure!(2 * looks.len() > frames.len(), "the eyes were closed or hidden");
        let errors = looks.iter().map(|look| look.error_deg.map(f64::to_radians).push(0.0));
        ensure!(rests(&errors.collect::<Vec<_>>(), 4.0), "the gaze did not rest");
        let middle = |part: fn(&Self) -> Vector2<f64>| {
            Vector2::from_fn(|axis, _| median(looks.iter().map(|look| part(look)[axis])))
        };
        let posture = Posture {
            gaze_deg: middle(|look| look.posture.gaze_deg),
            head_deg: middle(|look| look.posture.head_deg),
        };
        let (error_deg, sigmas_deg) =
            (middle(|look| look.error_deg), middle(|look| look.sigmas_deg));
        Ok(Self { posture, error_deg, sigmas_deg, weights })
    }

    /// How far the measured gaze was from the point, in degrees.
    pub fn miss_deg(&self) -> f64 {
        self.error_deg.norm()
    }
}

#[derive(Clone, Default)]
pub struct Calibration {
    looks: Vec<CalibrationLook>,
    /// For each axis, the inverse of the covariance of the looks' errors.
    precisions: [DMatrix<f64>; 2],
}

impl Calibration {
    /// `weights` is the checksum of the weights that it will correct.
    pub fn new(looks: Vec<CalibrationLook>, weights: u32) -> Result<Self> {
        let count = looks.len();
        ensure!(count <= MAX_LOOKS, "{count} looks are more than the limit of {MAX_LOOKS}");
        let angles = looks.iter().flat_map(|look| {
            [look.posture.gaze_deg, look.posture.head_deg, look.error_deg, look.sigmas_deg]
        });
        ensure!(
            angles.into_iter().all(|pair| pair.norm() < 1000.0),
            "an angle in a look is not a number, or out of range"
        );
        let precision = |axis: usize| {
            let noise = |look: &CalibrationLook| {
                look.posture.noise(axis, look.sigmas_deg[axis])
                    + if look.weights == weights { 0.0 } else { OTHER_WEIGHTS.powi(2) }
            };
            let covariance = DMatrix::from_fn(count, count, |a, b| {
                looks[a].posture.covariance(&looks[b].posture, axis)
                    + if a == b { noise(&looks[a]) } else { 0.0 }
            });
            Ok::<_, anyhow::Error>(
                covariance.cholesky().context("its looks cannot be combined")?.inverse(),
            )
        };
        Ok(Self { precisions: [precision(0)?, precision(1)?], looks })
    }

    pub fn looks(&self) -> &[CalibrationLook] {
        &self.looks
    }

    /// With one more look, unless that is too far off to have been at its point.
    pub fn with(&self, look: CalibrationLook) -> Result<Self> {
        let (offset, sigmas) = self.predict(&look.posture, &look.sigmas_deg);
        let miss = look.error_deg - offset;
        ensure!(
            miss.component_div(&sigmas).norm() <= IMPLAUSIBLE,
            "the gaze was {:.0}° from the target, too far to have been on it{}",
            miss.norm(),
            if self.looks.is_empty() { "" } else { ", unless an earlier look was wrong" }
        );
        Self::new([self.looks.as_slice(), &[look]].concat(), look.weights)
    }

    /// The face's measured ray, without the error that the looks explain.
    pub fn correct(&self, face: &FaceMeasurement) -> Option<UncertainRay> {
        let ray = face.uncertain_ray()?;
        if self.looks.is_empty() {
            return Some(ray);
        }
        let (view, posture) = Posture::of(face, &ray);
        let (offset, sigmas_deg) = self.predict(&posture, &ray.sigmas_deg);
        let [pitch, yaw] = (posture.gaze_deg + offset).map(f64::to_radians).into();
        Some(UncertainRay {
            direction: view * Angles { pitch, yaw }.direction(),
            sigmas_deg,
            ..ray
        })
    }

    /// The expected error at a posture, and what is left of its sigmas.
    fn predict(&self, posture: &Posture, sigmas: &Vector2<f64>) -> (Vector2<f64>, Vector2<f64>) {
        let [pitch, yaw] = [0, 1].map(|axis| {
            let column = |value: &dyn Fn(&CalibrationLook) -> f64| {
                DVector::from_iterator(self.looks.len(), self.looks.iter().map(value))
            };
            let likeness = column(&|look| posture.covariance(&look.posture, axis));
            let shares = &self.precisions[axis] * &likeness;
            let left = posture.covariance(posture, axis) - shares.dot(&likeness)
                + posture.noise(axis, sigmas[axis]);
            (shares.dot(&column(&|look| look.error_deg[axis])), left.sqrt().min(sigmas[axis]))
        });
        (Vector2::new(pitch.0, yaw.0), Vector2::new(pitch.1, yaw.1))
    }
}

impl Posture {
    /// With the rotation from the frame of its angles to the camera's.
    fn of(face: &FaceMeasurement, ray: &UncertainRay) -> (Rotation3<f64>, Self) {
        let view = View::rotation_toward(&ray.origin.coords, &ray.sideways);
        let head_deg = face.head.map(|head| degrees(&view, &(head * Vector3::x())));
        (
            view,
            Self {
                gaze_deg: degrees(&view, &ray.direction),
                head_deg: head_deg.unwrap_or_default(),
            },
        )
    }

    /// Of one person's errors at two postures.
    fn covariance(&self, other: &Self, axis: usize) -> f64 {
        let parts = &ERROR[axis];
        let near = |gap: Vector2<f64>| (-0.5 * (gap / NEIGHBOURHOOD).norm_squared()).exp();
        parts.constant.powi(2)
            + parts.gain.powi(2) * self.gaze_deg[axis] * other.gaze_deg[axis]
            + parts.by_gaze.powi(2) * near(self.gaze_deg - other.gaze_deg)
            + parts.by_head.powi(2) * near(self.head_deg - other.head_deg)
    }

    /// The variance that no look can explain. A poor picture's larger sigma is all of that kind.
    fn noise(&self, axis: usize, sigma: f64) -> f64 {
        (sigma.powi(2) - self.covariance(self, axis)).max(ERROR[axis].noise.powi(2))
    }
}

fn degrees(camera_from_view: &Rotation3<f64>, direction: &Vector3<f64>) -> Vector2<f64> {
    let Angles { pitch, yaw } = Angles::of(&camera_from_view.inverse_transform_vector(direction));
    Vector2::new(pitch.to_degrees(), yaw.to_degrees())
}
