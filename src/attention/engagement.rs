//! Whether one face is there, how it moves, and whether it is engaged with the robot.
//!
//! Somebody is engaged who has stopped or is approaching, and keeps returning their gaze to the
//! robot. A passer-by who glances is not, and a glance away does not end it.

use nalgebra::{Point3, Vector3};

use super::looks::FaceFrame;
use super::{Event, EventKind, Eyes, FaceDecision, Liveness, Scene};
use crate::settings::Settings;
use crate::support::recent::Recent;

/// Seconds of positions that a velocity is fitted to.
const VELOCITY_WINDOW: f64 = 0.5;
/// Slower than this, in metres a second, somebody has stopped.
const STANDING: f64 = 0.45;
/// Somebody who walks is approaching if their path passes the camera within this many metres.
const APPROACH: f64 = 0.5;
/// The gaze counts as on the robot above this probability. It is lower than for a look, so that
/// people with a large personal offset are engaged too.
const ATTENDING: f64 = 0.45;
/// Where the eyes are hidden, a head counts that points within this of the camera.
const FACING_DEG: f64 = 22.0;
/// The dwell on the robot may be spread over this many times its length.
const DWELL_WINDOW: f64 = 4.0;
/// Walking on for this many seconds ends an engagement.
const WALKING_ON: f64 = 1.0;

/// From a start event to its end event.
#[derive(Clone, Copy)]
struct Episode {
    since: f64,
    /// The latest frame that kept it going.
    last: f64,
}

impl Episode {
    fn event(&self, kind: EventKind, now: &FaceFrame) -> Event {
        Event::new(kind, now, self.since, self.last, 1.0)
    }
}

#[derive(Default)]
pub struct Engagement {
    presence: Option<Episode>,
    engagement: Option<Episode>,
    /// In the fixed frame, each with its time.
    positions: Recent<(f64, Point3<f64>)>,
    /// The time of each recent frame on the robot, and the seconds that it stands for.
    attending: Recent<(f64, f64)>,
    last_not_passing: f64,
}

impl Engagement {
    /// Notes a frame that shows the face, before any of its looks.
    pub fn arrive(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        if self.presence.is_none() {
            let presence = self.presence.insert(Episode { since: now.time, last: now.time });
            events.push(presence.event(EventKind::FaceArrived, now));
        }
    }

    /// Gives the face its velocity, and says whether it is engaged. `is_near` is for `robot.max_distance`.
    pub fn update(
        &mut self,
        now: &FaceFrame,
        face: &mut FaceDecision,
        is_near: bool,
        scene: &Scene,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        let (time, origin) = (now.time, face.measured.origin);
        let interval = self
            .presence
            .as_mut()
            .map_or(0.0, |presence| time - std::mem::replace(&mut presence.last, time));
        if interval > 2.0 * VELOCITY_WINDOW {
            self.positions = Recent::default();
        }
        self.positions.push(time, (time, scene.fixed_from_camera * origin), VELOCITY_WINDOW);
        face.velocity = scene.fixed_from_camera.inverse() * self.velocity();

        let is_passing = is_passing(&origin, &face.velocity);
        if !is_passing {
            self.last_not_passing = time;
        }
        let faces_robot = face.measured.head.is_some_and(|head| {
            (head * Vector3::x()).angle(&-origin.coords).to_degrees() < FACING_DEG
        });
        let attends = is_near
            && (face.robot_probability > ATTENDING || (face.eyes == Eyes::Hidden && faces_robot));
        let window = DWELL_WINDOW * settings.engagement_dwell;
        if attends && !is_passing && interval > 0.0 {
            self.attending.push(time, (time, interval.min(VELOCITY_WINDOW)), window);
            self.engagement.iter_mut().for_each(|engagement| engagement.last = time);
            let recent = || self.attending.iter().filter(|(then, _)| time - then <= window);
            let has_dwelt =
                recent().map(|(_, seconds)| seconds).sum::<f64>() >= settings.engagement_dwell;
            // Not while it may yet turn out to be a picture.
            if self.engagement.is_none() && has_dwelt && face.liveness == Liveness::Person {
                let since = recent().next().map_or(time, |(first, _)| *first);
                events.push(
                    self.engagement
                        .insert(Episode { since, last: time })
                        .event(EventKind::Engaged, now),
                );
            }
        }
        if face.liveness == Liveness::Picture || time - self.last_not_passing > WALKING_ON {
            self.disengage(now, events);
        }
        self.release(now, settings, events);
        face.engaged = self.is_engaged();
    }

    /// Ends what has not been kept going for its release time.
    pub fn release(&mut self, now: &FaceFrame, settings: &Settings, events: &mut Vec<Event>) {
        if self
            .engagement
            .is_some_and(|engagement| now.time - engagement.last > settings.engagement_release)
        {
            self.disengage(now, events);
        }
    }

    pub fn is_overdue(&self, time: f64, settings: &Settings) -> bool {
        self.presence.is_some_and(|presence| time - presence.last > settings.presence_release)
    }

    pub fn leave(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        self.disengage(now, events);
        events.extend(self.presence.map(|presence| presence.event(EventKind::FaceLeft, now)));
        *self = Self::default();
    }

    fn disengage(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        if let Some(engagement) = self.engagement.take() {
            events.push(engagement.event(EventKind::Disengaged, now));
            self.attending = Recent::default();
        }
    }

    pub fn is_present(&self) -> bool {
        self.presence.is_some()
    }

    pub fn is_engaged(&self) -> bool {
        self.engagement.is_some()
    }

    /// The slope of the least-squares line through the recent positions.
    fn velocity(&self) -> Vector3<f64> {
        let Some((start, first)) = self.positions.iter().next() else { return Vector3::zeros() };
        let times = || self.positions.iter().map(|(time, _)| time - start);
        let mean = times().sum::<f64>() / times().len() as f64;
        let spread: f64 = times().map(|time| (time - mean).powi(2)).sum();
        let weighted =
            self.positions.iter().map(|(time, place)| (place - first) * (time - start - mean));
        if spread > 0.0 { weighted.sum::<Vector3<f64>>() / spread } else { Vector3::zeros() }
    }
}

/// Whether somebody walks, but not toward the camera.
fn is_passing(origin: &Point3<f64>, velocity: &Vector3<f64>) -> bool {
    let Some(heading) = velocity.try_normalize(STANDING) else { return false };
    // People walk level, so a camera that is lower or higher than their eyes is not missed for that.
    let nearest = origin.coords - heading * origin.coords.dot(&heading);
    origin.coords.dot(&heading) > 0.0 || nearest.xz().norm() > APPROACH
}
