//! One face's look at one thing, with dwell before it starts and release before it ends.

use nalgebra::Point3;

use crate::report::{Event, EventKind};

/// A look begins above the first probability and goes on above the second.
pub const ENTER: f64 = 0.55;
pub const STAY: f64 = 0.3;
/// Eyes that are closed for less than this many seconds have only blinked.
const BLINK: f64 = 0.5;
/// Before a look has started, it survives gaps of this many seconds.
const PENDING_GAP: f64 = 0.07;
/// Keeps the rounding of stamps from deciding a dwell that is a whole number of frames.
const TOLERANCE: f64 = 1e-4;

/// One face in the frame that is being decided.
pub struct Moment<'a> {
    pub time: f64,
    pub face: &'a str,
    pub position: Point3<f64>,
    pub eyes_closed: bool,
}

pub struct Look {
    pub since: f64,
    last: f64,
    probability_sum: f64,
    frames: u32,
    pub started: bool,
}

impl Look {
    pub fn new(time: f64) -> Self {
        Self { since: time, last: time, probability_sum: 0.0, frames: 0, started: false }
    }

    /// This frame shows the look.
    pub fn confirm(&mut self, time: f64, probability: f64) {
        self.last = time;
        self.probability_sum += probability;
        self.frames += 1;
    }

    pub fn has_lasted(&self, seconds: f64) -> bool {
        self.last - self.since >= seconds - TOLERANCE
    }

    /// Whether a look that this frame does not show is over.
    pub fn is_over(&self, now: &Moment, release: f64) -> bool {
        let allowed = match (self.started, now.eyes_closed) {
            (false, _) => release.min(PENDING_GAP),
            (true, false) => release,
            (true, true) => release.max(BLINK),
        };
        now.time - self.last >= allowed - TOLERANCE
    }

    pub fn probability(&self) -> f64 {
        self.probability_sum / f64::from(self.frames.max(1))
    }

    pub fn event(&self, kind: EventKind, now: &Moment) -> Event {
        Event {
            kind,
            face: now.face.to_owned(),
            target: None,
            time: now.time,
            duration: now.time - self.since,
            probability: self.probability(),
            candidates: Vec::new(),
            face_position: now.position,
            target_pose: None,
        }
    }
}
