//! What one image shows of each face. This is attention's input, in the camera's optical frame.

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector3};

use crate::geometry::face_mesh::Landmarks;
use crate::geometry::{Ray, UncertainRay};

#[derive(Clone, Debug, Default)]
pub struct FrameMeasurement {
    /// Seconds on the camera's timeline.
    pub time: f64,
    pub faces: Vec<FaceMeasurement>,
    /// Whether it is a picture that stands alone, and not a frame of a video.
    pub still: bool,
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
    pub eyes_closed: bool,
    pub landmarks: Option<Landmarks>,
}

impl FaceMeasurement {
    /// From the camera to the eyes.
    pub fn distance(&self) -> f64 {
        self.origin.coords.norm()
    }

    pub fn uncertain_ray(&self) -> Option<UncertainRay> {
        Some(UncertainRay::of_eyes(self.origin, &self.ray?, self.sideways()))
    }

    /// The ROS4HRI face frame in the camera's.
    pub fn head_pose(&self) -> Isometry3<f64> {
        let origin = self.sellion.unwrap_or(self.origin);
        Isometry3::from_parts(origin.into(), self.head.unwrap_or_default())
    }

    /// Toward the person's left. Without a head pose, the face is taken to be upright.
    pub fn sideways(&self) -> Vector3<f64> {
        self.head.map_or(Vector3::x(), |head| head * Vector3::y())
    }
}
