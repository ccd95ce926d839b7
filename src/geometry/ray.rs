//! Gaze rays and their errors.

use nalgebra::{Point3, Vector2, Vector3};
use serde::{Deserialize, Serialize};

/// The radius, in sigmas, that holds 90% of a 2D Gaussian: the root of −2 ln 0.1.
pub const RADIUS_90: f64 = 2.146;
/// The vertical and the horizontal error, as multiples of `sigma_deg`, measured on real faces. The
/// vertical one is larger because the lids hide the top and bottom of the iris.
const AXIS_SHARES: Vector2<f64> = Vector2::new(1.18, 0.8);
/// No ray is trusted to be sharper than this, in degrees.
const MIN_SIGMA_DEG: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ray {
    /// A unit vector in the camera's frame.
    pub direction: Vector3<f64>,
    /// The standard deviation of the direction's error along each axis.
    pub sigma_deg: f64,
}

/// A ray with its origin, and with an error that differs between its two axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UncertainRay {
    pub origin: Point3<f64>,
    /// A unit vector.
    pub direction: Vector3<f64>,
    /// Along the line through both eyes.
    pub sideways: Vector3<f64>,
    /// Up and down, then sideways.
    pub sigmas_deg: Vector2<f64>,
}

impl UncertainRay {
    pub fn of_eyes(origin: Point3<f64>, ray: &Ray, sideways: Vector3<f64>) -> Self {
        let sigmas_deg = AXIS_SHARES * ray.sigma_deg.max(MIN_SIGMA_DEG);
        Self { origin, direction: ray.direction, sideways, sigmas_deg }
    }

    /// With the same error in every direction, as a pointing arm has.
    pub fn round(origin: Point3<f64>, ray: &Ray) -> Self {
        let sigmas_deg = Vector2::repeat(ray.sigma_deg.max(MIN_SIGMA_DEG));
        Self { origin, direction: ray.direction, sideways: Vector3::x(), sigmas_deg }
    }

    /// Unit vectors across the direction, in the order of the sigmas.
    pub fn axes(&self) -> [Vector3<f64>; 2] {
        let across = |axis: &Vector3<f64>| self.direction.cross(axis).try_normalize(1e-6);
        let up = across(&self.sideways).or_else(|| across(&self.sideways.zxy()));
        let up = up.unwrap_or_else(Vector3::y);
        [up, up.cross(&self.direction)]
    }

    pub fn sigma_deg(&self) -> f64 {
        self.sigmas_deg.norm() / AXIS_SHARES.norm()
    }
}
