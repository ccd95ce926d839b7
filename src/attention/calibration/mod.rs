//! One person's gaze error. It is one model with two kinds of evidence: looks at known points that
//! they were asked for, and their ordinary fixations, which narrow down the offset that is left.

mod automatic;
mod error_model;
mod look;

use anyhow::{Result, ensure};

pub use automatic::Fixation;
use automatic::OffsetPosterior;
use error_model::{ErrorModel, Posture};
pub use look::{CalibrationLook, MIN_FRAMES};

use super::GazeSample;
use crate::geometry::UncertainRay;

const MAX_LOOKS: usize = 50;
/// A look is refused if it is this many standard deviations from what is expected.
const IMPLAUSIBLE: f64 = 3.5;

#[derive(Clone, Default)]
pub struct Calibration {
    model: ErrorModel,
    /// Never stored.
    automatic: OffsetPosterior,
}

impl Calibration {
    /// `weights` is the checksum of the weights whose rays it will correct.
    pub fn new(looks: Vec<CalibrationLook>, weights: u32) -> Result<Self> {
        let count = looks.len();
        ensure!(count <= MAX_LOOKS, "{count} looks are more than the limit of {MAX_LOOKS}");
        let mut angles = looks.iter().flat_map(|look| {
            [look.posture.gaze_deg, look.posture.head_deg, look.error_deg, look.sigmas_deg]
        });
        ensure!(
            angles.all(|pair| pair.norm() < 1000.0),
            "an angle in a look is not a number, or out of range"
        );
        Ok(Self { model: ErrorModel::new(looks, weights)?, automatic: OffsetPosterior::default() })
    }

    /// Those that were asked for.
    pub fn looks(&self) -> &[CalibrationLook] {
        &self.model.looks
    }

    /// With one more look, unless that is too far off to have been at its point.
    pub fn with(&self, look: CalibrationLook) -> Result<Self> {
        // Without the fixations: they are guesses, and must not turn a known look away.
        let expected = self.model.predict(&look.posture, &look.sigmas_deg);
        let miss = look.error_deg - expected.mean;
        ensure!(
            miss.component_div(&expected.sigmas).norm() <= IMPLAUSIBLE,
            "the gaze was {:.0}° from the target, too far to have been on it{}",
            miss.norm(),
            if self.looks().is_empty() { "" } else { ", unless an earlier look was wrong" }
        );
        let Self { model, .. } = Self::new([self.looks(), &[look]].concat(), look.weights)?;
        Ok(Self { automatic: self.automatic.rebased(&model), model })
    }

    pub(super) fn learn(&mut self, fixation: Fixation) {
        self.automatic.add(fixation, &self.model);
    }

    pub(super) fn forget_fixations(&mut self) {
        self.automatic = OffsetPosterior::default();
    }

    /// The measured ray, without the error that is known.
    pub fn correct(&self, sample: &GazeSample) -> UncertainRay {
        let ray = sample.uncertain_ray();
        if self.looks().is_empty() && !self.automatic.has_learnt() {
            return ray;
        }
        let posture = Posture::of(sample);
        let expected = self.model.predict(&posture, &ray.sigmas_deg);
        let (error, sigmas_deg) = match self.automatic.has_learnt() {
            true => self.automatic.refine(&posture, &expected),
            false => (expected.mean, expected.sigmas),
        };
        UncertainRay { direction: sample.direction_at(posture.gaze_deg + error), sigmas_deg, ..ray }
    }
}
