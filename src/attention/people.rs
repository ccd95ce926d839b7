//! The looks of everybody whom one camera sees, from frame to frame.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use nalgebra::Point3;

use super::history::{MEMORY, PastBelief};
use super::looks::{ENTER, FaceFrame, ROBOT_ENTER, is_clear};
use super::person::Person;
use super::{
    Calibration, Event, FaceMeasurement, FrameDecision, FrameMeasurement, Liveness, Scene, Target,
};
use crate::geometry::Shape;
use crate::settings::Settings;
use crate::support::stopwatch::Stage;

/// What is looked at of another person: about the eyes and the mouth.
const HEAD: Shape = Shape::Sphere { radius: 0.07 };

/// Somebody who looks at the robot.
#[derive(Clone, Debug, PartialEq)]
pub struct Looker {
    pub id: String,
    pub eyes: Point3<f64>,
    /// For how long they have.
    pub seconds: f64,
    /// False while the face may yet turn out to be a picture.
    pub is_person: bool,
}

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
        scene: &mut Scene,
        settings: &Settings,
    ) -> FrameDecision {
        let _timed = Stage::Attention.start();
        let is_person = |face: &&FaceMeasurement| {
            face.liveness != Liveness::Picture || !settings.detect_pictures
        };
        let head = |face: &FaceMeasurement| Target {
            name: face.id.clone(),
            pose: face.origin.into(),
            shape: HEAD,
            is_surface: false,
        };
        scene.faces = faces.iter().filter(is_person).map(head).collect();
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
                .or_insert_with(|| Person::new(face.id.clone(), self.calibration.clone()));
            let now = FaceFrame { time, face: face.id.clone(), position: face.origin };
            person
                .locate(time, &face, settings)
                .then(|| person.update(&now, face, scene, settings, &mut events))
        };
        let faces: Vec<_> = faces.into_iter().filter_map(decide).collect();
        self.people.retain(|id, person| {
            if faces.iter().all(|face| face.measured.id != *id) {
                let now = FaceFrame { time, face: id.clone(), position: person.position };
                person.absent(&now, settings, &mut events);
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
        let decide = |face: FaceMeasurement| {
            let mut person = Person::new(face.id.clone(), self.calibration.clone());
            person.locate(0.0, &face, settings).then_some(())?;
            let (mut face, belief) = person.in_picture(face, scene, settings);
            let (objects, robot) = (belief.any_object(), belief.robot());
            let clear = belief
                .objects
                .first()
                .filter(|(_, lead)| is_clear(*lead, objects, robot, settings));
            face.target = clear.map(|(target, _)| target.name.clone());
            face.looking_at_robot = face.robot_probability > ROBOT_ENTER && !face.is_picture();
            let other = belief.faces.first().filter(|(_, probability)| *probability > ENTER);
            face.looking_at_face = other.map(|(other, _)| other.name.clone());
            Some(face)
        };
        FrameDecision {
            faces: faces.into_iter().filter_map(decide).collect(),
            ..Default::default()
        }
    }

    /// Ends every look, engagement and stay at the last frame's time: the video is over, or the camera has stalled.
    pub fn end_all(&mut self) -> Vec<Event> {
        let (mut events, time) = (Vec::new(), self.time.unwrap_or_default());
        for (id, person) in &mut self.people {
            let now = FaceFrame { time, face: id.clone(), position: person.position };
            person.leave(&now, &mut events);
        }
        events
    }

    pub fn lookers(&self) -> impl Iterator<Item = Looker> {
        self.people.iter().filter_map(|(id, person)| {
            let (seconds, is_person) =
                (self.time? - person.robot.since()?, person.liveness == Liveness::Person);
            Some(Looker { id: id.clone(), eyes: person.position, seconds, is_person })
        })
    }

    /// The ids between their `face_arrived` and `face_left`, each with its liveness and whether it
    /// is engaged.
    pub fn present(&self) -> impl Iterator<Item = (&str, Liveness, bool)> {
        let present = self.people.iter().filter(|(_, person)| person.engagement.is_present());
        present.map(|(id, person)| (id.as_str(), person.liveness, person.engagement.is_engaged()))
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
