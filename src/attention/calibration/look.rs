//! One look at a known point, which somebody was asked for.

use anyhow::{Context, Result, ensure};
use nalgebra::{Point3, Vector2};
use serde::{Deserialize, Serialize};

use super::error_model::Posture;
use crate::attention::GazeSample;
use crate::attention::fixation::{TimedDirection, main_rest};
use crate::support::median;

/// Fewer frames than this cannot show that a gaze rested, unless they are as good as one picture.
pub const MIN_FRAMES: usize = 4;
const ONE_PICTURE: f64 = 0.15;

/// These fields are the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CalibrationLook {
    #[serde(flatten)]
    pub(super) posture: Posture,
    /// From the measured gaze to the true one.
    pub(super) error_deg: Vector2<f64>,
    pub(super) sigmas_deg: Vector2<f64>,
    /// The checksum of the weights that measured it.
    pub(super) weights: u32,
}

impl CalibrationLook {
    /// From successive frames, each with its gaze, if it has one, and the point that is looked at.
    pub fn from_frames(frames: &[Option<(GazeSample, Point3<f64>)>], weights: u32) -> Result<Self> {
        let one = |(sample, point): &(GazeSample, Point3<f64>)| {
            let (posture, sigmas_deg) = (Posture::of(sample), sample.uncertain_ray().sigmas_deg);
            let error_deg = sample.angles_deg(&(point - sample.origin)) - posture.gaze_deg;
            let direction = error_deg.map(f64::to_radians).push(0.0);
            let timed = TimedDirection::new(sample, direction);
            (Self { posture, error_deg, sigmas_deg, weights }, timed)
        };
        let (looks, errors): (Vec<_>, Vec<_>) = frames.iter().flatten().map(one).unzip();
        ensure!(2 * looks.len() > frames.len(), "the eyes were closed or hidden");
        let times = || frames.iter().flatten().map(|(sample, _)| sample.time);
        let seconds = times().fold(f64::MIN, f64::max) - times().fold(f64::MAX, f64::min);
        ensure!(
            looks.len() >= MIN_FRAMES || seconds <= ONE_PICTURE,
            "the eyes were seen only {} times in {seconds:.1} s",
            looks.len()
        );
        let rest = main_rest(&errors).context("the gaze did not rest")?;
        let middle = |part: fn(&Self) -> Vector2<f64>| {
            Vector2::from_fn(|axis, _| median(rest.iter().map(|index| part(&looks[*index])[axis])))
        };
        let posture = Posture {
            gaze_deg: middle(|look| look.posture.gaze_deg),
            head_deg: middle(|look| look.posture.head_deg),
        };
        let (error_deg, sigmas_deg) =
            (middle(|look| look.error_deg), middle(|look| look.sigmas_deg));
        Ok(Self { posture, error_deg, sigmas_deg, weights })
    }

    /// How far the measured gaze was from the point, in degrees.
    pub fn miss_deg(&self) -> f64 {
        self.error_deg.norm()
    }
}
