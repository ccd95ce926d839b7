//! Measures the whole line, or the network alone, on labelled faces.

mod metrics;
mod plots;

use anyhow::Result;
use nalgebra::Vector3;
use serde::Serialize;

pub use metrics::Metrics;
pub use plots::{plot_paths, write_plots};

use crate::attention::{Attention, Eyes, Scene, Targets};
use crate::geometry::{Angles, View};
use crate::network::standardized;
use crate::pipeline::Perception;
use crate::research::dataset::{Dataset, Entry, Truth};
use crate::settings::Settings;

/// A label beside what the pipeline said. Angles are from the line between the eyes and the lens.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    file: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    person: String,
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
    /// From the camera's axis instead, as a publisher of normalised faces wants it.
    #[serde(skip)]
    pub in_camera: Option<Angles>,
}

fn in_degrees(angles: Option<Angles>) -> (Option<f64>, Option<f64>) {
    // Rounded, so that a label comes back as it was written.
    let degrees = |radians: f64| (radians.to_degrees() * 1e9).round() / 1e9;
    angles.map(|angles| (degrees(angles.pitch), degrees(angles.yaw))).unzip()
}

fn from_degrees(pitch: Option<f64>, yaw: Option<f64>) -> Option<Angles> {
    Some(Angles { pitch: pitch?.to_radians(), yaw: yaw?.to_radians() })
}

impl Outcome {
    /// With no distance limits. Where the publisher has cut the faces as the network takes them,
    /// only the network runs and every face gets a ray, as in that data set's own benchmark.
    pub fn measure(
        entry: &Entry,
        dataset: &Dataset,
        perception: &mut Perception,
        settings: &Settings,
    ) -> Result<Self> {
        let ((frame, camera), mut outcome) = (dataset.picture(entry)?, Self::missed(entry));
        let input = perception.predictor.description.normalization.clone();
        if let Some(view) = dataset.fixed_view(&input) {
            let said = perception
                .predictor
                .predict(&standardized(&input.pixels(&view, &frame, &camera)?))?[0];
            outcome.note(Some(said.angles), entry.head);
            return Ok(Self {
                sigma_deg: Some(said.sigma_deg),
                in_camera: Some(said.angles),
                ..outcome
            });
        }
        let faces = perception.picture(&frame, &camera, f64::MAX)?;
        let unlimited = Settings {
            min_distance: 0.0,
            max_distance: f64::MAX,
            robot_max_distance: f64::MAX,
            ..settings.clone()
        };
        let scene = Scene::without_tf(Targets::default(), settings);
        let faces = Attention::default().picture(faces, &scene, &unlimited).faces;
        let Some(face) = entry.choose(faces, |face| face.measured.bounds.unwrap_or_default())
        else {
            return Ok(outcome);
        };

        let (to_face, head) = (
            View::rotation_toward(&face.measured.origin.coords, &Vector3::x()),
            face.measured.head_pose(),
        );
        let angles =
            |direction: Vector3<f64>| Angles::of(&to_face.inverse_transform_vector(&direction));
        if let Some(truth @ (Truth::InCamera(_) | Truth::Toward { .. })) = entry.gaze {
            let truth = truth.direction(
                &face.measured.origin,
                &(head * Vector3::z()),
                input.centre_below_eyes,
            );
            (outcome.true_pitch_deg, outcome.true_yaw_deg) = in_degrees(Some(angles(truth)));
        }
        let direction = face.ray.map(|ray| ray.direction);
        outcome.note(direction.map(angles), Some(angles(head * Vector3::x())));
        Ok(Self {
            sigma_deg: face.ray.map(|ray| ray.sigma_deg()),
            distance: Some(face.measured.distance()),
            contact: face.looking_at_robot,
            closed: face.eyes == Eyes::Closed,
            in_camera: direction.as_ref().map(Angles::of),
            ..outcome
        })
    }

    /// The outcome when no face is found.
    pub fn missed(entry: &Entry) -> Self {
        let (true_pitch_deg, true_yaw_deg) = in_degrees(match entry.gaze {
            Some(Truth::FromLens(angles) | Truth::InCamera(angles)) => Some(angles),
            _ => None,
        });
        let (file, person) = (entry.name.clone(), entry.person.to_string());
        Self {
            file,
            person,
            true_pitch_deg,
            true_yaw_deg,
            true_contact: entry.contact,
            true_closed: entry.closed,
            ..Default::default()
        }
    }

    fn note(&mut self, gaze: Option<Angles>, head: Option<Angles>) {
        self.found = true;
        (self.pitch_deg, self.yaw_deg) = in_degrees(gaze);
        (self.head_pitch_deg, self.head_yaw_deg) = in_degrees(head);
    }

    fn truth(&self) -> Option<Angles> {
        from_degrees(self.true_pitch_deg, self.true_yaw_deg)
    }

    fn gaze(&self) -> Option<Angles> {
        from_degrees(self.pitch_deg, self.yaw_deg)
    }

    fn head(&self) -> Option<Angles> {
        from_degrees(self.head_pitch_deg, self.head_yaw_deg)
    }

    pub fn error_deg(&self) -> Option<f64> {
        Some(self.truth()?.degrees_to(self.gaze()?))
    }
}
