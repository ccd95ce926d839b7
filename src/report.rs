//! What is known about a frame. Serialised, these are the JSON lines of `prap-gaze analyze`.

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize, Serializer};

use crate::faces::landmarks::Landmarks;
use crate::gaze::{Aim, Ray};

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
    /// The network's own ray, before calibration and filter. Attention starts from it again when a
    /// recording is read back.
    pub measured: Option<Ray>,
    #[serde(skip_deserializing)]
    pub calibrated: bool,
    #[serde(skip_deserializing)]
    pub distance: f64,
    #[serde(default)]
    pub eyes_closed: bool,
    #[serde(skip_deserializing)]
    pub robot_probability: f64,
    /// The robot's likeliest part.
    #[serde(skip_deserializing)]
    pub robot_part: Option<String>,
    /// The targets that have any chance, likeliest first.
    #[serde(skip_deserializing, serialize_with = "as_map")]
    pub target_probabilities: Vec<(String, f64)>,
    #[serde(skip_deserializing)]
    pub nothing_probability: f64,
    #[serde(skip_deserializing)]
    pub looking_at_robot: bool,
    #[serde(skip_deserializing)]
    pub target: Option<String>,
    /// The pick or the ambiguity, new or not, of the look that this frame shows.
    #[serde(skip)]
    pub outcome: Option<Event>,
    #[serde(skip)]
    pub landmarks: Option<Landmarks>,
}

fn as_map<S: Serializer>(pairs: &[(String, f64)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl FaceReport {
    pub fn ray(&self) -> Option<Ray> {
        let direction = self.direction?.try_normalize(1e-9)?;
        Some(Ray { direction, sigma_deg: self.sigma_deg? })
    }

    /// A face that attention has not seen yet has only the ray that was measured.
    pub fn measured_ray(&self) -> Option<Ray> {
        let mut ray = self.ray().map(|ray| self.measured.unwrap_or(ray))?;
        // Only if need be: it changes the last digits, and a recording must replay exactly.
        if (ray.direction.norm() - 1.0).abs() > 1e-9 {
            ray.direction = ray.direction.try_normalize(1e-9)?;
        }
        Some(ray)
    }

    pub fn measured_aim(&self) -> Option<Aim> {
        Some(Aim::of_eyes(self.origin, &self.measured_ray()?, self.sideways()))
    }

    /// The ROS4HRI face frame in the camera's.
    pub fn head_pose(&self) -> Isometry3<f64> {
        Isometry3::from_parts(
            self.sellion.unwrap_or(self.origin).into(),
            self.head.unwrap_or_default(),
        )
    }

    /// Toward the person's left; without a head pose, as in an upright face.
    pub fn sideways(&self) -> Vector3<f64> {
        self.head.map_or(Vector3::x(), |head| head * Vector3::y())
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
