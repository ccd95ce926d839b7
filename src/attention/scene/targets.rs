//! The objects that can be picked, and the surfaces that they stand on.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use nalgebra::{Isometry3, Point3};
use serde::Deserialize;

use crate::geometry::Shape;
use crate::support::yaml;

pub const MAX_TARGETS: usize = 10_000;

/// A surface hides only what is farther behind it than this, in metres. What lies on it is often
/// placed a little inside.
const SURFACE_MARGIN: f64 = 0.05;

/// An object, a surface, or a part of the robot.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    /// Attention takes it to be in the camera's frame.
    pub pose: Isometry3<f64>,
    pub shape: Shape,
    /// A table or a screen: it gets gaze points, and is never picked.
    pub is_surface: bool,
}

impl Target {
    pub fn centre(&self) -> Point3<f64> {
        self.pose.translation.vector.into()
    }

    /// Half the angle, in degrees, that the sphere around it covers as seen from `eyes`.
    pub fn angular_radius_deg(&self, eyes: &Point3<f64>) -> f64 {
        (self.shape.reach() / (self.centre() - eyes).norm()).min(1.0).asin().to_degrees()
    }

    pub fn contains(&self, point: &Point3<f64>) -> bool {
        self.shape.contains(&self.pose.inverse_transform_point(point))
    }

    pub fn hides(&self, point: &Point3<f64>, eyes: &Point3<f64>) -> bool {
        let margin = if self.is_surface { SURFACE_MARGIN } else { 0.0 };
        let point = &(point + (eyes - point).cap_magnitude(margin));
        let [from, to] = [eyes, point].map(|end| self.pose.inverse_transform_point(end));
        self.shape.crosses(&from, &to)
    }
}

/// A checked set: finite poses and unique names.
#[derive(Clone, Debug, Default)]
pub struct Targets(Arc<[Target]>);

impl Targets {
    pub fn check_count(count: usize) -> Result<()> {
        ensure!(count <= MAX_TARGETS, "{count} targets are more than the limit of {MAX_TARGETS}");
        Ok(())
    }

    pub fn new(targets: Vec<Target>) -> Result<Self> {
        Self::check_count(targets.len())?;
        let mut names = HashSet::new();
        for Target { name, pose, shape, is_surface } in &targets {
            ensure!(!name.is_empty(), "a target has no name");
            ensure!(!name.contains('\0'), "the name {name:?} holds a null character");
            ensure!(names.insert(name), "two targets are named {name:?}");
            ensure!(
                !is_surface || matches!(shape, Shape::Box { .. }),
                "the surface {name:?} needs a size"
            );
            let finite = pose.to_matrix().iter().all(|value| value.is_finite());
            ensure!(finite, "the pose of target {name:?} is not a number");
        }
        Ok(Self(targets.into()))
    }

    /// Those that can be picked.
    pub fn objects(&self) -> impl Iterator<Item = &Target> {
        self.iter().filter(|target| !target.is_surface)
    }

    pub fn surfaces(&self) -> impl Iterator<Item = &Target> {
        self.iter().filter(|target| target.is_surface)
    }

    pub fn named(&self, name: &str) -> Result<&Target> {
        let found = self.iter().find(|target| target.name == name);
        found.with_context(|| format!("there is no target {name:?}"))
    }

    /// The same targets in another frame, given `new_from_old` for each index.
    pub fn moved(&self, new_from_old: impl Fn(usize) -> Isometry3<f64>) -> Self {
        let moved = |(index, target): (usize, &Target)| Target {
            pose: new_from_old(index) * target.pose,
            ..target.clone()
        };
        Self(self.iter().enumerate().map(moved).collect())
    }
}

impl std::ops::Deref for Targets {
    type Target = [Target];

    fn deref(&self) -> &[Target] {
        &self.0
    }
}

/// What a targets file holds.
#[derive(Clone, Default)]
pub struct TargetFile {
    /// The tf frame of the positions; empty for the camera's.
    pub frame: String,
    pub targets: Targets,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    frame: String,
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
    #[serde(default)]
    surface: bool,
}

impl TargetFile {
    /// An empty path stands for no targets.
    pub fn read(path: &Path) -> Result<Self> {
        if path.as_os_str().is_empty() {
            return Ok(Self::default());
        }
        yaml::read(path, |File { frame, targets }| {
            let target = |Entry { name, position, radius, size, surface }| {
                let shape =
                    Shape::new(radius, size.into()).with_context(|| format!("target {name:?}"))?;
                Ok(Target { name, pose: position.into(), shape, is_surface: surface })
            };
            Ok(Self {
                frame,
                targets: Targets::new(targets.into_iter().map(target).collect::<Result<_>>()?)?,
            })
        })
    }
}
