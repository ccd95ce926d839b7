//! Finds a portrait's lids and irises with MediaPipe's iris model.

use anyhow::Result;

use super::Vec2;
use super::portrait_fit::EyeOutline;
use crate::camera::{Camera, Frame, Tone};
use crate::faces::landmarks::{EYE_CORNERS, Landmarks};
use crate::faces::runtime::FaceModel;
use crate::geometry::View;

const INPUT: u32 = 64;
/// The model was trained on crops this many eye widths wide.
const MARGIN: f64 = 2.3;
/// The model's points along each lid, from the inner corner to the outer.
const UPPER_LID: [usize; 9] = [8, 15, 14, 13, 12, 11, 10, 9, 0];
const LOWER_LID: [usize; 9] = [8, 7, 6, 5, 4, 3, 2, 1, 0];

pub struct IrisFinder(FaceModel);

impl IrisFinder {
    pub fn load() -> Result<Self> {
        FaceModel::load("iris_landmark", 0.0..=1.0).map(Self)
    }

    pub fn find(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        face: &Landmarks,
        side: usize,
    ) -> Result<EyeOutline> {
        let [from, to] = [0, 1].map(|corner| face.0[EYE_CORNERS[2 * side + corner]].normalize());
        let view = View::toward(
            &(from + to),
            &(to - from),
            f64::from(INPUT) / (MARGIN * (to - from).norm()),
            [INPUT; 2],
        );
        let mut crop = view.capture(frame, camera, Tone::Bgr)?;
        // The model knows right eyes only.
        let mirrored = side == 1;
        if mirrored {
            opencv::core::flip(&crop.clone(), &mut crop, 1)?;
        }
        let [contour, iris] = self.0.run(&crop)?;
        let rays: Vec<_> = (contour.chunks(3).take(16).chain([&iris[..3]]))
            .map(|p| (f64::from(p[0]), f64::from(p[1])))
            .map(|(x, y)| view.ray(if mirrored { f64::from(INPUT) - x } else { x } - 0.5, y - 0.5))
            .collect();
        let pixels: Vec<Vec2> = camera.project(&rays)?.iter().map(|p| p.coords.cast()).collect();
        Ok(EyeOutline {
            upper: UPPER_LID.map(|i| pixels[i]),
            lower: LOWER_LID.map(|i| pixels[i]),
            iris: pixels[16],
        })
    }
}
