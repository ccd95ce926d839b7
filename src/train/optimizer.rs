//! Muon for the hidden matrices and Adam for the rest. Written out because tch has no Muon, and
//! its optimisers cannot save their state, which resuming needs.

use rayon::prelude::*;
use tch::{Kind, Tensor};

use crate::network::tensor_file::Tensors;

const MOMENTUM: f64 = 0.9;
const VARIANCE_DECAY: f64 = 0.99;
const WEIGHT_DECAY: f64 = 0.05;
/// The last layer sums hundreds of inputs into radians: at the full rate its answers would jump.
const LINEAR_RATE: f64 = 0.05;

struct Parameter {
    name: String,
    weight: Tensor,
    momentum: Tensor,
    /// Adam's second moment. Parameters without one use Muon.
    variance: Option<Tensor>,
}

pub struct Optimizer(Vec<Parameter>);

impl Optimizer {
    pub fn new(tensors: Tensors) -> Self {
        let parameter = |(name, weight): (String, Tensor)| {
            let hidden_matrix =
                weight.dim() == 4 && name.ends_with("weight") && name != "backbone.conv1.weight";
            Parameter {
                name,
                momentum: weight.zeros_like(),
                variance: (!hidden_matrix).then(|| weight.zeros_like()),
                weight,
            }
        };
        Self(
            tensors
                .into_iter()
                .filter(|(_, tensor)| tensor.requires_grad())
                .map(parameter)
                .collect(),
        )
    }

    /// The state by name. The tensors share their memory with the optimiser.
    pub fn tensors(&self) -> Tensors {
        let mut state = Tensors::new();
        for Parameter { name, momentum, variance, .. } in &self.0 {
            state.insert(format!("momentum.{name}"), momentum.shallow_clone());
            state.extend(variance.iter().map(|v| (format!("variance.{name}"), v.shallow_clone())));
        }
        state
    }

    /// Applies and clears the gradients. `step` counts from 1.
    pub fn step(&mut self, step: u32, rate: f64, precision: Kind) {
        self.0.par_iter_mut().with_max_len(1).for_each(
            |Parameter { name, weight, momentum, variance }| {
                let _no_gradients = tch::no_grad_guard();
                let rate = if name == "linear.weight" { rate * LINEAR_RATE } else { rate };
                let gradient = weight.grad();
                let _ = momentum.lerp_(&gradient, 1.0 - MOMENTUM);
                let update = match variance {
                    Some(variance) => {
                        let _ = variance.lerp_(&gradient.square(), 1.0 - VARIANCE_DECAY);
                        let warm = |decay: f64| 1.0 - decay.powi(step as i32);
                        &*momentum / (variance.sqrt() + 1e-8)
                            * (warm(VARIANCE_DECAY).sqrt() / warm(MOMENTUM))
                    }
                    None => {
                        *weight *= 1.0 - rate * WEIGHT_DECAY;
                        orthogonalized(&gradient.lerp(momentum, MOMENTUM), precision)
                    }
                };
                *weight -= update * rate;
                weight.zero_grad();
            },
        );
    }
}

/// The update with all its singular values brought near one, by Newton-Schulz iteration
/// (Jordan and others 2024), and scaled to the size of an Adam update.
fn orthogonalized(update: &Tensor, precision: Kind) -> Tensor {
    let matrix = update.flatten(1, -1);
    let (rows, columns) = (matrix.size()[0], matrix.size()[1]);
    let wide = |x: Tensor| if rows > columns { x.tr() } else { x };
    let mut x = wide((&matrix / (matrix.norm() + 1e-12)).to_kind(precision));
    for _ in 0..4 {
        let gram = x.mm(&x.tr());
        x = (gram.mm(&gram) * 2.0315 - gram * 4.775).mm(&x) + x * 3.4445;
    }
    wide(x).to_kind(Kind::Float).reshape_as(update) * (0.3 * (rows.max(columns) as f64).sqrt())
}
