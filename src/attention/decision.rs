//! What attention has decided about a frame. This is its output, in the camera's optical frame.

use std::ops::RangeInclusive;

use nalgebra::{Isometry3, Point3, Vector3};

use super::looks::FaceFrame;
use super::{Eyes, FaceMeasurement, GazePoint, Liveness};
use crate::geometry::UncertainRay;

#[derive(Clone, Debug, Default)]
pub struct FrameDecision {
    pub time: f64,
    pub faces: Vec<FaceDecision>,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FaceDecision {
    /// What the decision rests on, unchanged.
    pub measured: FaceMeasurement,
    /// Judged over time, so the half-closed frames of a blink are not lowered.
    pub eyes: Eyes,
    /// The gaze after calibration and filter.
    pub ray: Option<UncertainRay>,
    pub gaze_point: Option<GazePoint>,
    pub calibrated: bool,
    pub robot_probability: f64,
    /// The robot's likeliest part.
    pub robot_part: Option<String>,
    /// The targets that have any chance, likeliest first.
    pub target_probabilities: Vec<(String, f64)>,
    pub nothing_probability: f64,
    pub looking_at_robot: bool,
    /// The object of the look that has started.
    pub target: Option<String>,
    /// The pick or the ambiguity that the present look has led to, in this frame or earlier.
    pub outcome: Option<Event>,
    /// What stands in the way of a pick, if there is no outcome.
    pub no_pick: NoPick,
    /// The id of another face that it looks at.
    pub looking_at_face: Option<String>,
    pub engaged: bool,
    /// As measured, unless `pictures.detect` is off.
    pub liveness: Liveness,
    /// Of the eyes, in metres a second, against the fixed frame.
    pub velocity: Vector3<f64>,
    /// When the fixation began that the gaze is in.
    pub fixation_since: Option<f64>,
    /// The first and last frame of a blink, given in the frame that shows it to be over.
    pub blink: Option<RangeInclusive<f64>>,
}

impl FaceDecision {
    pub fn is_picture(&self) -> bool {
        self.liveness == Liveness::Picture
    }
}

/// Why nothing is picked. A later reason is nearer to a pick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoPick {
    #[default]
    NoImages,
    NoFace,
    Picture,
    NoTargets,
    FaceTooFar,
    TargetsTooFar,
    EyesHidden,
    EyesClosed,
    AtRobot,
    AtNoTarget,
    NoRest,
    NotOffered,
    Ambiguous,
}

impl NoPick {
    pub fn text(self) -> &'static str {
        match self {
            Self::NoImages => "no images",
            Self::NoFace => "no face",
            Self::Picture => "face is a picture",
            Self::NoTargets => "no targets",
            Self::FaceTooFar => "face too far",
            Self::TargetsTooFar => "targets too far",
            Self::EyesHidden => "eyes hidden",
            Self::EyesClosed => "eyes closed",
            Self::AtRobot => "gaze on the robot",
            Self::AtNoTarget => "gaze on no target",
            Self::NoRest => "gaze did not rest",
            Self::NotOffered => "gaze on a target that was not offered",
            Self::Ambiguous => "gaze fits several things",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    RobotLookStarted,
    RobotLookEnded,
    ObjectLookStarted,
    ObjectLookEnded,
    ObjectPicked,
    PickAmbiguous,
    FaceArrived,
    FaceLeft,
    Engaged,
    Disengaged,
}

impl EventKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::RobotLookStarted => "robot_look_started",
            Self::RobotLookEnded => "robot_look_ended",
            Self::ObjectLookStarted => "object_look_started",
            Self::ObjectLookEnded => "object_look_ended",
            Self::ObjectPicked => "object_picked",
            Self::PickAmbiguous => "pick_ambiguous",
            Self::FaceArrived => "face_arrived",
            Self::FaceLeft => "face_left",
            Self::Engaged => "engaged",
            Self::Disengaged => "disengaged",
        }
    }

    /// Whether it closes an earlier event.
    pub fn is_end(self) -> bool {
        matches!(
            self,
            Self::RobotLookEnded | Self::ObjectLookEnded | Self::FaceLeft | Self::Disengaged
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventKind,
    pub face: String,
    pub target: Option<String>,
    /// Of the frame that decided it.
    pub time: f64,
    /// The first frame of the look, stay or engagement.
    pub since: f64,
    /// From that frame to this event or, for an end, to the last frame.
    pub duration: f64,
    pub probability: f64,
    /// For an ambiguous pick, likeliest first.
    pub candidates: Vec<String>,
    pub face_position: Point3<f64>,
    pub target_pose: Option<Isometry3<f64>>,
}

impl Event {
    /// About something that has lasted from the frame `since` to the frame `last`.
    pub(super) fn new(
        kind: EventKind,
        now: &FaceFrame,
        since: f64,
        last: f64,
        probability: f64,
    ) -> Self {
        Self {
            kind,
            face: now.face.clone(),
            target: None,
            time: now.time,
            since,
            duration: if kind.is_end() { last } else { now.time } - since,
            probability,
            candidates: Vec::new(),
            face_position: now.position,
            target_pose: None,
        }
    }
}
