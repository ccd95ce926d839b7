//! Tells a gaze that rests from one that scans or sweeps.
//!
//! Resting eyes are not still: they roam over what they look at, and talk or a smile moves the
//! measured ray. So a rest may spread over several degrees, as long as it is slow most of the time.
//! A sweep that turns around would pass that test, but eyes jump to what they look at and do not
//! glide there. The constants were set on the clips of the develop split.

use nalgebra::Vector3;

use super::GazeSample;
use crate::support::median;

/// No two directions of one rest are farther apart than this.
const MAX_SPREAD_DEG: f64 = 9.5;
/// The median speed of a rest is below this, in degrees a second, over [`SPEED_INTERVAL`] seconds.
const MAX_SPEED_DEG: f64 = 10.5;
const SPEED_INTERVAL: f64 = 0.2;
/// Both limits grow in proportion where sigma is above this, since a poor picture wanders more.
const GOOD_SIGMA_DEG: f64 = 6.0;
/// The network's error changes with the head's pose, so a turn drags the ray by up to this share of it.
const HEAD_DRAG: f64 = 0.2;
/// A sweep is three steps of this many seconds in one direction, at this mean speed or more.
const SWEEP_STEP: f64 = 0.16;
const MIN_SWEEP_SPEED_DEG: f64 = 15.0;
/// A step that is slower than the first is a rest, and one that is faster than the second a jump.
const MIN_STEP_SPEED_DEG: f64 = 6.0;
const MAX_STEP_SPEED_DEG: f64 = 45.0;
/// There must be no sweep in a rest, nor in this many seconds before it.
pub const LEAD_IN: f64 = 0.9;
/// Seconds on each side of a frame over which a running median removes jitter and stray frames.
const SMOOTHING: f64 = 0.07;
/// Jitter is taken to be at most this share of sigma. At a low frame rate, the eyes' own jumps would
/// otherwise pass for jitter.
const MAX_JITTER_SHARE: f64 = 0.3;
/// A dwell needs this many frames for each of its seconds, so it takes longer on a slow camera.
/// Between fewer frames, the eyes could have been elsewhere and come back.
const MIN_FRAME_RATE: f64 = 7.5;
/// The eyes must be seen for this share of a dwell, so a blink or a lost frame mostly pauses it.
const MIN_SHARE_SEEN: f64 = 0.9;
/// Keeps the rounding of stamps from deciding a span that is a whole number of frames.
pub const TIME_TOLERANCE: f64 = 1e-4;

/// One frame's gaze.
#[derive(Clone, Copy)]
pub struct TimedDirection {
    time: f64,
    direction: Vector3<f64>,
    sigma_deg: f64,
    /// Where the head points, in the frame that stands still.
    facing: Vector3<f64>,
}

impl TimedDirection {
    /// `direction` is the sample's, in a frame that stands still, or its difference from the
    /// direction of a target.
    pub fn new(sample: &GazeSample, direction: Vector3<f64>) -> Self {
        let facing = sample.head.map(|head| sample.fixed_from_camera * head * Vector3::x());
        Self {
            time: sample.time,
            direction,
            sigma_deg: sample.ray.sigma_deg,
            facing: facing.unwrap_or_default(),
        }
    }
}

/// The latest frames of a gaze, each with whatever its owner keeps of it.
pub struct GazeTrace<T> {
    points: Vec<TimedDirection>,
    frames: Vec<T>,
    /// In seconds, as last given.
    dwell: f64,
}

impl<T> Default for GazeTrace<T> {
    fn default() -> Self {
        Self { points: Vec::new(), frames: Vec::new(), dwell: 0.0 }
    }
}

impl<T> GazeTrace<T> {
    /// Adds a frame, unless it repeats the last one's time, and drops those that are too old to matter.
    pub fn push(&mut self, point: TimedDirection, frame: T, dwell: f64) {
        if self.points.last().is_some_and(|last| point.time <= last.time) {
            return;
        }
        self.points.push(point);
        self.frames.push(frame);
        self.dwell = dwell;
        let oldest = self.dwell_start().map_or(f64::MIN, |start| self.points[start].time - LEAD_IN);
        let surplus = self.points.partition_point(|point| point.time < oldest);
        self.points.drain(..surplus);
        self.frames.drain(..surplus);
    }

    /// The frames of the rest that the gaze is in, if it has lasted long enough. On a large object,
    /// the gaze may be anywhere within `leeway_deg` of its middle.
    pub fn rest(&self, leeway_deg: f64) -> Option<&[T]> {
        let start = self.dwell_start()?;
        let path = SmoothPath::of(&self.points[start..]);
        let rests = path.is_compact(leeway_deg)
            && path.is_slow(leeway_deg)
            && !SmoothPath::of(&self.points).has_sweep();
        rests.then(|| &self.frames[start..])
    }

    /// The index of the latest frame from which the trace covers the dwell.
    fn dwell_start(&self) -> Option<usize> {
        let last = self.points.last()?;
        let usual = median(self.points.windows(2).map(|pair| pair[1].time - pair[0].time));
        let (mut seen, mut later) = (0.0, last.time);
        self.points.iter().enumerate().rev().find_map(|(index, point)| {
            // A gap counts for little more than one frame.
            seen += (std::mem::replace(&mut later, point.time) - point.time).min(1.25 * usual);
            let frames = (self.points.len() - index) as f64;
            let covers = last.time - point.time >= self.dwell - TIME_TOLERANCE
                && seen >= MIN_SHARE_SEEN * self.dwell
                && frames >= MIN_FRAME_RATE * self.dwell - TIME_TOLERANCE;
            covers.then_some(index)
        })
    }
}

