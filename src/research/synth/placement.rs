//! A head in front of a real camera: from the camera's metres to the renderer's millimetres.

use nalgebra::{Point3, Rotation3, Vector3};

use super::{Head, Vec3, Viewpoint};
use crate::geometry::View;

pub struct Placement {
    origin: Vec3,
    eyes: Point3<f64>,
    head_from_camera: Rotation3<f64>,
}

impl Placement {
    /// Upright, with its `eyes` there and `facing` that way in the camera's optical frame.
    pub fn new(head: &Head, eyes: Point3<f64>, facing: &Vector3<f64>) -> Self {
        let head_from_camera = Rotation3::face_towards(facing, &-Vector3::y()).inverse();
        Self { origin: head.origin(), eyes, head_from_camera }
    }

    pub fn in_head(&self, point: Point3<f64>) -> Vec3 {
        self.origin + (self.head_from_camera * (point - self.eyes) * 1000.0).cast()
    }

    pub fn viewpoint(&self, focal: f64, size: [u32; 2]) -> Viewpoint {
        let view = View { camera_from_view: self.head_from_camera, focal, size };
        Viewpoint { position: self.in_head(Point3::origin()), view }
    }
}
