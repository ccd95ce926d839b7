//! Finds, without labels, the people who look into the lens.
//!
//! Their estimated gazes form a tight cluster on the broad background of all other looks. Both are
//! fitted as a mixture by expectation-maximisation. The cluster's true gaze is (0, 0), so where it
//! lies, for each pose of the head, is also the estimator's bias.

use nalgebra::{Matrix4, Matrix4x2, Vector2, Vector4};

use crate::geometry::Angles;

const ROUNDS: usize = 40;
/// Of the cluster's Student distribution. Its tails keep people whose eyes the estimator misreads.
const DEGREES_OF_FREEDOM: f64 = 6.0;
/// The cluster's share of the faces is fitted apart for each range of the head's turn.
const TURN_RANGE_DEG: f64 = 12.0;
const TURN_RANGES: usize = 5;
/// How far from the lens the bias that is seen there is taken to hold.
const BIAS_REACH_DEG: f64 = 15.0;

#[derive(Clone, Copy)]
pub struct Sample {
    pub gaze: Angles,
    pub sigma_deg: f64,
    pub head: Angles,
}

impl Sample {
    fn degrees(&self) -> Vector2<f64> {
        Vector2::new(self.gaze.pitch, self.gaze.yaw).map(f64::to_degrees)
    }

    fn turn_range(&self) -> usize {
        ((self.head.degrees_to(Angles::default()) / TURN_RANGE_DEG) as usize).min(TURN_RANGES - 1)
    }
}

/// What a component's mean is linear in.
fn pose_terms(head: Angles) -> Vector4<f64> {
    Vector4::new(1.0, head.pitch, head.yaw, head.yaw.powi(2))
}

struct Component {
    mean_from_pose: Matrix4x2<f64>,
    /// In pitch and yaw: for the cluster in each face's sigmas, for the background in degrees.
    spread: Vector2<f64>,
}

impl Component {
    fn miss(&self, sample: &Sample) -> Vector2<f64> {
        sample.degrees() - self.mean_from_pose.tr_mul(&pose_terms(sample.head))
    }

    /// The squared distance from the mean, in spreads of `unit` degrees.
    fn distance(&self, sample: &Sample, unit: f64) -> f64 {
        self.miss(sample).component_div(&(self.spread * unit)).norm_squared()
    }

    fn density(&self, sample: &Sample, unit: f64) -> f64 {
        let falloff = 1.0 + self.distance(sample, unit) / DEGREES_OF_FREEDOM;
        falloff.powf(-1.0 - DEGREES_OF_FREEDOM / 2.0) / (self.spread * unit).product()
    }

    /// Weighted least squares, for samples that belong to it with these probabilities.
    fn refit(&mut self, samples: &[Sample], shares: &[f64], unit: impl Fn(&Sample) -> f64) {
        // The small ridge keeps the fit defined where all heads have one pose.
        let (mut normal, mut moments) = (Matrix4::identity() * 1e-3, Matrix4x2::zeros());
        let mut squares = Vector2::zeros();
        for (sample, share) in samples.iter().zip(shares) {
            let (unit, terms) = (unit(sample), pose_terms(sample.head));
            let nearness =
                (DEGREES_OF_FREEDOM + 2.0) / (DEGREES_OF_FREEDOM + self.distance(sample, unit));
            let weight = share * nearness / unit.powi(2);
            normal += terms * terms.transpose() * weight;
            moments += terms * sample.degrees().transpose() * weight;
            squares += self.miss(sample).map(|miss| miss * miss) * weight;
        }
        self.mean_from_pose = normal.try_inverse().unwrap_or_default() * moments;
        let count = shares.iter().sum::<f64>().max(1e-9);
        self.spread = squares.map(|sum| (sum / count).sqrt().max(0.05));
    }
}

pub struct LensCluster {
    cluster: Component,
    background: Component,
    shares: [f64; TURN_RANGES],
}

impl LensCluster {
    pub fn fit(samples: &[Sample]) -> Self {
        let around_zero = |spread: f64| Component {
            mean_from_pose: Matrix4x2::zeros(),
            spread: Vector2::repeat(spread),
        };
        let mut fit = Self {
            cluster: around_zero(0.8),
            background: around_zero(20.0),
            shares: [0.3; TURN_RANGES],
        };
        for _ in 0..ROUNDS {
            let inside: Vec<_> = samples.iter().map(|sample| fit.probability(sample)).collect();
            let outside: Vec<_> = inside.iter().map(|share| 1.0 - share).collect();
            fit.cluster.refit(samples, &inside, |sample| sample.sigma_deg);
            fit.background.refit(samples, &outside, |_| 1.0);
            // One face of each kind is added, so that no share becomes 0 or 1.
            let mut counts = [(1.0, 2.0); TURN_RANGES];
            for (sample, share) in samples.iter().zip(inside) {
                let (inside, all) = &mut counts[sample.turn_range()];
                (*inside, *all) = (*inside + share, *all + 1.0);
            }
            fit.shares = counts.map(|(inside, all)| inside / all);
        }
        fit
    }

    /// That this face looks into the lens.
    pub fn probability(&self, sample: &Sample) -> f64 {
        let share = self.shares[sample.turn_range()];
        let inside = share * self.cluster.density(sample, sample.sigma_deg);
        inside / (inside + (1.0 - share) * self.background.density(sample, 1.0))
    }

    /// The face's gaze without the estimator's bias, which is known only near the lens.
    pub fn unbiased(&self, sample: &Sample) -> Angles {
        let (seen, miss) = (sample.degrees(), self.cluster.miss(sample));
        let nearness = (-0.5 * (miss.norm() / BIAS_REACH_DEG).powi(2)).exp();
        let gaze = seen.lerp(&miss, nearness).map(f64::to_radians);
        Angles { pitch: gaze.x, yaw: gaze.y }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::research::synth::Dice;

    #[test]
    fn finds_the_cluster_and_its_bias() {
        let mut dice = Dice::new(1, "test", 0);
        let mut normal = |degrees: f32| f64::from(dice.normal(degrees).to_radians());
        let sample = |index: usize| {
            let head = Angles { pitch: normal(8.0), yaw: normal(20.0) };
            let gaze = match index % 3 {
                0 => Angles { pitch: normal(4.0) - 0.03, yaw: normal(3.0) - 0.2 * head.yaw },
                _ => Angles { pitch: normal(14.0), yaw: normal(22.0) + head.yaw },
            };
            Sample { gaze, sigma_deg: 4.0, head }
        };
        let samples: Vec<_> = (0..6000).map(sample).collect();
        let fit = LensCluster::fit(&samples);
        let found: Vec<_> = (0..6000).filter(|i| fit.probability(&samples[*i]) > 0.7).collect();
        let right = found.iter().filter(|index| *index % 3 == 0).count();
        assert!(right > 1200 && right as f64 > 0.85 * found.len() as f64, "{right}");

        let head = Angles { pitch: 0.0, yaw: 0.4 };
        let typical = Sample { gaze: Angles { pitch: -0.03, yaw: -0.08 }, sigma_deg: 4.0, head };
        assert!(fit.unbiased(&typical).degrees_to(Angles::default()) < 0.7);
    }
}
