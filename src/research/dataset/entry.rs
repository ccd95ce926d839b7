//! One labelled face.

use std::sync::Arc;

use nalgebra::{Point3, Vector3};

use super::patches::PatchFile;
use crate::camera::CameraSource;
use crate::geometry::{Angles, View};

/// Metres from between the eyes down to the mean of the eyes' and the mouth's corners.
pub(super) const FACE_CENTRE_BELOW_EYES: f64 = 0.024;

#[derive(Clone, Default)]
pub struct Entry {
    /// The picture's path in the data set's folder, with the row where a file has many.
    pub name: String,
    pub person: Arc<str>,
    pub gaze: Option<Truth>,
    /// The head's direction in the camera's frame, where the publisher has cut the face.
    pub head: Option<Angles>,
    pub contact: Option<bool>,
    pub closed: Option<bool>,
    /// Left, top, right and bottom of the labelled face, in a picture with several.
    pub(super) area: [Option<f64>; 4],
    pub(super) source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    /// With its camera, if the data set gives one.
    File(Option<Arc<CameraSource>>),
    #[cfg_attr(not(feature = "hdf5"), expect(dead_code))]
    Patch(Arc<dyn PatchFile>, usize),
}

impl Default for Source {
    fn default() -> Self {
        Self::File(None)
    }
}

/// A true gaze, as its data set states it.
#[derive(Clone, Copy, Debug)]
pub enum Truth {
    /// From the line between the eyes and the lens.
    FromLens(Angles),
    InCamera(Angles),
    /// From the face's centre to a point, in the camera's frame.
    Toward {
        face: Point3<f64>,
        target: Point3<f64>,
    },
}

impl Truth {
    /// In the camera's frame, for a head with these eyes and this upward axis, and for a network
    /// whose ray starts so far below the eyes.
    pub fn direction(
        &self,
        eyes: &Point3<f64>,
        up: &Vector3<f64>,
        below_eyes: f64,
    ) -> Vector3<f64> {
        match self {
            Self::FromLens(angles) => {
                View::rotation_toward(&eyes.coords, &Vector3::x()) * angles.direction()
            }
            Self::InCamera(angles) => angles.direction(),
            Self::Toward { face, target } => {
                (target - face - up * (FACE_CENTRE_BELOW_EYES - below_eyes)).normalize()
            }
        }
    }
}

impl Entry {
    /// The largest face whose middle is inside the label's box, if it has one.
    pub fn choose<T>(&self, faces: Vec<T>, bounds: impl Fn(&T) -> [u32; 4]) -> Option<T> {
        let inside = |axis: usize, start: u32, length: u32| {
            let range = self.area[axis].zip(self.area[axis + 2]);
            range.is_none_or(|(low, high)| (low..=high).contains(&f64::from(start + length / 2)))
        };
        let labelled = faces.into_iter().map(|face| (bounds(&face), face));
        let labelled = labelled
            .filter(|([x, y, width, height], _)| inside(0, *x, *width) && inside(1, *y, *height));
        labelled.max_by_key(|([.., width, height], _)| width * height).map(|(_, face)| face)
    }
}
