//! A recording's tf, targets and detections, which change the scene as they do in the node.

use anyhow::{Context, Result, ensure};
use nalgebra::{Isometry3, Quaternion, UnitQuaternion};

use super::messages::{HeaderFields, fields, header, seconds};
use super::records::Message;
use crate::attention::{Detection, Target, TargetSet, Targets};
use crate::geometry::Shape;

const TF: &str = "tf2_msgs/msg/TFMessage";
const TARGETS: &str = "prap_gaze/msg/TargetArray";
const DETECTIONS: &str = "vision_msgs/msg/Detection3DArray";

/// A position and a quaternion.
type PoseFields = ([f64; 3], [f64; 4]);
/// Name, stamped pose, radius, size, and whether it is a surface.
type TargetFields = (String, HeaderFields, PoseFields, f64, [f64; 3], bool);
/// Class, score, pose and covariance.
type HypothesisFields = (String, f64, PoseFields, [[f64; 6]; 6]);
/// Header, hypotheses, the box's centre and size, and id.
type DetectionFields = (HeaderFields, Vec<HypothesisFields>, PoseFields, [f64; 3], String);

pub enum SceneMessage {
    Transforms(Vec<Transform>),
    Targets(TargetSet),
    /// With the time at which they were recorded.
    Detections(Vec<Detection>, f64),
}

pub struct Transform {
    pub parent: String,
    pub child: String,
    /// `None` for a static transform.
    pub time: Option<f64>,
    pub parent_from_child: Isometry3<f64>,
}

/// Which of a recording's targets and detections are replayed.
#[derive(Clone)]
pub enum TargetTopics {
    None,
    /// `gaze/targets` and `gaze/detections`, in whichever namespace.
    OfTheNode,
    Named(String),
}

pub(super) struct SceneReader {
    topics: TargetTopics,
    /// The namespace of the first targets, since a recording may hold those of several nodes.
    namespace: Option<String>,
    has_seen_targets: bool,
}

impl SceneReader {
    pub fn new(topics: TargetTopics) -> Self {
        Self { topics, namespace: None, has_seen_targets: false }
    }

    /// `None` for a message that has nothing to do with the scene.
    pub fn take(&mut self, message: &Message) -> Result<Option<SceneMessage>> {
        Ok(Some(match message.type_name {
            TF => SceneMessage::Transforms(transforms(message)?),
            TARGETS if self.wants(message.topic)? => SceneMessage::Targets(targets(message)?),
            DETECTIONS if self.wants(message.topic)? => {
                SceneMessage::Detections(detections(message)?, message.time)
            }
            _ => return Ok(None),
        }))
    }

    /// At the end of the recording: fails once if the topic that was named never came.
    pub fn finish(&mut self) -> Result<()> {
        if let TargetTopics::Named(name) = std::mem::replace(&mut self.topics, TargetTopics::None) {
            ensure!(self.has_seen_targets, "it has no TargetArray or Detection3DArray on {name}");
        }
        Ok(())
    }

    fn wants(&mut self, topic: &str) -> Result<bool> {
        let wanted = match (&self.topics, topic.rsplit_once("/gaze/")) {
            (TargetTopics::Named(name), _) => {
                name.trim_start_matches('/') == topic.trim_start_matches('/')
            }
            (TargetTopics::OfTheNode, Some((namespace, "targets" | "detections"))) => {
                let first = self.namespace.get_or_insert_with(|| namespace.to_owned());
                ensure!(first == namespace, "two nodes have targets: choose with --targets-topic");
                true
            }
            _ => false,
        };
        self.has_seen_targets |= wanted;
        Ok(wanted)
    }
}

fn transforms(message: &Message) -> Result<Vec<Transform>> {
    let is_static = message.topic.ends_with("tf_static");
    let transform = |(head, child, (position, turn)): (HeaderFields, String, PoseFields)| {
        let head = header(head);
        let (time, parent_from_child) =
            ((!is_static).then_some(head.stamp), pose_from(position, turn));
        Transform { parent: head.frame_id, child, time, parent_from_child }
    };
    Ok(fields::<Vec<_>>(message)?.0.into_iter().map(transform).collect())
}

fn targets(message: &Message) -> Result<TargetSet> {
    let ((targets, (whole, nanoseconds)), _) = fields::<(Vec<TargetFields>, _)>(message)?;
    let target = |(name, head, (position, turn), radius, size, is_surface): TargetFields| {
        let shape = Shape::new(radius, size.into()).with_context(|| format!("target {name:?}"))?;
        Ok((Target { name, pose: pose_from(position, turn), shape, is_surface }, header(head)))
    };
    let lifetime = Some(seconds(whole, nanoseconds)).filter(|seconds| *seconds != 0.0);
    let expires = message.time + lifetime.unwrap_or(f64::INFINITY);
    TargetSet::new(targets.into_iter().map(target).collect::<Result<_>>()?, expires)
}

fn detections(message: &Message) -> Result<Vec<Detection>> {
    let ((shared, detections), _) = fields::<(HeaderFields, Vec<DetectionFields>)>(message)?;
    Targets::check_count(detections.len())?;
    let detection = |(own, hypotheses, (position, turn), size, id): DetectionFields| {
        let likeliest = hypotheses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let class = likeliest.map(|(class, ..)| class).unwrap_or_default();
        let shape =
            Shape::new(0.0, size.into()).with_context(|| format!("a detection of {class:?}"))?;
        // Many detectors fill in only the array's header.
        let header = header(if own.2.is_empty() { shared.clone() } else { own });
        Ok(Detection { shape, id, class, header, pose: pose_from(position, turn) })
    };
    detections.into_iter().map(detection).collect()
}

/// From a position and a quaternion, which need not have unit length.
fn pose_from(position: [f64; 3], xyzw: [f64; 4]) -> Isometry3<f64> {
    let turn = Quaternion::from(xyzw);
    // Many publishers leave the orientation all zero.
    let turn = if turn.norm() == 0.0 { Quaternion::identity() } else { turn };
    Isometry3::from_parts(position.into(), UnitQuaternion::new_normalize(turn))
}
