//! The looks of everybody whom one camera sees, from frame to frame.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use nalgebra::Point3;

use super::history::{MEMORY, PastBelief};
use super::looks::{FaceFrame, Gap, ROBOT_ENTER, is_clear};
use super::person::Person;
use super::{Calibration, Event, FaceMeasurement, FrameDecision, FrameMeasurement, Scene};
use crate::settings::Settings;
use crate::support::stopwatch::Stage;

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
        FrameMeasurement { time, faces, still }: FrameMeasurement,
        scene: &Scene,
        settings: &Settings,
    ) -> FrameDecision {
        let _timed = Stage::Attention.start();
        if still {
            return self.picture(faces, scene, settings);
        }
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

        let decide = |face: FaceMeasurement| {
            let person = (self.people.entry(face.id.clone()))
                .or_insert_with(|| Person::new(self.calibration.clone()));
            let now = FaceFrame { time, face: face.id.clone(), position: face.origin };
            person
                .locate(time, &face, settings)
                .then(|| person.update(&now, face, scene, settings, &mut events))
        };
        let faces: Vec<_> = faces.into_iter().filter_map(decide).collect();
        self.people.retain(|id, person| {
            if faces.iter().all(|face| face.measured.id != *id) {
                let now = FaceFrame { time, face: id.clone(), position: person.position };
                person.miss(&now, Gap::Unseen, settings, &mut events);
            }
            !person.is_forgotten(time)
        });
        FrameDecision { time, faces, events }
    }

    /// Decides a picture that stands alone: no filter, no dwell and no events.
    pub fn picture(
        &self,
        faces: Vec<FaceMeasurement>,
        scene: &Scene,
        settings: &Settings,
    ) -> FrameDecision {
        let decide = |face| {
            let mut person = Person::new(self.calibration.clone());
            person.locate(0.0, &face, settings).then_some(())?;
            let (mut face, belief) = person.in_picture(face, scene, settings);
            let (objects, robot) = (belief.any_object(), belief.robot());
            let clear = belief
                .objects
                .first()
                .filter(|(_, lead)| is_clear(*lead, objects, robot, settings));
            face.target = clear.map(|(target, _)| target.name.clone());
            face.looking_at_robot = face.robot_probability > ROBOT_ENTER;
            Some(face)
        };
        FrameDecision {
            faces: faces.into_iter().filter_map(decide).collect(),
            ..Default::default()
        }
    }

    /// Ends every look at the last frame's time: the video is over, or the camera has stalled.
    pub fn end_all(&mut self) -> Vec<Event> {
        let (mut events, time) = (Vec::new(), self.time.unwrap_or_default());
        for (id, person) in &mut self.people {
            let now = FaceFrame { time, face: id.clone(), position: person.position };
            person.end_looks(&now, &mut events);
        }
        events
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

    pub(super) fn ids(&self) -> impl Iterator<Item = &str> {
        self.people.keys().map(String::as_str)
    }

    /// The remembered frames in which a face had a gaze, oldest first.
    pub(super) fn history_of(&self, face: &str) -> impl DoubleEndedIterator<Item = &PastBelief> {
        self.people.get(face).into_iter().flat_map(|person| &person.history)
    }
}

pub(super) fn unknown(face: &str) -> String {
    format!("no face {face:?} has been seen in the last {MEMORY} s")
}
