//! What training minimises.

use tch::{Kind, Reduction, Tensor};

use super::loader::Batch;
use super::{Method, Recipe};
use crate::network::output;
use crate::network::torch::{Mode, Model};

/// Errors below this many radians count by their square, and larger ones by their size.
const SOFTENING: f64 = 0.06;
/// The same for the difference between a face and its twin.
const TWIN_SOFTENING: f64 = 0.005;

/// The loss, and the mean error of the open eyes in radians. A label that is NaN teaches nothing.
pub fn loss(model: &Model, batch: Batch, recipe: &Recipe) -> (Tensor, Tensor) {
    let (method, has_twins) = (recipe.method, batch.twins.is_some());
    let (faces, labels) = match batch.twins {
        Some(twins) => (Tensor::cat(&[batch.faces, twins], 0), batch.labels.repeat([2, 1])),
        None => (batch.faces, batch.labels),
    };
    let mode = if method == Method::FineTune { Mode::Eval } else { Mode::Train };
    let features = model.network.features(&model.live(faces, mode)).tensor;
    let answer = |features: Tensor| model.network.answer(&model.live(features, mode)).tensor;
    let predicted = answer(features.shallow_clone());
    // The paper has only pitch and yaw, so there the other outputs must not shape the features.
    let beside =
        if method == Method::Paper { answer(features.detach()) } else { predicted.shallow_clone() };

    let (known, labels) =
        (labels.isfinite().to_kind(Kind::Float), labels.nan_to_num(0.0, None, None));
    let closed = labels.select(1, 2);
    let open = (1.0 - &closed) * known.select(1, 0);
    let over = |weights: &Tensor, values: Tensor| {
        (values * weights).sum(Kind::Float) / weights.sum(Kind::Float).clamp_min(1.0)
    };
    let pitch = predicted.select(1, output::PITCH) - labels.select(1, 0);
    let plain_yaw = predicted.select(1, output::YAW) - labels.select(1, 1);
    let yaw = &plain_yaw * labels.select(1, 0).cos();
    let error = pitch.hypot(&yaw).detach();

    // The mean length of a 2D Gaussian error is sigma times the root of pi / 2. Fitting sigma by
    // that mean, not by squares, keeps rare large errors from swelling it.
    let log_sigma = beside.select(1, output::LOG_SIGMA);
    let spread = &error / std::f64::consts::FRAC_PI_2.sqrt() * (-&log_sigma).exp() + &log_sigma;
    let blink = beside.select(1, output::CLOSED_LOGIT).binary_cross_entropy_with_logits::<Tensor>(
        &closed,
        None,
        None,
        Reduction::None,
    );
    // Pictures that show little are mostly noise to learn from, so they count less.
    let trust = (-log_sigma.detach()).exp();
    let trust = (&trust / trust.mean(Kind::Float)).clamp_max(2.0);
    let length = |pitch: &Tensor, yaw: &Tensor, softening: f64| {
        (pitch.square() + yaw.square() + softening.powi(2)).sqrt() * &trust * 1.4
    };
    let mut miss = if method == Method::Paper {
        (pitch.abs() + plain_yaw.abs()) / 2.0
    } else {
        length(&pitch, &yaw, SOFTENING)
    };
    if has_twins {
        // Shrinking all angles would pass for steadiness, so the difference is set against the slope
        // of the answers over the labels. Against its root: the whole slope makes them too large.
        let from_twin = |axis: i64| {
            let (said, truth) = (predicted.select(1, axis), labels.select(1, axis));
            let centred = &truth - over(&open, truth.shallow_clone());
            let slope = over(&open, &said * &centred) / (over(&open, centred.square()) + 1e-6);
            (&said - said.roll([said.size()[0] / 2], [0])) / slope.clamp_min(0.5).sqrt()
        };
        let apart = length(&from_twin(output::PITCH), &from_twin(output::YAW), TWIN_SOFTENING);
        miss += apart * recipe.steadiness;
    }
    // A few people are soon learnt by heart, and their errors would make sigma too small for others.
    let sigma_share = if method == Method::FineTune { 0.0 } else { 0.02 };
    (
        over(&open, miss + spread * sigma_share) + over(&known.select(1, 2), blink) * 0.1,
        over(&open, error),
    )
}
