//! One face's look at one thing, with a dwell before it starts and a release before it ends.

mod faces;
mod objects;
mod robot;

use nalgebra::Point3;

pub use faces::FaceLook;
pub use objects::{ObjectLooks, is_clear};
pub use robot::RobotLook;

use super::blinks::LONGEST_BLINK;
use super::fixation::TIME_TOLERANCE;
use super::{Event, EventKind};

/// A look at an object begins above the first probability and goes on above the second.
pub const ENTER: f64 = 0.55;
const STAY: f64 = 0.3;
/// The same for the robot, which should not turn to everybody who looks past it.
pub const ROBOT_ENTER: f64 = 0.77;
const ROBOT_STAY: f64 = 0.55;
/// Before a look has started, it survives so many seconds of gaze elsewhere, and of no gaze.
const PENDING_ELSEWHERE: f64 = 0.07;
const PENDING_UNSEEN: f64 = 0.15;

/// The face and the frame that events are being decided for.
pub struct FaceFrame {
    pub time: f64,
    pub face: String,
    pub position: Point3<f64>,
}

/// Why a frame does not show a look.
#[derive(Clone, Copy, PartialEq)]
pub enum Gap {
    Elsewhere,
    /// The face is not found, or its eyes are hidden.
    Unseen,
    Blink,
}

#[derive(Default)]
struct Look {
    /// The times of its first frame and its latest.
    since: f64,
    last: f64,
    /// The seconds in between that were not blinks.
    seen: f64,
    /// Whether the lids have come down since `last`.
    blinked: bool,
    probability_sum: f64,
    frames: u32,
    started: bool,
}

impl Look {
    fn new(time: f64) -> Self {
        Self { since: time, last: time, ..Default::default() }
    }

    /// The frame of this time shows the look.
    fn confirm(&mut self, time: f64, probability: f64) {
        if !self.blinked {
            self.seen += time - self.last;
        }
        (self.last, self.blinked) = (time, false);
        self.probability_sum += probability;
        self.frames += 1;
    }

    /// Blinks count, but may make up only half of the time.
    fn has_lasted(&self, seconds: f64) -> bool {
        (self.last - self.since).min(2.0 * self.seen) >= seconds - TIME_TOLERANCE
    }

    /// The frame of this time does not show the look. Returns whether that ends it.
    fn miss(&mut self, time: f64, gap: Gap, release: f64) -> bool {
        self.blinked |= gap == Gap::Blink;
        let allowed = match gap {
            Gap::Blink => release.max(LONGEST_BLINK),
            _ if self.started => release,
            Gap::Unseen => release.min(PENDING_UNSEEN),
            Gap::Elsewhere => release.min(PENDING_ELSEWHERE),
        };
        time - self.last >= allowed - TIME_TOLERANCE
    }

    fn event(&self, kind: EventKind, now: &FaceFrame) -> Event {
        Event::new(
            kind,
            now,
            self.since,
            self.last,
            self.probability_sum / f64::from(self.frames.max(1)),
        )
    }
}
