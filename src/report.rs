//! What is known about a frame. Serialised, these are the JSON lines of `prap-gaze analyze`.

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize};

use crate::gaze::Ray;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FaceReport {
    pub id: String,
    /// x, y, width and height in pixels.
    #[serde(rename = "box")]
    pub bounds: Option<[u32; 4]>,
    /// Between the eyes.
    pub origin: Point3<f64>,
    pub direction: Option<Vector3<f64>>,
    /// The rotation and the origin of the ROS4HRI face frame.
    pub head: Option<UnitQuaternion<f64>>,
    pub sellion: Option<Point3<f64>>,
    pub sigma_deg: Option<f64>,
    #[serde(skip_deserializing)]
    pub distance: f64,
    #[serde(default)]
    pub eyes_closed: bool,
    #[serde(skip_deserializing)]
    pub robot_probability: f64,
    #[serde(skip_deserializing)]
    pub looking_at_robot: bool,
    #[serde(skip_deserializing)]
    pub target: Option<String>,
}

impl FaceReport {
    pub fn ray(&self) -> Option<Ray> {
        let direction = self.direction?.try_normalize(1e-9)?;
        Some(Ray { direction, sigma_deg: self.sigma_deg? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum EventKind {
    RobotLookStarted,
    RobotLookEnded,
    ObjectLookStarted,
    ObjectLookEnded,
    ObjectPicked,
    PickAmbiguous,
}

impl From<EventKind> for &str {
    fn from(kind: EventKind) -> Self {
        match kind {
            EventKind::RobotLookStarted => "robot_look_started",
            EventKind::RobotLookEnded => "robot_look_ended",
            EventKind::ObjectLookStarted => "object_look_started",
            EventKind::ObjectLookEnded => "object_look_ended",
            EventKind::ObjectPicked => "object_picked",
            EventKind::PickAmbiguous => "pick_ambiguous",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    #[serde(skip)]
    pub face_position: Point3<f64>,
    #[serde(skip)]
    pub target_pose: Option<Isometry3<f64>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrameReport {
    pub time: f64,
    pub faces: Vec<FaceReport>,
    #[serde(skip_deserializing)]
    pub events: Vec<Event>,
}
