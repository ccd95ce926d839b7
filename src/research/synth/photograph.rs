//! How a head lies in the portrait that is its texture.

use nalgebra::{Point3, Similarity3};

use super::{Vec2, Vec3};

pub struct Photograph {
    pub pose: Pose,
    /// Where the portrait shows the person's own irises.
    pub irises: [Vec3; 2],
    pub glasses: bool,
}

/// From the head's millimetres to the portrait's pixels, with depth as the third axis.
pub struct Pose(pub Similarity3<f32>);

impl Pose {
    pub fn texel(&self, point: &Vec3) -> Vec2 {
        (self.0 * Point3::from(*point)).coords.xy()
    }

    /// The point at depth `z` in the head that appears at this pixel.
    pub fn lift(&self, pixel: Vec2, z: f32) -> Vec3 {
        let start = self.0.inverse_transform_point(&pixel.push(0.0).into()).coords;
        let ray = self.0.inverse_transform_vector(&Vec3::z());
        start + ray * ((z - start.z) / ray.z)
    }

    /// Millimetres that one pixel covers.
    pub fn pixel_size(&self) -> f32 {
        1.0 / self.0.scaling()
    }
}
