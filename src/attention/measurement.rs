//! What one image shows of each face. This is attention's input, in the camera's optical frame.

use nalgebra::{Isometry3, Point3, Rotation3, UnitQuaternion, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use crate::geometry::face_mesh::Landmarks;
use crate::geometry::{Angles, Ray, UncertainRay, View};

#[derive(Clone, Debug, Default)]
pub struct FrameMeasurement {
    /// Seconds on the camera's timeline.
    pub time: f64,
    pub faces: Vec<FaceMeasurement>,
    /// Whether it is a picture that stands alone, and not a frame of a video.
    pub still: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Eyes {
    #[default]
    Open,
    /// Looking down, with the lids following.
    Lowered,
    Closed,
    /// Covered, turned away or outside the image.
    Hidden,
}

impl Eyes {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Lowered => "lowered",
            Self::Closed => "closed",
            Self::Hidden => "hidden",
        }
    }
}

/// Whether a face belongs to a person who is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Liveness {
    #[default]
    Person,
    /// It has shown no life yet, in its first seconds.
    Unknown,
    /// A photograph or a poster.
    Picture,
}

/// The optional parts are those that a recorded JSON line may lack.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FaceMeasurement {
    pub id: String,
    /// x, y, width and height in pixels.
    pub bounds: Option<[u32; 4]>,
    /// Between the eyes.
    pub origin: Point3<f64>,
    /// The rotation and the origin of the ROS4HRI face frame.
    pub head: Option<UnitQuaternion<f64>>,
    pub sellion: Option<Point3<f64>>,
    /// The network's own ray, before calibration and filter.
    pub ray: Option<Ray>,
    /// As this frame alone shows them. Closed and hidden eyes have no ray.
    pub eyes: Eyes,
    pub liveness: Liveness,
    pub landmarks: Option<Landmarks>,
}

impl FaceMeasurement {
    /// From the camera to the eyes.
    pub fn distance(&self) -> f64 {
        self.origin.coords.norm()
    }

    /// `None` without a ray.
    pub fn sample(&self, time: f64, fixed_from_camera: UnitQuaternion<f64>) -> Option<GazeSample> {
        let Self { origin, head, eyes, .. } = *self;
        Some(GazeSample { time, origin, head, ray: self.ray?, eyes, fixed_from_camera })
    }

    /// The ROS4HRI face frame in the camera's.
    pub fn head_pose(&self) -> Isometry3<f64> {
        let origin = self.sellion.unwrap_or(self.origin);
        Isometry3::from_parts(origin.into(), self.head.unwrap_or_default())
    }

    /// Toward the person's left.
    pub fn sideways(&self) -> Vector3<f64> {
        sideways(self.head)
    }
}

/// Without a head pose, the face is taken to be upright.
fn sideways(head: Option<UnitQuaternion<f64>>) -> Vector3<f64> {
    head.map_or(Vector3::x(), |head| head * Vector3::y())
}

/// The gaze of one [`FaceMeasurement`], small enough to keep for every frame.
#[derive(Clone, Copy, Debug)]
pub struct GazeSample {
    pub time: f64,
    pub origin: Point3<f64>,
    pub head: Option<UnitQuaternion<f64>>,
    pub ray: Ray,
    pub eyes: Eyes,
    /// How the camera was turned in the frame that stands still.
    pub fixed_from_camera: UnitQuaternion<f64>,
}

impl GazeSample {
    pub fn uncertain_ray(&self) -> UncertainRay {
        UncertainRay::of_eyes(self.origin, &self.ray, sideways(self.head))
    }

    pub fn fixed_direction(&self) -> Vector3<f64> {
        self.fixed_from_camera * self.ray.direction
    }

    /// The same sample for a camera that has turned since.
    pub fn turned_to(self, fixed_from_camera: UnitQuaternion<f64>) -> Self {
        if fixed_from_camera == self.fixed_from_camera {
            return self;
        }
        let turn = fixed_from_camera.inverse() * self.fixed_from_camera;
        let ray = Ray { direction: turn * self.ray.direction, ..self.ray };
        Self {
            origin: turn * self.origin,
            head: self.head.map(|head| turn * head),
            ray,
            fixed_from_camera,
            ..self
        }
    }

    /// A direction's pitch and yaw from the line between the eyes and the lens, level with the head.
    pub fn angles_deg(&self, direction: &Vector3<f64>) -> Vector2<f64> {
        let Angles { pitch, yaw } = Angles::of(&self.view().inverse_transform_vector(direction));
        Vector2::new(pitch.to_degrees(), yaw.to_degrees())
    }

    /// The inverse of [`Self::angles_deg`].
    pub fn direction_at(&self, angles_deg: Vector2<f64>) -> Vector3<f64> {
        let [pitch, yaw] = angles_deg.map(f64::to_radians).into();
        self.view() * Angles { pitch, yaw }.direction()
    }

    fn view(&self) -> Rotation3<f64> {
        View::rotation_toward(&self.origin.coords, &sideways(self.head))
    }
}