/// The indices of the frames that belong to the one rest that fills most of a look, if there is
/// one. The others are blinks and glances.
pub fn main_rest(points: &[TimedDirection]) -> Option<Vec<usize>> {
    const MIN_SHARE: f64 = 0.6;
    // Somebody who was asked to look is more surely doing so than somebody who may be picking.
    const LEEWAY_DEG: f64 = 6.0;
    let middle = median_direction(points);
    let is_near =
        |index: &usize| degrees(&points[*index].direction, &middle) <= 0.75 * MAX_SPREAD_DEG;
    let near: Vec<_> = (0..points.len()).filter(is_near).collect();
    let path = SmoothPath::of(&Vec::from_iter(near.iter().map(|index| points[*index])));
    (near.len() as f64 >= MIN_SHARE * points.len() as f64 && path.is_slow(LEEWAY_DEG))
        .then_some(near)
}

struct SmoothPath {
    points: Vec<TimedDirection>,
    /// What smoothing has left of the jitter, along each axis.
    noise_deg: f64,
    /// The factor on the limits of a rest.
    tolerance: f64,
}

impl SmoothPath {
    fn of(points: &[TimedDirection]) -> Self {
        let neighbours = |point: &TimedDirection| {
            let first = points.partition_point(|other| other.time < point.time - SMOOTHING);
            &points[first..points.partition_point(|other| other.time <= point.time + SMOOTHING)]
        };
        let smooth =
            |point| TimedDirection { direction: median_direction(neighbours(point)), ..*point };
        let directions: Vec<_> = points.iter().map(|point| point.direction).collect();
        let sigma_deg = median(points.iter().map(|point| point.sigma_deg));
        let averaged = median(points.iter().map(|point| neighbours(point).len() as f64));
        let noise_deg =
            jitter(&directions).to_degrees().min(MAX_JITTER_SHARE * sigma_deg) / averaged.sqrt();
        Self {
            points: points.iter().map(smooth).collect(),
            noise_deg,
            tolerance: (sigma_deg / GOOD_SIGMA_DEG).max(1.0),
        }
    }

    fn is_slow(&self, leeway_deg: f64) -> bool {
        let excess = |from: &TimedDirection| {
            let to = self.after(from, SPEED_INTERVAL)?;
            let allowed =
                (self.tolerance * MAX_SPEED_DEG * (to.time - from.time)).max(leeway_deg / 2.0);
            let dragged = HEAD_DRAG * degrees(&from.facing, &to.facing);
            Some(
                degrees(&from.direction, &to.direction)
                    - dragged
                    - allowed.hypot(1.5 * self.noise_deg),
            )
        };
        median(self.points.iter().filter_map(excess)) <= 0.0
    }

    fn has_sweep(&self) -> bool {
        let is_sweep_from = |first: &TimedDirection| {
            let steps = std::iter::successors(Some(first), |from| self.after(from, SWEEP_STEP));
            let Ok(corners) = <[_; 4]>::try_from(Vec::from_iter(steps.take(4))) else {
                return false;
            };
            let whole = corners[3].direction - corners[0].direction;
            let (heading, speed) =
                (whole.normalize(), whole.norm().to_degrees() / (corners[3].time - first.time));
            // Eyes that turn against the head are holding on to something.
            let follows_head = (corners[3].facing - first.facing).norm() > whole.norm();
            !follows_head
                && speed >= self.tolerance * MIN_SWEEP_SPEED_DEG
                && corners.windows(2).all(|step| {
                    let advance =
                        (step[1].direction - step[0].direction).dot(&heading).to_degrees();
                    let seconds = step[1].time - step[0].time;
                    (MIN_STEP_SPEED_DEG..=MAX_STEP_SPEED_DEG).contains(&(advance / seconds))
                        && advance > 1.5 * self.noise_deg
                })
        };
        self.points.iter().any(is_sweep_from)
    }

    /// The first frame that is at least so many seconds later.
    fn after(&self, from: &TimedDirection, seconds: f64) -> Option<&TimedDirection> {
        let due = from.time + seconds - TIME_TOLERANCE;
        self.points.get(self.points.partition_point(|to| to.time < due))
    }

    fn is_compact(&self, leeway_deg: f64) -> bool {
        let farthest = |from: &Vector3<f64>| {
            let directions = self.points.iter().map(|point| point.direction);
            directions.max_by(|a, b| degrees(a, from).total_cmp(&degrees(b, from))).unwrap_or(*from)
        };
        let edge = farthest(&median_direction(&self.points));
        let allowed =
            (self.tolerance * MAX_SPREAD_DEG).max(2.0 * leeway_deg).hypot(4.0 * self.noise_deg);
        degrees(&edge, &farthest(&edge)) <= allowed
    }
}

/// The chord between two directions, which at these small angles is the angle.
fn degrees(a: &Vector3<f64>, b: &Vector3<f64>) -> f64 {
    (a - b).norm().to_degrees()
}

fn median_direction(points: &[TimedDirection]) -> Vector3<f64> {
    Vector3::from_fn(|axis, _| median(points.iter().map(|point| point.direction[axis])))
}

/// The noise from frame to frame along each axis, in radians. Steady motion does not count.
pub fn jitter(directions: &[Vector3<f64>]) -> f64 {
    // The median length of a second difference of 2D noise, in standard deviations.
    const MEDIAN_BEND: f64 = 2.88;
    median(directions.windows(3).map(|p| (p[0] - 2.0 * p[1] + p[2]).norm())) / MEDIAN_BEND
}
