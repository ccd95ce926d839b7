//! A table, a camera and made-up rays.

use nalgebra::Point3;
use prap_gaze::attention::{Attention, Shape, Surroundings, Target, Targets};
use prap_gaze::report::{Event, EventKind, FaceReport};
use prap_gaze::settings::Settings;

pub const FRAME: f64 = 1.0 / 30.0;
pub const ROBOT: Point3<f64> = Point3::new(0.0, 0.0, 0.0);
pub const AWAY: Point3<f64> = Point3::new(2.0, -1.0, 0.0);
pub const CUP: Shape = Shape::Sphere { radius: 0.02 };

pub fn on_table(x: f64) -> Point3<f64> {
    Point3::new(x, 0.45, 0.5)
}

pub fn looking(distance: f64, at: Point3<f64>) -> FaceReport {
    let origin = Point3::new(0.0, 0.0, distance);
    FaceReport {
        id: "abcde".into(),
        origin,
        direction: Some((at - origin).normalize()),
        sigma_deg: Some(4.0),
        ..Default::default()
    }
}

pub struct Stage {
    pub attention: Attention,
    pub settings: Settings,
    pub around: Surroundings,
    pub time: f64,
    pub events: Vec<Event>,
}

impl Default for Stage {
    fn default() -> Self {
        let settings = Settings::default();
        let around = Surroundings::without_tf(Targets::default(), &settings);
        Self { attention: Attention::default(), settings, around, time: 0.0, events: Vec::new() }
    }
}

impl Stage {
    pub fn with_cups(xs: &[f64]) -> Self {
        let names = ["cup0", "cup1", "cup2", "cup3"];
        let mut stage = Self::default();
        stage.put(
            &names
                .into_iter()
                .zip(xs)
                .map(|(name, x)| (name, on_table(*x), CUP))
                .collect::<Vec<_>>(),
        );
        stage
    }

    pub fn put(&mut self, things: &[(&str, Point3<f64>, Shape)]) {
        let target = |(name, place, shape): &(&str, Point3<f64>, Shape)| {
            Ok(Target { name: (*name).to_owned(), pose: (*place).into(), shape: shape.clone() })
        };
        self.around.targets = Targets::new(things.iter().map(target)).expect("they are valid");
    }

    /// Shows the faces for a time, and returns the kinds of the events that this gives.
    pub fn hold(&mut self, seconds: f64, faces: &[FaceReport]) -> Vec<EventKind> {
        let before = self.events.len();
        for _ in 0..(seconds / FRAME).round() as usize {
            self.frame(faces.to_vec());
        }
        self.events[before..].iter().map(|event| event.kind).collect()
    }

    /// Shows a face for one frame, and returns what is reported of it.
    pub fn see(&mut self, face: FaceReport) -> FaceReport {
        self.frame(vec![face]).remove(0)
    }

    fn frame(&mut self, faces: Vec<FaceReport>) -> Vec<FaceReport> {
        let report = self.attention.update(self.time, faces, &self.around, &self.settings);
        self.events.extend(report.events);
        self.time += FRAME;
        report.faces
    }
}
