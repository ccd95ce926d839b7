//! Puts the targets and the robot's body where they are for each image. The targets are those of
//! `targets_file`, until a message replaces them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use nalgebra::Isometry3;
use prap_gaze::attention::{Shape, Surroundings, Target, TargetFile, Targets};
use prap_gaze::settings::Settings;
use r2r::prap_gaze::msg;
use r2r::std_msgs::msg::Header;

use crate::tf::ImageFrames;
use crate::{geometry, log, stamp};

/// Targets with their poses in their own frames.
#[derive(Clone, Default)]
struct Set {
    targets: Targets,
    anchors: Vec<Anchor>,
    /// On the node's clock.
    expires: f64,
}

#[derive(Clone)]
struct Anchor {
    header: Header,
    /// Where its frame was in the fixed one: at its stamp, or without a stamp when last seen.
    fixed_from_own: Option<Isometry3<f64>>,
}

pub struct Scenery {
    current: Set,
    /// A new set waits until tf can place it.
    pending: Option<Set>,
}

impl Scenery {
    pub fn new(TargetFile { frame, targets }: &TargetFile) -> Self {
        let anchor = Anchor {
            header: Header { frame_id: frame.clone(), ..Default::default() },
            fixed_from_own: None,
        };
        let anchors = vec![anchor; targets.len()];
        Self {
            current: Set { targets: targets.clone(), anchors, expires: f64::INFINITY },
            pending: None,
        }
    }

    pub fn receive(&mut self, clock: f64, message: &msg::TargetArray) -> Result<()> {
        let convert = |target: &msg::Target| {
            let (name, pose) = (&target.name, &target.pose.pose);
            let shape = Shape::new(target.radius, geometry::vector(&target.size));
            Ok(Target {
                name: name.clone(),
                pose: geometry::isometry(geometry::point(&pose.position).coords, &pose.orientation),
                shape: shape.with_context(|| format!("target {name:?}"))?,
            })
        };
        let anchor = |target: &msg::Target| Anchor {
            header: target.pose.header.clone(),
            fixed_from_own: None,
        };
        self.pending = Some(Set {
            targets: Targets::new(message.targets.iter().map(convert))?,
            anchors: message.targets.iter().map(anchor).collect(),
            expires: stamp::deadline(clock, &message.lifetime),
        });
        Ok(())
    }

    pub fn for_image(
        &mut self,
        frames: &ImageFrames,
        clock: f64,
        settings: &Settings,
    ) -> Surroundings {
        let mut around = Surroundings::default();
        match frames.camera_from_fixed() {
            Ok(pose) => around.fixed_from_camera = pose.rotation.inverse(),
            Err(error) => log::problem(format!("the camera has no place in fixed_frame: {error}")),
        }
        around.place_robot(settings, |frame| {
            let missing = |error| log::problem(format!("a part of the robot is left out: {error}"));
            frames.camera_from(frame).map_err(missing).ok()
        });
        let mut placed = None;
        if let Some(mut set) = self.pending.take() {
            match set.in_camera(frames) {
                Ok(targets) => (self.current, placed) = (set, Some(targets)),
                Err(error) => {
                    log::problem(format!(
                        "new targets wait for tf, and the earlier ones stay: {error}"
                    ));
                    self.pending = Some(set);
                }
            }
        }
        if clock <= self.current.expires {
            // All or none: without its neighbour, an object would be picked too readily.
            match placed.map_or_else(|| self.current.in_camera(frames), Ok) {
                Ok(targets) => around.targets = targets,
                Err(error) => log::problem(format!("nothing can be picked for now: {error}")),
            }
        }
        around
    }
}

pub fn refuse(cause: &anyhow::Error) {
    log::problem(format!("new targets are refused, and the earlier ones stay: {cause:#}"));
}

impl Set {
    fn in_camera(&mut self, frames: &ImageFrames) -> Result<Targets> {
        let mut targets = self.targets.clone();
        let camera_from_fixed = frames.camera_from_fixed().ok();
        let mut followed = HashMap::new();
        for (pose, Anchor { header, fixed_from_own }) in targets.poses_mut().zip(&mut self.anchors)
        {
            let frame = header.frame_id.as_str();
            let follows = stamp::of(&header.stamp).is_none();
            let now = follows
                .then(|| *followed.entry(frame).or_insert_with(|| frames.camera_from(frame).ok()));
            let camera_from_own = match (now.flatten(), *fixed_from_own, camera_from_fixed) {
                (Some(now), _, fixed) => {
                    *fixed_from_own = fixed.map(|fixed| fixed.inv_mul(&now));
                    now
                }
                (None, Some(known), Some(fixed)) => fixed * known,
                // These fail with the cause, unless a stamped pose is being placed for the first time.
                _ if follows => frames.camera_from(frame)?,
                (_, known, _) => {
                    let known = known.map_or_else(|| frames.fixed_from(header), Ok)?;
                    frames.camera_from_fixed()? * *fixed_from_own.insert(known)
                }
            };
            *pose = camera_from_own * *pose;
        }
        Ok(targets)
    }
}
