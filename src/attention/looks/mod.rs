//! One face's look at one thing, with dwell before it starts and release before it ends.

mod objects;
mod robot;

use nalgebra::{Point3, UnitQuaternion};

pub use objects::{ObjectLooks, is_clear};
pub use robot::RobotLook;

use super::{Event, EventKind};

/// A look at an object begins above the first probability and goes on above the second.
pub const ENTER: f64 = 0.55;
pub const STAY: f64 = 0.3;
/// The same for the robot, which should not turn to everybody who looks past it.
pub const ROBOT_ENTER: f64 = 0.77;
pub const ROBOT_STAY: f64 = 0.55;
/// Seconds that a blink may take, with the frames beside it in which the lids hide the gaze.
const BLINK: f64 = 0.6;
/// Before a look has started, it survives gaps of this many seconds.
const PENDING_GAP: f64 = 0.07;
/// Keeps the rounding of stamps from deciding a dwell that is a whole number of frames.
const TOLERANCE: f64 = 1e-4;

/// One face in the frame that is being decided.
#[derive(Default)]
pub struct FaceFrame {
    pub time: f64,
    pub face: String,
    pub position: Point3<f64>,
    pub eyes_closed: bool,
    pub fixed_from_camera: UnitQuaternion<f64>,
}

#[derive(Default)]
pub struct Look {
    pub since: f64,
    last: f64,
    /// Whether the eyes have closed since `last`.
    blinked: bool,
    probability_sum: f64,
    frames: u32,
    pub started: bool,
}

impl Look {
    pub fn new(time: f64) -> Self {
        Self { since: time, last: time, ..Default::default() }
    }

    /// This frame shows the look.
    pub fn confirm(&mut self, time: f64, probability: f64) {
        (self.last, self.blinked) = (time, false);
        self.probability_sum += probability;
        self.frames += 1;
    }

    pub fn has_lasted(&self, seconds: f64) -> bool {
        self.last - self.since >= seconds - TOLERANCE
    }

    /// This frame does not show the look. Returns whether that ends it.
    pub fn miss(&mut self, now: &FaceFrame, release: f64) -> bool {
        self.blinked |= now.eyes_closed;
        let allowed = match (self.started, self.blinked) {
            (false, _) => release.min(PENDING_GAP),
            (true, false) => release,
            (true, true) => release.max(BLINK),
        };
        now.time - self.last >= allowed - TOLERANCE
    }

    pub fn event(&self, kind: EventKind, now: &FaceFrame) -> Event {
        Event {
            kind,
            face: now.face.clone(),
            target: None,
            time: now.time,
            duration: now.time - self.since,
            probability: self.probability_sum / f64::from(self.frames.max(1)),
            candidates: Vec::new(),
            face_position: now.position,
            target_pose: None,
        }
    }
}
