//! Muon for the hidden matrices and Adam for the rest, or as in the paper Adam alone. Written out
//! because tch has no Muon, and its optimisers cannot save their state, which resuming needs.

use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::{Method, Recipe};
use crate::network::torch::Tensors;

const MOMENTUM: f64 = 0.9;
const VARIANCE_DECAY: f64 = 0.99;
const WEIGHT_DECAY: f64 = 0.05;
/// The last layer sums hundreds of inputs into radians: at the full rate its answers would jump.
const LINEAR_RATE: f64 = 0.05;

/// Adam as PyTorch has it, whose weight decay is a part of the gradient.
const PAPER_VARIANCE_DECAY: f64 = 0.999;
const PAPER_WEIGHT_DECAY: f64 = 1e-6;

struct Parameter {
    name: String,
    weight: Tensor,
    momentum: Tensor,
    /// Adam's second moment. Parameters without one use Muon.
    variance: Option<Tensor>,
}

pub struct Optimizer {
    parameters: Vec<Parameter>,
    /// The paper's λ, if its method is followed.
    paper: Option<f64>,
}

impl Optimizer {
    pub fn new(tensors: Tensors, recipe: &Recipe) -> Self {
        let paper = (recipe.method == Method::Paper).then_some(recipe.l1_penalty);
        let parameter = |(name, weight): (String, Tensor)| {
            let hidden_matrix =
                weight.dim() == 4 && name.ends_with("weight") && name != "backbone.conv1.weight";
            Parameter {
                name,
                momentum: weight.zeros_like(),
                variance: (!hidden_matrix || paper.is_some()).then(|| weight.zeros_like()),
                weight,
            }
        };
        let trained = tensors.into_iter().filter(|(_, tensor)| tensor.requires_grad());
        Self { parameters: trained.map(parameter).collect(), paper }
    }

    /// The state by name. The tensors share their memory with the optimiser.
    pub fn tensors(&self) -> Tensors {
        let mut state = Tensors::new();
        for Parameter { name, momentum, variance, .. } in &self.parameters {
            state.insert(format!("momentum.{name}"), momentum.shallow_clone());
            state.extend(variance.iter().map(|v| (format!("variance.{name}"), v.shallow_clone())));
        }
        state
    }

    /// Applies and clears the gradients. `step` counts from 1.
    pub fn step(&mut self, step: u32, rate: f64, precision: Kind) {
        let (paper, variance_decay) =
            (self.paper, self.paper.map_or(VARIANCE_DECAY, |_| PAPER_VARIANCE_DECAY));
        // One thread feeds a GPU, and leaves the others to the loader.
        let on_gpu = self.parameters[0].weight.device().is_cuda();
        let a_thread = if on_gpu { self.parameters.len() } else { 1 };
        self.parameters.par_iter_mut().with_min_len(a_thread).with_max_len(a_thread).for_each(
            |Parameter { name, weight, momentum, variance }| {
                let _no_gradients = tch::no_grad_guard();
                let rate = if name == "linear.weight" && paper.is_none() {
                    rate * LINEAR_RATE
                } else {
                    rate
                };
                let mut gradient = weight.grad();
                if let Some(penalty) = paper {
                    gradient += weight.sign() * penalty + &*weight * PAPER_WEIGHT_DECAY;
                }
                let _ = momentum.lerp_(&gradient, 1.0 - MOMENTUM);
                let update = match variance {
                    Some(variance) => {
                        let _ = variance.lerp_(&gradient.square(), 1.0 - variance_decay);
                        let warm = |decay: f64| 1.0 - decay.powi(step as i32);
                        &*momentum
                            / warm(MOMENTUM)
                            / ((&*variance / warm(variance_decay)).sqrt() + 1e-8)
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
    let mut x = wide((&matrix / (matrix.norm() + 1e-12)).to_kind(precision)).unsqueeze(0);
    for _ in 0..4 {
        // Fused products, because a GPU spends longer on starting each operation than on doing it.
        let gram = x.bmm(&x.transpose(1, 2));
        x = x.baddbmm(&gram.baddbmm(&gram, &gram, -4.775, 2.0315), &x, 3.4445, 1.0);
    }
    wide(x.squeeze_dim(0)).to_kind(Kind::Float).reshape_as(update)
        * (0.3 * (rows.max(columns) as f64).sqrt())
}
