//! From rays to looks and picks. Pure logic over times and rays: no pixels, no network, no ROS.

mod belief;
mod look;
mod object_looks;
mod robot_look;
mod targets;

use std::collections::BTreeMap;

use nalgebra::Point3;

use belief::Belief;
use look::{ENTER, Moment};
use object_looks::{CLEAR_SHARE, ObjectLooks};
use robot_look::RobotLook;
pub use targets::{MAX_TARGETS, Shape, Target, Targets};

use crate::report::{Event, FaceReport, FrameReport};
use crate::settings::Settings;

/// Who is inside a distance limit stays inside until this many times the limit.
const LIMIT_SLACK: f64 = 1.05;

#[derive(Default)]
struct Person {
    position: Point3<f64>,
    /// Which of the limits they were inside when last seen.
    reported: bool,
    near_robot: bool,
    near_objects: bool,
    robot: RobotLook,
    objects: ObjectLooks,
}

#[derive(Default)]
pub struct Attention {
    people: BTreeMap<String, Person>,
    time: Option<f64>,
}

impl Attention {
    /// Decides the next frame of a video. Faces outside the distance limits are left out.
    pub fn update(
        &mut self,
        time: f64,
        mut faces: Vec<FaceReport>,
        targets: &Targets,
        settings: &Settings,
    ) -> FrameReport {
        // Across a jump in time nobody knows what the eyes did.
        let jumped =
            self.time.is_some_and(|last| !(0.0..=settings.camera_timeout).contains(&(time - last)));
        let mut events = if jumped { self.end_all() } else { Vec::new() };
        self.time = Some(time);

        faces.retain_mut(|face| {
            let person = self.people.entry(face.id.clone()).or_default();
            let Some(belief) = person.observe(face, targets, settings) else { return false };
            let now = Moment {
                time,
                face: &face.id,
                position: face.origin,
                eyes_closed: face.eyes_closed,
            };
            let direction = face.ray().map(|ray| ray.direction).unwrap_or_default();
            person.robot.update(&now, face.robot_probability, settings, &mut events);
            person.objects.update(&now, &direction, &belief, settings, &mut events);
            face.looking_at_robot = person.robot.since().is_some();
            face.target = person.objects.target().map(str::to_owned);
            true
        });
        self.people.retain(|id, person| {
            if faces.iter().any(|face| face.id == *id) {
                return true;
            }
            let now = Moment { time, face: id, position: person.position, eyes_closed: false };
            person.robot.update(&now, 0.0, settings, &mut events);
            person.objects.update(
                &now,
                &Default::default(),
                &Belief::default(),
                settings,
                &mut events,
            );
            !(person.robot.is_idle() && person.objects.is_idle())
        });
        FrameReport { time, faces, events }
    }

    /// Ends every look at the last frame's time: the video is over, or the camera has stalled.
    pub fn end_all(&mut self) -> Vec<Event> {
        let (mut events, time) = (Vec::new(), self.time.take().unwrap_or_default());
        for (id, mut person) in std::mem::take(&mut self.people) {
            let now = Moment { time, face: &id, position: person.position, eyes_closed: false };
            person.robot.end(&now, &mut events);
            person.objects.end(&now, &mut events);
        }
        events
    }

    /// The eyes of whoever has looked at the robot longest.
    pub fn looker(&self) -> Option<Point3<f64>> {
        let lookers = self
            .people
            .values()
            .filter_map(|person| Some((person.robot.since()?, person.position)));
        lookers.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position)
    }
}

/// Decides a picture that stands alone: no dwell and no events.
pub fn judge_picture(
    mut faces: Vec<FaceReport>,
    targets: &Targets,
    settings: &Settings,
) -> FrameReport {
    faces.retain_mut(|face| {
        let Some(belief) = Person::default().observe(face, targets, settings) else { return false };
        let needed = ENTER.max(CLEAR_SHARE * (belief.any_object() + belief.robot));
        face.looking_at_robot = face.robot_probability > ENTER;
        face.target = belief
            .objects
            .first()
            .filter(|(_, lead)| *lead > needed)
            .map(|(target, _)| target.name.clone());
        true
    });
    FrameReport { faces, ..Default::default() }
}

impl Person {
    /// Fills in the face's distance and robot probability, and says what it may be looking at.
    /// `None` for a face that is too near or too far to be reported.
    fn observe<'a>(
        &mut self,
        face: &mut FaceReport,
        targets: &'a Targets,
        settings: &Settings,
    ) -> Option<Belief<'a>> {
        let distance = face.origin.coords.norm();
        let slack = |inside: bool| if inside { LIMIT_SLACK } else { 1.0 };
        let reported = slack(self.reported);
        self.reported = (settings.min_distance / reported..=settings.max_distance * reported)
            .contains(&distance);
        self.near_robot = distance <= settings.robot_max_distance * slack(self.near_robot);
        self.near_objects = distance <= settings.pick_max_face_distance * slack(self.near_objects);
        self.position = face.origin;
        face.distance = distance;
        if !self.reported {
            return None;
        }
        let in_reach = |target: &&Target| {
            let limit =
                settings.pick_max_distance * slack(self.objects.target() == Some(&target.name));
            self.near_objects && (target.centre() - face.origin).norm() <= limit
        };
        let belief = face.ray().map(|ray| {
            Belief::new(&face.origin, &ray, settings.robot_radius, targets.iter().filter(in_reach))
        });
        let belief = belief.unwrap_or_default();
        face.robot_probability = if self.near_robot { belief.robot } else { 0.0 };
        Some(belief)
    }
}
