//! What is kept about one face from frame to frame.

use std::collections::VecDeque;

use nalgebra::{Point3, Vector3};

use super::belief::Belief;
use super::filter::GazeFilter;
use super::history::{MEMORY, PastBelief};
use super::looks::{FaceFrame, ObjectLooks, RobotLook};
use super::{Calibration, Event, FaceDecision, FaceMeasurement, Scene, Target};
use crate::geometry::Ray;
use crate::settings::Settings;

/// Who is inside a distance limit stays inside until this many times the limit.
const LIMIT_SLACK: f64 = 1.05;

#[derive(Default)]
pub struct Person {
    pub position: Point3<f64>,
    pub last_seen: f64,
    pub calibration: Calibration,
    pub history: VecDeque<PastBelief>,
    pub robot: RobotLook,
    objects: ObjectLooks,
    filter: GazeFilter,
    /// Which of the limits they were inside when last seen.
    reported: bool,
    near_robot: bool,
    near_objects: bool,
}

/// What one frame shows of a person's gaze.
#[derive(Default)]
pub struct Observation<'a> {
    pub belief: Belief<'a>,
    /// Calibrated but not filtered, so that it still shows whether the gaze rests.
    pub direction: Vector3<f64>,
}

impl Person {
    pub fn new(calibration: Calibration) -> Self {
        Self { calibration, ..Default::default() }
    }

    /// Gives the face its calibrated and filtered ray, its distance and its probabilities.
    /// `None` for a face that is too near or too far to be reported.
    pub fn observe<'a>(
        &mut self,
        time: f64,
        face: FaceMeasurement,
        scene: &'a Scene,
        settings: &Settings,
    ) -> Option<(FaceDecision, Observation<'a>)> {
        let distance = face.distance();
        let slack = |inside: bool| if inside { LIMIT_SLACK } else { 1.0 };
        let reported = slack(self.reported);
        self.reported = (settings.min_distance / reported..=settings.max_distance * reported)
            .contains(&distance);
        self.near_robot = distance <= settings.robot_max_distance * slack(self.near_robot);
        self.near_objects = distance <= settings.pick_max_face_distance * slack(self.near_objects);
        (self.position, self.last_seen) = (face.origin, time);
        if !self.reported {
            return None;
        }
        let mut face = FaceDecision {
            measured: face,
            calibrated: !self.calibration.looks().is_empty(),
            nothing_probability: 1.0,
            ..Default::default()
        };
        let Some(mut ray) = self.calibration.correct(&face.measured) else {
            return Some((face, Observation::default()));
        };
        let (direction, turn) = (ray.direction, &scene.fixed_from_camera);
        ray.direction =
            turn.inverse() * self.filter.update(time, turn * direction, settings.filter_window);
        face.ray = Some(Ray { direction: ray.direction, sigma_deg: ray.sigma_deg() });

        let in_reach = |target: &&Target| {
            let limit =
                settings.pick_max_distance * slack(self.objects.target() == Some(&target.name));
            self.near_objects && (target.centre() - ray.origin).norm() <= limit
        };
        let belief = Belief::new(&ray, scene.robot.iter(), scene.targets.iter().filter(in_reach));
        if self.near_robot {
            face.robot_probability = belief.robot();
            face.robot_part = belief.parts.first().map(|(part, _)| part.name.clone());
        }
        face.nothing_probability -= face.robot_probability + belief.any_object();
        face.target_probabilities =
            belief.objects.iter().map(|(target, p)| (target.name.clone(), *p)).collect();
        Some((face, Observation { belief, direction }))
    }

    /// Moves the looks on by one frame that shows the face.
    pub fn decide(
        &mut self,
        now: &FaceFrame,
        face: &mut FaceDecision,
        seen: &Observation,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        self.robot.update(now, face.robot_probability, settings, events);
        face.outcome = self.objects.update(now, seen, settings, events);
        face.looking_at_robot = self.robot.since().is_some();
        face.target = self.objects.target().map(str::to_owned);
        while self.history.front().is_some_and(|oldest| now.time - oldest.time > MEMORY) {
            self.history.pop_front();
        }
        if face.ray.is_some() {
            self.history.push_back(PastBelief::of(now.time, &seen.belief));
        }
    }

    /// The same for a frame without it.
    pub fn miss(&mut self, now: &FaceFrame, settings: &Settings, events: &mut Vec<Event>) {
        self.robot.update(now, 0.0, settings, events);
        self.objects.update(now, &Observation::default(), settings, events);
    }

    pub fn end_looks(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        self.robot.end(now, events);
        self.objects.end(now, events);
        self.filter = GazeFilter::default();
    }

    pub fn is_forgotten(&self, time: f64) -> bool {
        time - self.last_seen > MEMORY && self.robot.is_idle() && self.objects.is_idle()
    }
}
