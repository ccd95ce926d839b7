//! A posterior over one person's offset, from fixations that nobody asked for.
//!
//! Each fixation may have been at any known thing, or at nothing known. The posterior is a grid over
//! the offset's pitch and yaw, the scatter of this person's looks, and the share of them that are at
//! known things. Beside the grid stands the hypothesis that none is, which changes no ray. It starts
//! out far likelier, so a correction needs several places that agree on one offset.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use nalgebra::Vector2;

use super::error_model::{ErrorModel, ExpectedError, Posture};
use crate::attention::{GazeSample, Target};

/// Only the latest fixations count.
const MAX_FIXATIONS: usize = 40;
/// Things farther than this from a fixation have no bearing on it.
const NEARBY_DEG: f64 = 30.0;
/// Among more nearby things than this, a fixation says nothing of the offset.
const MAX_NEARBY: usize = 48;
/// Fixations within about this of each other share one vote.
const SAME_PLACE_DEG: f64 = 4.5;
/// Looks at nothing known fall in equal parts anywhere in so many square degrees, and loosely around
/// the known things: who works at a table looks at the table.
const FIELD_OF_REGARD: f64 = 5000.0;
const LOOSELY_DEG: f64 = 14.0;
/// The prior odds that a person looks at known things at all.
const PRIOR_ODDS: f64 = 0.06;
/// The gain differs between people too, so an offset holds less well this far from where it was learnt.
const REACH_DEG: f64 = 40.0;

/// The grid's axes. Offsets are in sigmas of their prior: so many steps to each side, of this size.
const PITCH_STEPS: (i32, f64) = (12, 0.36);
const YAW_STEPS: (i32, f64) = (6, 1.0);
/// The scatter against what sigma says, each with its prior.
const SCATTERS: [(f64, f64); 3] = [(0.6, 0.2), (0.9, 0.5), (1.25, 0.3)];
const SHARES_AT_KNOWN_THINGS: [f64; 2] = [0.4, 0.85];

/// A rest of the gaze, and where the known things were then.
#[derive(Clone)]
pub struct Fixation {
    posture: Posture,
    sigmas_deg: Vector2<f64>,
    /// The pitch and yaw of each nearby thing, and its angular radius.
    nearby: Vec<(Vector2<f64>, f64)>,
    known_things: usize,
}

impl Fixation {
    /// `None` where there are no known things, or too many.
    pub fn among<'a>(
        sample: &GazeSample,
        things: impl Iterator<Item = &'a Target>,
    ) -> Option<Self> {
        let (mut nearby, mut known_things) = (Vec::new(), 0);
        for thing in things {
            let toward = thing.centre() - sample.origin;
            known_things += 1;
            if toward.angle(&sample.ray.direction).to_degrees() < NEARBY_DEG {
                nearby.push((sample.angles_deg(&toward), thing.angular_radius_deg(&sample.origin)));
            }
        }
        let (posture, sigmas_deg) = (Posture::of(sample), sample.uncertain_ray().sigmas_deg);
        (known_things > 0 && nearby.len() <= MAX_NEARBY).then_some(Self {
            posture,
            sigmas_deg,
            nearby,
            known_things,
        })
    }

    /// For each cell, in the order of [`cells`], against the hypothesis of no known things.
    fn log_likelihoods(&self, model: &ErrorModel) -> Vec<f32> {
        let expected = model.predict(&self.posture, &self.sigmas_deg);
        // A degree of yaw is a smaller angle the farther the gaze is from level.
        let squeeze = Vector2::new(1.0, self.posture.gaze_deg.x.to_radians().cos().max(0.2));
        let misses = self.nearby.iter().map(|(angles, radius)| {
            ((angles - self.posture.gaze_deg - expected.mean).component_mul(&squeeze), radius)
        });
        let loosely = misses
            .clone()
            .map(|(miss, _)| miss.map(|part| normal(part, LOOSELY_DEG.powi(2))).product());
        let background =
            0.5 / FIELD_OF_REGARD + 0.5 * loosely.sum::<f64>() / self.known_things as f64;

        let mut logs = Vec::new();
        for (scatter, _) in SCATTERS {
            let mut densities =
                vec![0.0; offsets(PITCH_STEPS).count() * offsets(YAW_STEPS).count()];
            for (miss, radius) in misses.clone() {
                let [pitches, yaws] = [(0, PITCH_STEPS), (1, YAW_STEPS)].map(|(axis, steps)| {
                    let variance =
                        scatter.powi(2) * expected.other_variances()[axis] + (radius / 2.5).powi(2);
                    let shift = expected.offset_sigmas[axis] * squeeze[axis];
                    Vec::from_iter(
                        offsets(steps).map(|offset| normal(miss[axis] - offset * shift, variance)),
                    )
                });
                let products =
                    pitches.iter().flat_map(|pitch| yaws.iter().map(move |yaw| pitch * yaw));
                densities.iter_mut().zip(products).for_each(|(sum, density)| *sum += density);
            }
            for share in SHARES_AT_KNOWN_THINGS {
                let odds =
                    densities.iter().map(|density| density / self.known_things as f64 / background);
                logs.extend(odds.map(|odds| ((1.0 - share + share * odds) as f32).ln()));
            }
        }
        logs
    }
}

