//! Where a gaze ray meets a table or a screen.

use nalgebra::{Matrix3, Point3, Vector3};

use super::Scene;
use crate::geometry::{RADIUS_90, UncertainRay};

#[derive(Clone, Debug, PartialEq)]
pub struct GazePoint {
    pub surface: String,
    pub position: Point3<f64>,
    /// How far one sigma along each of the ray's two axes moves the point on the surface.
    deviations: [Vector3<f64>; 2],
}

impl GazePoint {
    /// In square metres. It lies flat in the surface.
    pub fn covariance(&self) -> Matrix3<f64> {
        self.deviations.iter().map(|deviation| deviation * deviation.transpose()).sum()
    }

    /// The closed outline of the ellipse that holds the true point nine times in ten.
    pub fn ellipse(&self) -> impl Iterator<Item = Point3<f64>> {
        const SIDES: u32 = 32;
        (0..=SIDES).map(|side| {
            let (sin, cos) = (std::f64::consts::TAU * f64::from(side) / f64::from(SIDES)).sin_cos();
            self.position + RADIUS_90 * (self.deviations[0] * sin + self.deviations[1] * cos)
        })
    }
}

impl Scene {
    /// On the nearest surface that the ray meets.
    pub fn gaze_point(&self, ray: &UncertainRay) -> Option<GazePoint> {
        let hits = self.targets.surfaces().filter_map(|surface| {
            let origin = surface.pose.inverse_transform_point(&ray.origin);
            let direction = surface.pose.inverse_transform_vector(&ray.direction);
            let (distance, normal) = surface.shape.box_entry(&origin, &direction)?;
            Some((surface, distance, surface.pose * normal))
        });
        let (surface, distance, normal) = hits.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let deviation = |axis: usize| {
            let across = ray.axes()[axis] * distance * ray.sigmas_deg[axis].to_radians();
            // Slide along the ray, back into the surface.
            across - ray.direction * across.dot(&normal) / ray.direction.dot(&normal)
        };
        let position = ray.origin + ray.direction * distance;
        Some(GazePoint {
            surface: surface.name.clone(),
            position,
            deviations: [0, 1].map(deviation),
        })
    }
}
