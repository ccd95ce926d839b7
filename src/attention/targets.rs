//! The objects that can be picked, and how far a ray passes from each.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Isometry3, Point3, Vector3};
use serde::Deserialize;

use crate::yaml;

pub const MAX_TARGETS: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Sphere { radius: f64 },
    Box { size: Vector3<f64> },
}

impl Shape {
    /// From the two fields of a file or a message, of which one is left zero.
    pub fn new(radius: f64, size: Vector3<f64>) -> Result<Self> {
        let sound = size.iter().chain([&radius]).all(|length| length.is_finite() && *length >= 0.0);
        ensure!(sound, "its radius or size is negative or not a number");
        Ok(match (radius > 0.0, size.max() > 0.0) {
            (true, true) => bail!("it has both a radius and a size"),
            (false, true) => Self::Box { size },
            (_, false) => Self::Sphere { radius },
        })
    }

    /// The radius of the sphere that holds it.
    pub fn reach(&self) -> f64 {
        match self {
            Self::Sphere { radius } => *radius,
            Self::Box { size } => size.norm() / 2.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    pub camera_from_target: Isometry3<f64>,
    pub shape: Shape,
}

impl Target {
    pub fn centre(&self) -> Point3<f64> {
        self.camera_from_target.translation.vector.into()
    }

    /// Half the angle that it covers as seen from `origin`, or for a box its enclosing sphere does.
    pub fn angular_radius(&self, origin: &Point3<f64>) -> f64 {
        (self.shape.reach() / (self.centre() - origin).norm()).min(1.0).asin()
    }

    /// The angle by which a ray misses it; zero for a hit. `direction` is a unit vector.
    pub fn miss_angle(&self, origin: &Point3<f64>, direction: &Vector3<f64>) -> f64 {
        let Shape::Box { size } = &self.shape else {
            return (direction.angle(&(self.centre() - origin)) - self.angular_radius(origin))
                .max(0.0);
        };
        let origin = self.camera_from_target.inverse_transform_point(origin).coords;
        let direction = self.camera_from_target.inverse_transform_vector(direction);
        let half = size / 2.0;
        let nearest = |along: f64| (origin + direction * along).sup(&-half).inf(&half);
        // The distance to a box is convex along a ray, so its slope changes sign once.
        let (mut near, mut far) = (0.0, origin.norm() + half.norm());
        for _ in 0..24 {
            let middle = (near + far) / 2.0;
            let approaching = (nearest(middle) - origin).dot(&direction) > middle + 1e-9;
            *(if approaching { &mut near } else { &mut far }) = middle;
        }
        direction.angle(&(nearest(far) - origin))
    }
}

/// A checked set: finite poses and unique names.
#[derive(Clone, Debug, Default)]
pub struct Targets(Vec<Target>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    targets: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    position: [f64; 3],
    #[serde(default)]
    radius: f64,
    #[serde(default)]
    size: [f64; 3],
}

impl Targets {
    pub fn new(targets: impl ExactSizeIterator<Item = Result<Target>>) -> Result<Self> {
        ensure!(
            targets.len() <= MAX_TARGETS,
            "{} targets are more than the limit of {MAX_TARGETS}",
            targets.len()
        );
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let mut names = HashSet::new();
        for Target { name, camera_from_target, .. } in &targets {
            ensure!(!name.is_empty(), "a target has no name");
            ensure!(!name.contains('\0'), "the name {name:?} holds a null character");
            ensure!(names.insert(name), "two targets are named {name:?}");
            let finite = camera_from_target.to_matrix().iter().all(|value| value.is_finite());
            ensure!(finite, "the pose of target {name:?} is not a number");
        }
        Ok(Self(targets))
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        yaml::read(path, |file: File| {
            Self::new(file.targets.into_iter().map(|Entry { name, position, radius, size }| {
                let shape =
                    Shape::new(radius, size.into()).with_context(|| format!("target {name:?}"))?;
                Ok(Target { name, camera_from_target: position.into(), shape })
            }))
        })
    }

    /// From the `targets_file` parameter, which is empty for none.
    pub fn from_parameter(path: &str) -> Result<Self> {
        if path.is_empty() { Ok(Self::default()) } else { Self::from_file(path.as_ref()) }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Target> {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_ray_at_any_point_of_a_box_hits_it_and_the_opposite_ray_does_not() {
        let mut random = StdRng::seed_from_u64(4);
        let mut vector =
            |low: f64, high: f64| Vector3::from_fn(|_, _| random.random_range(low..high));
        for _ in 0..1000 {
            let (pose, size) =
                (Isometry3::new(vector(0.5, 1.0), vector(-2.0, 2.0)), vector(0.0, 0.4));
            let inside = pose * Point3::from(size.component_mul(&vector(-0.5, 0.5)));
            let target = Target {
                name: "tray".into(),
                camera_from_target: pose,
                shape: Shape::Box { size },
            };
            let direction = inside.coords.normalize();
            assert!(target.miss_angle(&Point3::origin(), &direction) < 1e-4);
            assert!(target.miss_angle(&Point3::origin(), &-direction) > 2.0);
        }
    }

    #[test]
    fn a_miss_is_measured_from_the_edge() {
        let aside = Vector3::new(0.3f64.sin(), 0.0, 0.3f64.cos());
        let miss = |shape| {
            Target { name: "cup".into(), camera_from_target: [0.0, 0.0, 1.0].into(), shape }
                .miss_angle(&Point3::origin(), &aside)
        };
        assert!((miss(Shape::Sphere { radius: 0.1f64.sin() }) - 0.2).abs() < 1e-9);
        assert!(
            (miss(Shape::Box { size: Vector3::new(2.0 * 0.1f64.tan(), 0.1, 0.0) }) - 0.2).abs()
                < 1e-6
        );
    }
}
