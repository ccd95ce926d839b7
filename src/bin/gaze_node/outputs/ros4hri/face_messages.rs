//! One face as the messages of `hri_msgs`.

use anyhow::{Context, Result};
use nalgebra::{Point2, Vector3};
use prap_gaze::attention::FaceDecision;
use prap_gaze::camera::Tone;
use prap_gaze::faces::landmarks::{EYE_CORNERS, Landmarks};
use prap_gaze::geometry::View;
use prap_gaze::pipeline::ProcessedImage;
use r2r::hri_msgs::msg::{
    FacialLandmarks, NormalizedPointOfInterest2D, NormalizedRegionOfInterest2D,
};
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::Header;

use crate::inputs::image_message;

const SIDE: u32 = 128;
/// The landmark at each of dlib's 68 points. The right and the left pupil follow them.
#[rustfmt::skip]
const DLIB_ORDER: [usize; 68] = [
    127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356, // jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, // brows
    168, 197, 5, 4, 98, 97, 2, 326, 327, // nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380, // eyes
    61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, // around the lips
    78, 81, 13, 311, 308, 402, 14, 178, // between them
];
/// An eyeball's radius against the width between the eye's corners.
const EYEBALL: f64 = 0.4;

pub struct FaceInImage<'a> {
    pub face: &'a FaceDecision,
    pub image: &'a ProcessedImage,
    pub header: &'a Header,
}

impl FaceInImage<'_> {
    pub fn roi(&self) -> NormalizedRegionOfInterest2D {
        let [left, top, width, height] =
            self.face.measured.bounds.unwrap_or_default().map(|n| n as f32);
        let [columns, rows] = self.image.frame.size().map(|side| side as f32);
        let [xmin, xmax] = [left, left + width].map(|x| x / columns);
        let [ymin, ymax] = [top, top + height].map(|y| y / rows);
        NormalizedRegionOfInterest2D { header: self.header.clone(), xmin, ymin, xmax, ymax, c: 1.0 }
    }

    /// A point outside the image, and a pupil without a ray, has a confidence of 0.
    pub fn landmarks(&self) -> Result<FacialLandmarks> {
        let (mesh, camera, [width, height]) =
            (&self.mesh()?.0, &self.image.camera, self.image.frame.size());
        let turned =
            self.face.ray.map(|ray| ray.direction - self.face.measured.head_pose() * Vector3::x());
        let pupils = EYE_CORNERS.chunks(2).map(|corners| {
            let (a, b) = (mesh[corners[0]], mesh[corners[1]]);
            (a + b) / 2.0 + turned.unwrap_or_default() * EYEBALL * (a - b).norm()
        });
        let points: Vec<_> = DLIB_ORDER.iter().map(|index| mesh[*index]).chain(pupils).collect();
        let point = |(index, pixel): (usize, &Point2<f64>)| {
            let [x, y] = [(pixel.x, width), (pixel.y, height)]
                .map(|(at, side)| ((at + 0.5) / f64::from(side)).clamp(0.0, 1.0) as f32);
            let known = camera.sees(pixel) && (index < DLIB_ORDER.len() || turned.is_some());
            NormalizedPointOfInterest2D { x, y, c: known.into() }
        };
        let landmarks = camera.project(&points)?.iter().enumerate().map(point).collect();
        Ok(FacialLandmarks { header: self.header.clone(), landmarks, width, height })
    }

    /// As the face lies in the image.
    pub fn cropped(&self) -> Result<Image> {
        let view = self.mesh()?.view();
        self.picture(View::toward(&view.axis(), &Vector3::x(), view.focal, view.size))
    }

    /// With the eyes level.
    pub fn aligned(&self) -> Result<Image> {
        self.picture(self.mesh()?.view())
    }

    fn picture(&self, wide: View) -> Result<Image> {
        // The landmark model's view has a margin that these do not want.
        let focal = 1.4 * wide.focal * f64::from(SIDE) / f64::from(wide.size[0]);
        let view = View { focal, size: [SIDE; 2], ..wide };
        image_message::encode(
            &view.capture(&self.image.frame, &self.image.camera, Tone::Bgr)?,
            self.header,
        )
    }

    fn mesh(&self) -> Result<&Landmarks> {
        self.face.measured.landmarks.as_ref().context("the face has no landmarks")
    }
}
