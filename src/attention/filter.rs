//! Steadies a gaze while it rests, and lets go when it moves.

use std::collections::VecDeque;

use nalgebra::Vector3;

use crate::support::median;

/// A direction this many jitters from the fixation, and at least this many degrees, has left it.
const GLANCE_JITTERS: f64 = 3.5;
const GLANCE_DEG: f64 = 1.5;
/// One stray frame is held back, unless waiting for the next takes longer than this (s).
const LONGEST_HOLD: f64 = 0.07;
/// The jitter is measured over this many frames.
const JITTER_FRAMES: usize = 16;
/// A resting gaze travels no farther than this, jitter aside.
const REST_DEG: f64 = 2.5;

#[derive(Default)]
pub struct GazeFilter {
    /// Times and directions.
    fixation: VecDeque<(f64, Vector3<f64>)>,
    /// Whether the last frame was held back.
    stray: bool,
    recent: VecDeque<Vector3<f64>>,
    last_time: f64,
}

impl GazeFilter {
    /// The mean of the fixation's last `window` seconds. Directions are unit vectors in a frame
    /// that stands still.
    pub fn update(&mut self, time: f64, direction: Vector3<f64>, window: f64) -> Vector3<f64> {
        let interval = time - std::mem::replace(&mut self.last_time, time);
        self.recent.truncate(JITTER_FRAMES - 1);
        self.recent.push_front(direction);
        // A glance at the very start would pass for jitter.
        let settled = self.recent.len() > JITTER_FRAMES / 2;
        let jitter =
            if settled { jitter(self.recent.make_contiguous()) } else { 1f64.to_radians() };
        let reach = (GLANCE_JITTERS * jitter).max(GLANCE_DEG.to_radians());

        self.fixation.retain(|(then, _)| time - then < window);
        let stray = std::mem::take(&mut self.stray);
        if let Some(mean) = self.mean().filter(|mean| mean.angle(&direction) > reach) {
            if !stray && interval <= LONGEST_HOLD {
                self.stray = true;
                return mean;
            }
            self.fixation.clear();
        }
        self.fixation.push_back((time, direction));
        self.mean().unwrap_or(direction)
    }

    fn mean(&self) -> Option<Vector3<f64>> {
        self.fixation
            .iter()
            .map(|(_, direction)| direction)
            .sum::<Vector3<f64>>()
            .try_normalize(1e-9)
    }
}

/// Whether successive directions, or offsets between directions, stay in one place. `leeway_deg`
/// allows for eyes that roam over a large object.
pub fn rests(points: &[Vector3<f64>], leeway_deg: f64) -> bool {
    // Quarters, because the halves of a sweep that turns around are alike.
    let length = points.len().div_ceil(4).max(1);
    let start = |quarter: usize| points.len().saturating_sub(length) * quarter / 3;
    let quarter = |index: usize| points.iter().skip(start(index)).take(length).copied();
    let middles = [0, 1, 2, 3].map(|index| median_point(quarter(index)));
    // About the length of the path that noise alone draws through four medians.
    let noise = 6.5 * jitter(points) / (length as f64).sqrt();
    let allowed = REST_DEG.max(leeway_deg).to_radians().hypot(noise);
    middles.windows(2).map(|ends| (ends[1] - ends[0]).norm()).sum::<f64>() <= allowed
}

/// The noise from frame to frame along each axis, in radians. Steady motion does not count.
fn jitter(points: &[Vector3<f64>]) -> f64 {
    // The median length of a second difference of 2D noise, in standard deviations.
    const MEDIAN_BEND: f64 = 2.88;
    median(points.windows(3).map(|p| (p[0] - 2.0 * p[1] + p[2]).norm())) / MEDIAN_BEND
}

fn median_point(points: impl Iterator<Item = Vector3<f64>> + Clone) -> Vector3<f64> {
    Vector3::from_fn(|axis, _| median(points.clone().map(|point| point[axis])))
}
