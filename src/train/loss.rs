//! What training minimises.

use tch::{Kind, Reduction, Tensor};

use crate::network::output;

/// Errors below this many radians count by their square, and larger ones by their size.
const SOFTENING: f64 = 0.06;

/// The loss, and the mean error of the open eyes in radians.
pub fn loss(predicted: &Tensor, labels: &Tensor) -> (Tensor, Tensor) {
    let closed = labels.select(1, 2);
    let open = 1.0 - &closed;
    let over_open = |values: Tensor| {
        (values * &open).sum(Kind::Float) / Tensor::sum(&open, Kind::Float).clamp_min(1.0)
    };
    let pitch = predicted.select(1, output::PITCH) - labels.select(1, 0);
    let yaw = (predicted.select(1, output::YAW) - labels.select(1, 1)) * labels.select(1, 0).cos();
    let error = pitch.hypot(&yaw).detach();

    // The mean length of a 2D Gaussian error is sigma times the root of pi / 2. Fitting sigma by
    // that mean, not by squares, keeps rare large errors from swelling it.
    let log_sigma = predicted.select(1, output::LOG_SIGMA);
    let spread = &error / std::f64::consts::FRAC_PI_2.sqrt() * (-&log_sigma).exp() + &log_sigma;
    let blink = predicted
        .select(1, output::CLOSED_LOGIT)
        .binary_cross_entropy_with_logits::<Tensor>(&closed, None, None, Reduction::Mean);
    let distance = (pitch.square() + yaw.square() + SOFTENING.powi(2)).sqrt();
    // Pictures that show little are mostly noise to learn from, so they count less.
    let trust = (-log_sigma.detach()).exp();
    let trust = (&trust / trust.mean(Kind::Float)).clamp_max(2.0);
    (over_open(distance * trust * 1.4 + spread * 0.02) + blink * 0.1, over_open(error))
}