fn normal(value: f64, variance: f64) -> f64 {
    (-0.5 * value * value / variance).exp() / (TAU * variance).sqrt()
}

fn offsets((steps, size): (i32, f64)) -> impl Iterator<Item = f64> + Clone {
    (-steps..=steps).map(move |step| f64::from(step) * size)
}

/// Each cell's offset, scatter and prior.
fn cells() -> &'static [(Vector2<f64>, f64, f64)] {
    static CELLS: std::sync::LazyLock<Vec<(Vector2<f64>, f64, f64)>> =
        std::sync::LazyLock::new(|| {
            // Some people are much farther off than a Gaussian allows.
            let prior = |offset: f64| 0.85 * normal(offset, 1.0) + 0.15 * normal(offset, 6.0);
            let mut cells = Vec::new();
            for (scatter, weight) in SCATTERS {
                for _ in SHARES_AT_KNOWN_THINGS {
                    for pitch in offsets(PITCH_STEPS) {
                        let cell = |yaw| {
                            (Vector2::new(pitch, yaw), scatter, weight * prior(pitch) * prior(yaw))
                        };
                        cells.extend(offsets(YAW_STEPS).map(cell));
                    }
                }
            }
            let total: f64 = cells.iter().map(|(_, _, prior)| prior).sum();
            cells
                .into_iter()
                .map(|(offset, scatter, prior)| (offset, scatter, prior / total))
                .collect()
        });
    &CELLS
}

#[derive(Clone, Default)]
pub struct OffsetPosterior {
    /// Oldest first, each with its log likelihoods.
    fixations: VecDeque<(Fixation, Vec<f32>)>,
    /// The probability that this person looks at known things.
    trust: f64,
    /// If so: the offset's mean and variance in sigmas of its prior, and the mean square scatter.
    mean: Vector2<f64>,
    variances: Vector2<f64>,
    scatter_squared: f64,
}

impl OffsetPosterior {
    pub fn add(&mut self, fixation: Fixation, model: &ErrorModel) {
        if self.fixations.len() == MAX_FIXATIONS {
            self.fixations.pop_front();
        }
        let logs = fixation.log_likelihoods(model);
        self.fixations.push_back((fixation, logs));
        self.summarize();
    }

    /// The same fixations, on top of other calibration looks.
    pub fn rebased(&self, model: &ErrorModel) -> Self {
        let judged =
            |(fixation, _): &(Fixation, _)| (fixation.clone(), fixation.log_likelihoods(model));
        let mut rebased =
            Self { fixations: self.fixations.iter().map(judged).collect(), ..Default::default() };
        rebased.summarize();
        rebased
    }

    /// The mean and the sigmas of the error at a posture, with what the fixations have shown.
    pub fn refine(
        &self,
        posture: &Posture,
        expected: &ExpectedError,
    ) -> (Vector2<f64>, Vector2<f64>) {
        let informative = self.fixations.iter().filter(|(fixation, _)| !fixation.nearby.is_empty());
        let gaps =
            informative.map(|(fixation, _)| (fixation.posture.gaze_deg - posture.gaze_deg).norm());
        let trust = self.trust / (1.0 + (gaps.fold(f64::INFINITY, f64::min) / REACH_DEG).powi(2));
        let shift = self.mean.component_mul(&expected.offset_sigmas);
        let sigma = |axis: usize, _| {
            let learnt = self.scatter_squared * expected.other_variances()[axis]
                + self.variances[axis] * expected.offset_sigmas[axis].powi(2);
            let between = trust * (1.0 - trust) * shift[axis].powi(2);
            (trust * learnt + (1.0 - trust) * expected.sigmas[axis].powi(2) + between).sqrt()
        };
        (expected.mean + trust * shift, Vector2::from_fn(sigma))
    }

    /// Whether it would move a ray enough to matter.
    pub fn has_learnt(&self) -> bool {
        self.trust > 0.05
    }

    fn summarize(&mut self) {
        let (mut sums, mut places) = (vec![0.0; cells().len()], 0.0);
        for (fixation, logs) in &self.fixations {
            let likeness = |(other, _): &(Fixation, _)| {
                (-0.5
                    * ((other.posture.gaze_deg - fixation.posture.gaze_deg) / SAME_PLACE_DEG)
                        .norm_squared())
                .exp()
            };
            let vote = 1.0 / self.fixations.iter().map(likeness).sum::<f64>();
            places += if fixation.nearby.is_empty() { 0.0 } else { vote };
            sums.iter_mut().zip(logs).for_each(|(sum, log)| *sum += vote * f64::from(*log));
        }
        let (mut total, mut scatter_squared) = (0.0, 0.0);
        let (mut mean, mut squares) = (Vector2::zeros(), Vector2::zeros());
        for ((offset, scatter, prior), sum) in cells().iter().zip(sums) {
            let weight = prior * sum.exp();
            total += weight;
            mean += weight * offset;
            squares += weight * offset.component_mul(offset);
            scatter_squared += weight * scatter * scatter;
        }
        // At one place alone, an offset cannot be told from a look beside the thing.
        let odds = PRIOR_ODDS * total * (places - 1.5_f64).clamp(0.0, 1.0);
        self.trust = odds / (1.0 + odds);
        (self.mean, self.scatter_squared) = (mean / total, scatter_squared / total);
        self.variances = squares / total - self.mean.component_mul(&self.mean);
    }
}
