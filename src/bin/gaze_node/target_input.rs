//! The current targets: those of `targets_file`, until a message on `gaze/targets` replaces them.

use anyhow::{Context, Result, ensure};
use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};
use prap_gaze::attention::{Shape, Target, Targets};
use r2r::geometry_msgs::msg::Pose;
use r2r::prap_gaze::msg;

use crate::log::Warnings;
use crate::stamp;

pub struct TargetInput {
    current: Targets,
    /// On the node's clock.
    expires: f64,
    /// A message waits for an image, which tells the camera's frame.
    pending: Option<(f64, msg::TargetArray)>,
}

impl TargetInput {
    pub fn new(fixed: Targets) -> Self {
        Self { current: fixed, expires: f64::INFINITY, pending: None }
    }

    pub fn receive(&mut self, clock: f64, message: msg::TargetArray) {
        self.pending = Some((clock, message));
    }

    pub fn for_image(
        &mut self,
        camera_frame: &str,
        clock: f64,
        warnings: &mut Warnings,
    ) -> &Targets {
        if let Some((arrived, msg::TargetArray { targets, lifetime })) = self.pending.take() {
            let converted = targets.iter().map(|target| {
                convert(target, camera_frame).with_context(|| format!("target {:?}", target.name))
            });
            match Targets::new(converted) {
                Ok(targets) => {
                    let seconds = stamp::seconds(lifetime.sec, lifetime.nanosec);
                    self.expires = if seconds > 0.0 { arrived + seconds } else { f64::INFINITY };
                    self.current = targets;
                }
                Err(error) => warnings.once(format!(
                    "gaze/targets is refused, and the earlier targets stay: {error:#}"
                )),
            }
        }
        if clock > self.expires {
            self.current = Targets::default();
        }
        &self.current
    }
}

fn convert(target: &msg::Target, camera_frame: &str) -> Result<Target> {
    let frame = &target.pose.header.frame_id;
    ensure!(
        frame.is_empty() || frame == camera_frame,
        "its frame is {frame:?}, but targets must be in the camera's frame, {camera_frame:?}"
    );
    let Pose { position: p, orientation: q } = &target.pose.pose;
    let turn = Quaternion::new(q.w, q.x, q.y, q.z);
    // Many publishers leave the orientation all zero.
    let turn = if turn.norm() == 0.0 {
        UnitQuaternion::identity()
    } else {
        UnitQuaternion::new_normalize(turn)
    };
    Ok(Target {
        name: target.name.clone(),
        camera_from_target: Isometry3::from_parts([p.x, p.y, p.z].into(), turn),
        shape: Shape::new(
            target.radius,
            Vector3::new(target.size.x, target.size.y, target.size.z),
        )?,
    })
}
