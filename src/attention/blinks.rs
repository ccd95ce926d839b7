//! Tells a blink from a look down.
//!
//! In a single frame they look alike: half-closed lids read as a ray 25° to 35° down. So when the
//! ray drops and the lids may be the cause, its frames are held back. If it comes up again, it was a
//! blink and they are dropped. If it settles, it was a look down and they count after all.

use std::ops::RangeInclusive;

use super::fixation::TIME_TOLERANCE;
use super::{Eyes, GazeSample};
use crate::support::median;
use crate::support::recent::Recent;

/// A ray that drops this far below the recent ones may be a blink.
const DROP_DEG: f64 = 6.0;
/// Lids that come down raise sigma by at least this factor, even before they count as lowered.
const SIGMA_RISE: f64 = 1.12;
/// The blink is over when the ray is back within this.
const RECOVERED_DEG: f64 = 4.0;
/// It was a look down once the ray has stayed within [`SETTLED_DEG`] for this many seconds.
const SETTLE_TIME: f64 = 0.23;
const SETTLED_DEG: f64 = 5.0;
/// Half-closed lids move a ray sideways by less than this.
const SHIFT_DEG: f64 = 18.0;
/// Seconds that a blink may take, with its half-closed frames.
pub const LONGEST_BLINK: f64 = 0.6;
/// Frames are held back for no longer than this, which leaves a look time to go on.
const LONGEST_HOLD: f64 = 0.5;
/// A ray that has come up this far from its lowest is not settled, but on its way back.
const REBOUND_DEG: f64 = 12.0;
/// Seconds of frames that a drop is measured from.
const BASELINE: f64 = 0.15;

/// What one frame turns out to be.
pub enum Verdict {
    /// The samples that count now, oldest first. The last is this frame's.
    Gaze(Vec<GazeSample>),
    /// Perhaps part of a blink: the gaze and the eyes stay as they were.
    Hold {
        eyes: Eyes,
        /// Whether the eyes have also moved sideways, which lids cannot explain.
        has_shifted: bool,
    },
    NoGaze(Eyes),
}

#[derive(Default)]
pub struct BlinkFilter {
    baseline: Recent<GazeSample>,
    /// When the lids came down, or were last closed.
    lids_down: Option<f64>,
    /// The held frames since the ray last moved.
    held: Vec<GazeSample>,
    /// The largest drop since the lids came down.
    deepest_deg: f64,
    /// The first and the latest frame in which the lids were down.
    span: Option<RangeInclusive<f64>>,
    /// The blink that the last frame has shown to be over.
    pub ended: Option<RangeInclusive<f64>>,
}

impl BlinkFilter {
    pub fn update(&mut self, time: f64, eyes: Eyes, sample: Option<GazeSample>) -> Verdict {
        let span = self.span.take();
        let verdict = self.judge(time, eyes, sample);
        let was_brief = |span: &RangeInclusive<f64>| time - span.start() <= LONGEST_BLINK;
        (self.span, self.ended) = match &verdict {
            // More samples than this frame's own are those of a look down.
            Verdict::Gaze(samples) => {
                (None, span.filter(|span| samples.len() == 1 && was_brief(span)))
            }
            Verdict::NoGaze(Eyes::Hidden) => (span, None),
            _ => (Some(span.map_or(time, |span| *span.start())..=time), None),
        };
        verdict
    }

    fn judge(&mut self, time: f64, eyes: Eyes, sample: Option<GazeSample>) -> Verdict {
        let last = self.baseline.iter().last().filter(|last| time - last.time < LONGEST_BLINK);
        let before = last.map(|last| last.eyes);
        let Some(sample) = sample else {
            self.held.clear();
            if eyes != Eyes::Closed {
                return Verdict::NoGaze(eyes);
            }
            self.lids_down = Some(time);
            // Lowered eyes pass for closed now and then.
            return match before {
                Some(Eyes::Lowered) => Verdict::Hold { eyes: Eyes::Lowered, has_shifted: false },
                _ => Verdict::NoGaze(Eyes::Closed),
            };
        };
        let lids_are_down = match (self.lids_down, before) {
            (None, None) => false,
            (None, Some(_)) => self.begins_blink(&sample),
            (Some(_), Some(_)) => self.drop_deg(&sample) > RECOVERED_DEG,
            // The gaze from before is too old to compare with.
            (Some(_), None) => sample.eyes == Eyes::Lowered,
        };
        if !lids_are_down {
            return self.accept(vec![sample]);
        }
        let since = *self.lids_down.get_or_insert(time);
        let has_moved = |held: &GazeSample| {
            held.fixed_direction().angle(&sample.fixed_direction()).to_degrees() > SETTLED_DEG
        };
        let moved = self.held.iter().rposition(|held| has_moved(held) || held.time >= time);
        self.held.drain(..moved.map_or(0, |index| index + 1));
        self.held.push(sample);
        let settled = time - self.held[0].time >= SETTLE_TIME - TIME_TOLERANCE;
        let drop_deg = self.drop_deg(&sample);
        self.deepest_deg = self.deepest_deg.max(drop_deg);
        // Lids open slowly, and may pause on the way.
        let is_opening = self.deepest_deg - drop_deg > REBOUND_DEG;
        if (settled && !is_opening) || time - since >= LONGEST_HOLD {
            let held = std::mem::take(&mut self.held);
            return self.accept(held);
        }
        let has_shifted = self.offset_deg(&sample, 1).abs() > SHIFT_DEG;
        before.map_or(Verdict::NoGaze(Eyes::Closed), |eyes| Verdict::Hold { eyes, has_shifted })
    }

    fn begins_blink(&self, sample: &GazeSample) -> bool {
        let lids_came_down = |before: &GazeSample| {
            sample.ray.sigma_deg > SIGMA_RISE * before.ray.sigma_deg
                || (before.eyes, sample.eyes) == (Eyes::Open, Eyes::Lowered)
        };
        self.drop_deg(sample) > DROP_DEG && self.baseline.iter().any(lids_came_down)
    }

    /// How far the ray lies below the baseline's median, as the head sees it.
    fn drop_deg(&self, sample: &GazeSample) -> f64 {
        self.offset_deg(sample, 0)
    }

    /// From the ray to the baseline's median, along the ray's vertical axis (0) or horizontal one (1).
    fn offset_deg(&self, sample: &GazeSample, axis: usize) -> f64 {
        let axis = sample.fixed_from_camera * sample.uncertain_ray().axes()[axis];
        median(
            self.baseline
                .iter()
                .map(|before| before.fixed_direction().dot(&axis).asin().to_degrees()),
        )
    }

    fn accept(&mut self, samples: Vec<GazeSample>) -> Verdict {
        if self.lids_down.take().is_some() {
            *self = Self::default();
        }
        for sample in &samples {
            self.baseline.push(sample.time, *sample, BASELINE);
        }
        Verdict::Gaze(samples)
    }
}
