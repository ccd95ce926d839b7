//! What attention has decided about a frame. This is its output, in the camera's optical frame.

use nalgebra::{Isometry3, Point3};

use super::FaceMeasurement;
use crate::geometry::Ray;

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
    /// The gaze after calibration and filter.
    pub ray: Option<Ray>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    RobotLookStarted,
    RobotLookEnded,
    ObjectLookStarted,
    ObjectLookEnded,
    ObjectPicked,
    PickAmbiguous,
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
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventKind,
    pub face: String,
    pub target: Option<String>,
    /// Of the frame that decided it.
    pub time: f64,
    /// How long the look had lasted by then.
    pub duration: f64,
    pub probability: f64,
    /// For an ambiguous pick, likeliest first.
    pub candidates: Vec<String>,
    pub face_position: Point3<f64>,
    pub target_pose: Option<Isometry3<f64>>,
}
