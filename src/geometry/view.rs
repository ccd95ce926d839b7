//! A virtual pinhole camera that shares the real one's centre and is turned toward a face.

use nalgebra::{Rotation3, Vector3};

#[derive(Clone, Debug)]
pub struct View {
    pub camera_from_view: Rotation3<f64>,
    pub focal: f64,
    pub size: [u32; 2],
}

impl View {
    /// Looks along `centre`, with its x axis as near to `right` as it can be.
    pub fn toward(centre: &Vector3<f64>, right: &Vector3<f64>, focal: f64, size: [u32; 2]) -> Self {
        Self { camera_from_view: Self::rotation_toward(centre, right), focal, size }
    }

    /// The `camera_from_view` of [`Self::toward`], for where no picture is taken.
    pub fn rotation_toward(centre: &Vector3<f64>, right: &Vector3<f64>) -> Rotation3<f64> {
        let z = centre.normalize();
        let y = z.cross(right).normalize();
        Rotation3::from_basis_unchecked(&[y.cross(&z), y, z])
    }

    /// The unit vector along which it looks.
    pub fn axis(&self) -> Vector3<f64> {
        self.camera_from_view * Vector3::z()
    }

    /// The point that a pixel of this view sees at depth 1, in the camera's frame.
    pub fn ray(&self, x: f64, y: f64) -> Vector3<f64> {
        let [cx, cy] = self.size.map(|side| (f64::from(side) - 1.0) / 2.0);
        self.camera_from_view * Vector3::new((x - cx) / self.focal, (y - cy) / self.focal, 1.0)
    }
}
