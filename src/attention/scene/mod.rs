//! What there is to look at in one frame, in the camera's optical frame.

mod detections;
mod placement;
mod surfaces;
mod targets;

use anyhow::{Context, Result};
use nalgebra::{Isometry3, Point3};

pub use detections::{Detection, DetectionTracker};
pub use placement::{TargetPlacement, TargetSet};
pub use surfaces::GazePoint;
pub use targets::{MAX_TARGETS, Target, TargetFile, Targets};

use crate::geometry::Shape;
use crate::settings::Settings;

#[derive(Default)]
pub struct Scene {
    pub targets: Targets,
    /// The camera, and the other parts of the robot's body.
    pub robot: Vec<Target>,
    /// The heads of the people in view, named by their ids.
    pub faces: Vec<Target>,
    /// Where the camera is in a frame that stands still.
    pub fixed_from_camera: Isometry3<f64>,
}

impl Scene {
    /// For a camera that stands still and knows no other frame.
    pub fn without_tf(targets: Targets, settings: &Settings) -> Self {
        let mut scene = Self { targets, ..Default::default() };
        scene.place_robot(settings, |frame| frame.is_empty().then(Isometry3::identity));
        scene
    }

    /// The middle of a target or of a part of the robot. The lens is "lens" or has no name.
    pub fn point_named(&self, name: &str) -> Result<Point3<f64>> {
        let named = self.targets.iter().chain(&self.robot).find(|thing| thing.name == name);
        let lens = ["", "lens"].contains(&name).then(Point3::origin);
        named
            .map(Target::centre)
            .or(lens)
            .with_context(|| format!("there is no target or part of the robot {name:?}"))
    }

    /// Leaves out the parts for whose frame `camera_from` has no pose.
    pub fn place_robot(
        &mut self,
        settings: &Settings,
        mut camera_from: impl FnMut(&str) -> Option<Isometry3<f64>>,
    ) {
        let shape = Shape::Sphere { radius: settings.robot_radius };
        self.robot = vec![Target {
            name: "camera".into(),
            pose: Isometry3::identity(),
            shape,
            is_surface: false,
        }];
        self.robot.extend(settings.robot_parts.iter().filter_map(|(name, part)| {
            let pose = camera_from(&part.frame)? * Isometry3::from(part.position);
            Some(Target { name: name.clone(), pose, shape: part.shape().ok()?, is_surface: false })
        }));
    }
}
