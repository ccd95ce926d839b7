//! What training minimises.

use tch::{Kind, Tensor};

use super::loader::Batch;
use super::{Method, Recipe};
use crate::network::output;
use crate::network::torch::{Mode, Model};

/// Errors below this many radians count by their square, and larger ones by their size.
const SOFTENING: f64 = 0.06;
/// The same for the difference between a face and its twin.
const TWIN_SOFTENING: f64 = 0.005;
/// The weight of the eyes' state against that of the gaze.
const STATE_SHARE: f64 = 0.12;

/// The loss, and the mean error of the gazes in radians. A label that is NaN teaches nothing.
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
    let (open, label_sigma) = (known.select(1, 0), labels.select(1, 2));
    let over = |weights: &Tensor, values: Tensor| {
        (values * weights).sum(Kind::Float) / weights.sum(Kind::Float).clamp_min(1.0)
    };
    let pitch = predicted.select(1, output::PITCH) - labels.select(1, 0);
    let plain_yaw = predicted.select(1, output::YAW) - labels.select(1, 1);
    let yaw = &plain_yaw * labels.select(1, 0).cos();
    let error = pitch.hypot(&yaw).detach() * &open;

    // The mean length of a 2D Gaussian error is sigma times the root of pi / 2. Fitting sigma by
    // that mean, not by squares, keeps rare large errors from swelling it.
    let log_sigma = beside.select(1, output::LOG_SIGMA);
    let expected = (&error / std::f64::consts::FRAC_PI_2.sqrt()).hypot(&label_sigma);
    let spread = expected * (-&log_sigma).exp() + &log_sigma;
    // Pictures that show little are mostly noise to learn from, so they count less.
    let trust = (-log_sigma.detach()).exp();
    let trust = (&trust / over(&open, trust.shallow_clone()).clamp_min(1e-6)).clamp_max(2.0);
    let length = |pitch: &Tensor, yaw: &Tensor, softening: f64| {
        (pitch.square() + yaw.square() + softening.powi(2)).sqrt() * &trust * 1.4
    };
    let mut miss = if method == Method::Paper {
        (pitch.abs() + plain_yaw.abs()) / 2.0
    } else {
        length(&pitch, &yaw, SOFTENING)
    };
    if has_twins {
        // Shrinking all angles would also bring twins together. To prevent that, divide by √slope of
        // the answers over the labels. Dividing by the slope itself inflates the angles.
        let from_twin = |axis: i64| {
            let (said, truth) = (predicted.select(1, axis), labels.select(1, axis));
            let centred = &truth - over(&open, truth.shallow_clone());
            let slope = over(&open, &said * &centred) / (over(&open, centred.square()) + 1e-6);
            (&said - said.roll([said.size()[0] / 2], [0])) / slope.clamp_min(0.5).sqrt()
        };
        let apart = length(&from_twin(output::PITCH), &from_twin(output::YAW), TWIN_SOFTENING);
        miss += apart * recipe.steadiness;
    }
    // Fine-tuning leaves sigma alone. It overfits its few people, which would make sigma too small.
    let sigma_share = if method == Method::FineTune { 0.0 } else { 0.02 };
    let has_sigma = open.maximum(&label_sigma.sign());
    let state = state_loss(&beside, &labels.narrow(1, 3, 4));
    (
        over(&open, miss) + over(&has_sigma, spread) * sigma_share + state * STATE_SHARE,
        over(&open, error),
    )
}

/// The cross entropy of the eyes being in any of the states that their label holds possible.
fn state_loss(answers: &Tensor, possible: &Tensor) -> Tensor {
    let logit = |column: Option<i64>| match column {
        Some(column) => answers.select(1, column),
        None => answers.select(1, 0).zeros_like(),
    };
    let logits = Tensor::stack(&output::EYE_LOGITS.map(logit), 1);
    (logits.logsumexp(1, false) - (&logits + possible.log()).logsumexp(1, false)).mean(Kind::Float)
}
