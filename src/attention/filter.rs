//! Steadies a gaze while it rests, and lets go when it moves.

use std::collections::VecDeque;

use nalgebra::Vector3;

use super::fixation::jitter;

/// A direction this many jitters from the fixation, and at least this many degrees, has left it.
const GLANCE_JITTERS: f64 = 3.5;
const GLANCE_DEG: f64 = 1.5;
/// One stray frame is held back, unless waiting for the next takes longer than this (s).
const LONGEST_HOLD: f64 = 0.07;
/// The jitter is measured over this many frames.
const JITTER_FRAMES: usize = 16;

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

        self.fixation.retain(|(then, _)| *then < time && time - then < window);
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
