//! Measures the whole line on a folder of labelled pictures.

mod labels;
mod metrics;

use std::path::Path;

use anyhow::Result;
use nalgebra::Vector3;
use serde::Serialize;

pub use labels::{Label, read_labels};
pub use metrics::Metrics;

use crate::attention::{Attention, Surroundings, Targets};
use crate::camera::{CameraSource, Frame, View};
use crate::gaze::Angles;
use crate::perception::Perception;
use crate::report::FaceReport;
use crate::settings::Settings;

/// A label beside what the pipeline said. Angles are from the line between the eyes and the lens.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    file: String,
    true_pitch_deg: Option<f64>,
    true_yaw_deg: Option<f64>,
    true_contact: Option<bool>,
    true_closed: Option<bool>,
    found: bool,
    pitch_deg: Option<f64>,
    yaw_deg: Option<f64>,
    sigma_deg: Option<f64>,
    head_pitch_deg: Option<f64>,
    head_yaw_deg: Option<f64>,
    distance: Option<f64>,
    contact: bool,
    closed: bool,
}

impl Label {
    /// Runs the pipeline on this label's picture, with no distance limits.
    pub fn measure(
        &self,
        folder: &Path,
        perception: &mut Perception,
        camera: &CameraSource,
        settings: &Settings,
    ) -> Result<Outcome> {
        let frame = Frame::read(&folder.join(&self.file))?;
        let faces = perception.picture(&frame, &camera.for_size(frame.size())?, f64::MAX)?;
        let unlimited = Settings {
            min_distance: 0.0,
            max_distance: f64::MAX,
            robot_max_distance: f64::MAX,
            ..settings.clone()
        };
        let around = Surroundings::without_tf(Targets::default(), settings);
        let faces = Attention::default().picture(faces, &around, &unlimited).faces;
        let Some(face) = self.choose(&faces) else { return Ok(self.missed()) };

        let to_face = View::rotation_toward(&face.origin.coords, &Vector3::x());
        let angles =
            |direction: Vector3<f64>| Angles::of(&to_face.inverse_transform_vector(&direction));
        let (gaze, head) =
            (face.direction.map(angles), face.head.map(|head| angles(head * Vector3::x())));
        Ok(Outcome {
            found: true,
            pitch_deg: gaze.map(|gaze| gaze.pitch.to_degrees()),
            yaw_deg: gaze.map(|gaze| gaze.yaw.to_degrees()),
            sigma_deg: face.sigma_deg,
            head_pitch_deg: head.map(|head| head.pitch.to_degrees()),
            head_yaw_deg: head.map(|head| head.yaw.to_degrees()),
            distance: Some(face.distance),
            contact: face.looking_at_robot,
            closed: face.eyes_closed,
            ..self.missed()
        })
    }

    /// The outcome when no face is found.
    pub fn missed(&self) -> Outcome {
        Outcome {
            file: self.file.clone(),
            true_pitch_deg: self.pitch_deg,
            true_yaw_deg: self.yaw_deg,
            true_contact: self.eye_contact.map(|flag| flag != 0.0),
            true_closed: self.eyes_closed.map(|flag| flag != 0.0),
            ..Default::default()
        }
    }

    /// The largest face whose middle is inside the label's box, if it has one.
    fn choose<'a>(&self, faces: &'a [FaceReport]) -> Option<&'a FaceReport> {
        let inside = |low: Option<f64>, high: Option<f64>, start: u32, length: u32| {
            low.zip(high)
                .is_none_or(|(low, high)| (low..=high).contains(&f64::from(start + length / 2)))
        };
        let boxed = faces.iter().filter_map(|face| Some((face, face.bounds?)));
        let labelled = boxed.filter(|(_, [x, y, width, height])| {
            inside(self.x0, self.x1, *x, *width) && inside(self.y0, self.y1, *y, *height)
        });
        labelled.max_by_key(|(_, [_, _, width, height])| width * height).map(|(face, _)| face)
    }
}
