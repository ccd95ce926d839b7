//! From rays to looks and picks. Pure logic over times and rays: no pixels, no network, no ROS.

mod belief;
mod look;
mod object_looks;
mod person;
mod resolve;
mod robot_look;
mod shape;
mod surroundings;
mod targets;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use nalgebra::Point3;

use look::{Moment, ROBOT_ENTER};
use object_looks::is_clear;
use person::Person;
use resolve::MEMORY;
pub use resolve::{Answer, Question};
pub use shape::Shape;
pub use surroundings::Surroundings;
pub use targets::{MAX_TARGETS, Target, TargetFile, Targets};

use crate::gaze::Calibration;
use crate::report::{Event, FaceReport, FrameReport};
use crate::settings::Settings;
use crate::stopwatch::Stage;

#[derive(Default)]
pub struct Attention {
    people: BTreeMap<String, Person>,
    /// Of the last frame.
    time: Option<f64>,
    /// What every face starts with.
    calibration: Calibration,
}

impl Attention {
    /// For pictures of one known person.
    pub fn calibrated(calibration: Calibration) -> Self {
        Self { calibration, ..Default::default() }
    }

    /// Decides the next frame of a video. Faces outside the distance limits are left out.
    pub fn update(
        &mut self,
        time: f64,
        mut faces: Vec<FaceReport>,
        around: &Surroundings,
        settings: &Settings,
    ) -> FrameReport {
        let _timed = Stage::Attention.start();
        let step = self.time.map_or(0.0, |last| time - last);
        // Across a jump in time nobody knows what the eyes did.
        let mut events = if (0.0..=settings.camera_timeout).contains(&step) {
            Vec::new()
        } else {
            self.end_all()
        };
        self.time = Some(time);
        for person in self.people.values_mut().filter(|_| step < 0.0) {
            person.history.clear();
            person.last_seen += step;
        }

        let moment = |face, position, eyes_closed| Moment {
            time,
            face,
            position,
            eyes_closed,
            fixed_from_camera: around.fixed_from_camera,
        };
        faces.retain_mut(|face| {
            let person = (self.people.entry(face.id.clone()))
                .or_insert_with(|| Person::new(self.calibration.clone()));
            let Some(seen) = person.observe(time, face, around, settings) else { return false };
            let now = moment(face.id.clone(), face.origin, face.eyes_closed);
            person.decide(&now, face, &seen, settings, &mut events);
            true
        });
        self.people.retain(|id, person| {
            if faces.iter().all(|face| face.id != *id) {
                person.miss(&moment(id.clone(), person.position, false), settings, &mut events);
            }
            !person.is_forgotten(time)
        });
        FrameReport { time, faces, events }
    }

    /// Decides a picture that stands alone: no filter, no dwell and no events.
    pub fn picture(
        &self,
        mut faces: Vec<FaceReport>,
        around: &Surroundings,
        settings: &Settings,
    ) -> FrameReport {
        faces.retain_mut(|face| {
            let mut person = Person::new(self.calibration.clone());
            let Some(seen) = person.observe(0.0, face, around, settings) else { return false };
            let (objects, robot) = (seen.belief.any_object(), seen.belief.robot());
            let clear = seen
                .belief
                .objects
                .first()
                .filter(|(_, lead)| is_clear(*lead, objects, robot, settings));
            face.target = clear.map(|(target, _)| target.name.clone());
            face.looking_at_robot = face.robot_probability > ROBOT_ENTER;
            true
        });
        FrameReport { faces, ..Default::default() }
    }

    /// Ends every look at the last frame's time: the video is over, or the camera has stalled.
    pub fn end_all(&mut self) -> Vec<Event> {
        let (mut events, time) = (Vec::new(), self.time.unwrap_or_default());
        for (id, person) in &mut self.people {
            let now =
                Moment { time, face: id.clone(), position: person.position, ..Default::default() };
            person.end_looks(&now, &mut events);
        }
        events
    }

    /// The same, and forgets everybody, for a video that has nothing to do with this one.
    pub fn start_over(&mut self) -> Vec<Event> {
        let ends = self.end_all();
        (self.people, self.time) = Default::default();
        ends
    }

    /// Whoever has looked at the robot longest: for how long, and where their eyes are.
    pub fn looker(&self) -> Option<(f64, Point3<f64>)> {
        let lookers = self
            .people
            .values()
            .filter_map(|person| Some((self.time? - person.robot.since()?, person.position)));
        lookers.max_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub fn knows(&self, face: &str) -> bool {
        self.people.contains_key(face)
    }

    /// A face's calibration, which is forgotten with the face.
    pub fn calibration_of(&mut self, face: &str) -> Result<&mut Calibration> {
        let person = self.people.get_mut(face).with_context(|| unknown(face))?;
        Ok(&mut person.calibration)
    }

    /// Which of the targets was meant. Each of the other cameras has the span in its own time.
    pub fn resolve(
        &self,
        question: &Question,
        targets: &Targets,
        other_cameras: &[(&Self, RangeInclusive<f64>)],
    ) -> Result<Answer> {
        let (span, now) = (&question.span, self.time.context("no image has been processed")?);
        ensure!(!span.is_empty(), "the span ends before it starts");
        let age = now - span.end();
        ensure!(age <= MEMORY, "the span ended {age:.0} s ago, and gaze is kept for {MEMORY} s");
        let lead = span.start() - now;
        ensure!(lead <= 1.0, "the span starts {lead:.0} s after the last image's stamp");
        if let Some(face) = &question.face {
            ensure!(self.people.contains_key(face), unknown(face));
        }
        let mut faces = Vec::new();
        for (attention, span) in [(self, span.clone())].iter().chain(other_cameras) {
            let asked = attention
                .people
                .iter()
                .filter(|(id, _)| question.face.as_ref().is_none_or(|face| face == *id));
            for (id, person) in asked {
                faces.push((
                    id.as_str(),
                    person.history.iter().filter(|glimpse| span.contains(&glimpse.time)).collect(),
                ));
            }
        }
        question.answer(&faces, targets)
    }
}

fn unknown(face: &str) -> String {
    format!("no face {face:?} has been seen in the last {MEMORY} s")
}
