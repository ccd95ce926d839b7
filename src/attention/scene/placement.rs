//! Keeps targets in their places while the camera moves, and puts them in each image's frame.

use std::collections::HashMap;

use anyhow::Result;
use nalgebra::Isometry3;

use super::{Scene, Target, TargetFile, Targets};
use crate::geometry::{CameraFrames, Header};
use crate::settings::Settings;

/// For this many seconds after its stamp a target is placed anew with each image, because the
/// transforms of that moment may still be on their way.
const TF_DELAY: f64 = 5.0;

/// Targets as they were given, each with its pose in a frame of its own.
#[derive(Clone)]
pub struct TargetSet {
    targets: Targets,
    /// Targets with the same header share an anchor, so that tf is asked once for all of them.
    anchors: Vec<Anchor>,
    anchor_of_target: Vec<usize>,
    /// On the clock of the images' arrival.
    expires: f64,
}

/// A frame that targets are given in. With a stamp it stays where it was at that time, and
/// without one it follows tf.
#[derive(Clone)]
struct Anchor {
    header: Header,
    /// The fixed frame's name, and the anchor's pose in it: at its stamp, or without a stamp when tf
    /// last knew it.
    placed: Option<(String, Isometry3<f64>)>,
}

impl TargetSet {
    pub fn new(given: Vec<(Target, Header)>, expires: f64) -> Result<Self> {
        let (targets, headers): (Vec<_>, Vec<_>) = given.into_iter().unzip();
        Ok(Self::anchored(Targets::new(targets)?, headers, expires))
    }

    fn anchored(targets: Targets, headers: Vec<Header>, expires: f64) -> Self {
        let (mut anchors, mut indices) = (Vec::new(), HashMap::new());
        let anchor_index = |header: Header| {
            *indices.entry((header.frame_id.clone(), header.stamp.to_bits())).or_insert_with(|| {
                anchors.push(Anchor { header, placed: None });
                anchors.len() - 1
            })
        };
        let anchor_of_target = headers.into_iter().map(anchor_index).collect();
        Self { targets, anchors, anchor_of_target, expires }
    }

    /// Fails if tf cannot place them all: a look at a missing target would pick its neighbour.
    fn in_camera(&mut self, frames: &CameraFrames) -> Result<Targets> {
        let poses = self.anchors.iter_mut().map(|anchor| anchor.in_camera(frames));
        let poses = poses.collect::<Result<Vec<_>>>()?;
        if poses.iter().all(|pose| *pose == Isometry3::identity()) {
            return Ok(self.targets.clone());
        }
        Ok(self.targets.moved(|index| poses[self.anchor_of_target[index]]))
    }
}

impl From<TargetFile> for TargetSet {
    fn from(TargetFile { frame, targets }: TargetFile) -> Self {
        let headers = vec![Header { frame_id: frame, stamp: 0.0 }; targets.len()];
        Self::anchored(targets, headers, f64::INFINITY)
    }
}

impl Anchor {
    fn in_camera(&mut self, frames: &CameraFrames) -> Result<Isometry3<f64>> {
        let in_fixed = |pose| (frames.fixed_frame().to_owned(), pose);
        let where_placed =
            |(fixed, pose): &(String, Isometry3<f64>)| Ok(frames.lookup_at_image(fixed)? * pose);
        if let Some(stamp) = self.header.time() {
            return where_placed(match &mut self.placed {
                Some(placed) => {
                    if (frames.image.stamp - stamp).abs() < TF_DELAY
                        && let Ok(better) = frames.anchor(&self.header, Some(&placed.0))
                    {
                        *placed = better;
                    }
                    placed
                }
                unplaced => unplaced.insert(frames.anchor(&self.header, None)?),
            });
        }
        match frames.camera_from(&self.header.frame_id) {
            Ok(pose) => {
                self.placed =
                    frames.camera_from_fixed().ok().map(|fixed| in_fixed(fixed.inv_mul(&pose)));
                Ok(pose)
            }
            // tf has lost the frame, so it stays where it was last.
            Err(error) => {
                self.placed.as_ref().and_then(|placed| where_placed(placed).ok()).ok_or(error)
            }
        }
    }
}

pub struct TargetPlacement {
    current: TargetSet,
    /// A new set waits here until tf can place it.
    pending: Option<TargetSet>,
}

impl TargetPlacement {
    pub fn new(targets: TargetSet) -> Self {
        Self { current: targets, pending: None }
    }

    pub fn replace(&mut self, targets: TargetSet) {
        self.pending = Some(targets);
    }

    /// The targets and the robot's body for an image that arrived at `clock`, and a warning for
    /// everything that tf could not place, or placed with an old transform.
    pub fn scene(
        &mut self,
        frames: &CameraFrames,
        clock: f64,
        settings: &Settings,
    ) -> (Scene, Vec<String>) {
        let (mut scene, mut warnings) = (Scene::default(), Vec::new());
        let mut warn = |consequence: &str, error| warnings.push(format!("{consequence}: {error}"));
        match frames.camera_from_fixed() {
            Ok(pose) => scene.fixed_from_camera = pose.inverse(),
            Err(error) => warn("the camera has no place in fixed_frame", error),
        }
        scene.place_robot(settings, |frame| {
            let pose = frames.camera_from(frame);
            pose.map_err(|error| warn("a part of the robot is left out", error)).ok()
        });
        let mut placed = None;
        if let Some(mut set) = self.pending.take() {
            match set.in_camera(frames) {
                Ok(targets) => (self.current, placed) = (set, Some(targets)),
                Err(error) => {
                    warn("new targets wait for tf, and the earlier ones stay", error);
                    self.pending = Some(set);
                }
            }
        }
        if clock <= self.current.expires {
            match placed.map_or_else(|| self.current.in_camera(frames), Ok) {
                Ok(targets) => scene.targets = targets,
                Err(error) => warn("nothing can be picked for now", error),
            }
        }
        warnings.extend(frames.tf.take_warnings());
        (scene, warnings)
    }
}
