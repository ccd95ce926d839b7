//! A table, a camera and made-up rays.

use nalgebra::{Isometry3, Point3, Vector3};
use prap_gaze::attention::EventKind::{Disengaged, Engaged, FaceArrived, FaceLeft};
use prap_gaze::attention::planner::Cameras;
use prap_gaze::attention::{
    Calibration, CameraAttention, Event, EventKind, Eyes, FaceDecision, FaceMeasurement,
    FrameMeasurement, Target, TargetFile, TargetSet,
};
use prap_gaze::geometry::{CameraFrames, Header, Ray, Shape, TfTree};
use prap_gaze::settings::Settings;

pub const FRAME: f64 = 1.0 / 30.0;
pub const ROBOT: Point3<f64> = Point3::new(0.0, 0.0, 0.0);
pub const AWAY: Point3<f64> = Point3::new(2.0, -1.0, 0.0);
pub const CUP: Shape = Shape::Sphere { radius: 0.02 };

pub fn on_table(x: f64) -> Point3<f64> {
    Point3::new(x, 0.45, 0.5)
}

pub fn ray(direction: Vector3<f64>) -> Option<Ray> {
    Some(Ray { direction: direction.normalize(), sigma_deg: 4.0 })
}

pub fn looking(distance: f64, at: Point3<f64>) -> FaceMeasurement {
    let origin = Point3::new(0.0, 0.0, distance);
    FaceMeasurement { id: "abcde".into(), origin, ray: ray(at - origin), ..Default::default() }
}

/// No gaze at all.
pub fn with_eyes(eyes: Eyes) -> FaceMeasurement {
    FaceMeasurement { eyes, ray: None, ..looking(1.0, ROBOT) }
}

pub fn target(name: &str, place: Point3<f64>, shape: Shape) -> Target {
    Target { name: name.to_owned(), pose: place.into(), shape, is_surface: false }
}

pub struct Stage {
    pub camera: CameraAttention,
    pub settings: Settings,
    pub tf: TfTree,
    /// The next frame's stamp, and the clock.
    pub time: f64,
    /// Those about looks, and those about presence and engagement.
    pub events: Vec<Event>,
    pub social_events: Vec<Event>,
    /// Those of the last frame.
    pub warnings: Vec<String>,
}

impl Default for Stage {
    fn default() -> Self {
        Self {
            camera: CameraAttention::new(TargetFile::default().into(), Calibration::default()),
            settings: Settings::default(),
            tf: TfTree::default(),
            time: 100.0,
            events: Vec::new(),
            social_events: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Stage {
    pub fn with_cups(xs: &[f64]) -> Self {
        let mut stage = Self::default();
        let cup = |(index, x): (usize, &f64)| target(&format!("cup{index}"), on_table(*x), CUP);
        stage.put(xs.iter().enumerate().map(cup));
        stage
    }

    /// Replaces the targets with these, in the camera's frame.
    pub fn put(&mut self, targets: impl IntoIterator<Item = Target>) {
        let given = targets.into_iter().map(|target| (target, Header::default())).collect();
        self.camera.targets.replace(TargetSet::new(given, f64::INFINITY).expect("they are valid"));
    }

    /// Puts the camera somewhere in `odom`, which becomes the fixed frame.
    pub fn move_camera(&mut self, odom_from_camera: Isometry3<f64>) {
        self.settings.fixed_frame = "odom".into();
        self.tf.insert("odom", "camera", Some(self.time), odom_from_camera).expect("it is finite");
    }

    pub fn cameras(&mut self) -> Cameras<'_> {
        Cameras(vec![&mut self.camera])
    }

    /// Shows the faces for a time, and returns the kinds of the events that this gives.
    pub fn hold(&mut self, seconds: f64, faces: &[FaceMeasurement]) -> Vec<EventKind> {
        let before = self.events.len();
        for _ in 0..(seconds / FRAME).round() as usize {
            self.frame(faces.to_vec());
        }
        self.events[before..].iter().map(|event| event.kind).collect()
    }

    /// Shows a face for one frame, and returns what is decided of it.
    pub fn see(&mut self, face: FaceMeasurement) -> FaceDecision {
        self.frame(vec![face])[0].clone()
    }

    pub fn frame(&mut self, faces: Vec<FaceMeasurement>) -> &[FaceDecision] {
        let (image, fixed) =
            (&Header { frame_id: "camera".into(), stamp: self.time }, &self.settings.fixed_frame);
        let frames = CameraFrames { tf: &self.tf, image, first_camera: None, fixed };
        let measured = FrameMeasurement { time: self.time, faces, still: false };
        self.warnings = self.camera.update(measured, self.time, &frames, &self.settings);
        for event in self.camera.latest.decision.events.clone() {
            let is_look = !matches!(event.kind, FaceArrived | FaceLeft | Engaged | Disengaged);
            if is_look { &mut self.events } else { &mut self.social_events }.push(event);
        }
        self.time += FRAME;
        &self.camera.latest.decision.faces
    }
}
