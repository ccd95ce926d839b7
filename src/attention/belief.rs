//! What one ray is probably aimed at: the robot, a target, or nothing known.

use nalgebra::{Isometry3, Point3};

use super::targets::{Shape, Target};
use crate::gaze::Ray;

/// Square degrees of empty view that draw as many looks as one known thing does.
const EMPTY_VIEW_PER_THING: f64 = 1000.0;
/// No ray is trusted to be sharper than this, in degrees.
const MIN_SIGMA_DEG: f64 = 0.5;

#[derive(Default)]
pub struct Belief<'a> {
    pub robot: f64,
    /// The targets that have any chance, likeliest first.
    pub objects: Vec<(&'a Target, f64)>,
}

impl<'a> Belief<'a> {
    pub fn new(
        origin: &Point3<f64>,
        ray: &Ray,
        robot_radius: f64,
        targets: impl Iterator<Item = &'a Target>,
    ) -> Self {
        let sigma = ray.sigma_deg.max(MIN_SIGMA_DEG);
        // Against a look at nothing known. A large thing draws more looks, but spreads them wider.
        let odds = |thing: &Target| {
            let miss = thing.miss_angle(origin, &ray.direction).to_degrees();
            let spread = sigma.hypot(thing.angular_radius(origin).to_degrees() / 2.0);
            EMPTY_VIEW_PER_THING / (std::f64::consts::TAU * sigma * spread)
                * (-0.5 * (miss / sigma).powi(2)).exp()
        };
        let robot = odds(&Target {
            name: String::new(),
            camera_from_target: Isometry3::identity(),
            shape: Shape::Sphere { radius: robot_radius },
        });
        let mut objects: Vec<_> =
            targets.map(|target| (target, odds(target))).filter(|(_, odds)| *odds > 1e-3).collect();
        let total = 1.0 + robot + objects.iter().map(|(_, odds)| odds).sum::<f64>();
        objects.iter_mut().for_each(|(_, odds)| *odds /= total);
        objects.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { robot: robot / total, objects }
    }

    pub fn any_object(&self) -> f64 {
        self.objects.iter().map(|(_, probability)| probability).sum()
    }
}
