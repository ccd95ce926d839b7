//! Copies of the network that each take a share of a batch. libtorch's own threads gain little on
//! layers this small, and whole copies keep every core busy.

use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::Recipe;
use super::loader::Batch;
use super::loss::loss;
use crate::network::torch::Model;

struct Replica {
    model: Model,
    /// In the order of their names.
    tensors: Vec<Tensor>,
}

/// The first is the network that is trained; the others borrow its weights for each batch.
pub struct Replicas(Vec<Replica>);

impl Replicas {
    pub fn new(model: Model, count: u32) -> Self {
        let copies: Vec<_> = (1..count)
            .map(|_| Model::untrained(model.description.clone(), model.device()))
            .collect();
        let replica =
            |model: Model| Replica { tensors: model.tensors().into_values().collect(), model };
        Self([model].into_iter().chain(copies).map(replica).collect())
    }

    pub fn model(&self) -> &Model {
        &self.0[0].model
    }

    /// Leaves the batch's gradients in [`Self::model`], and returns its mean error in radians.
    pub fn backward(&mut self, batch: &Batch, recipe: &Recipe, precision: Kind) -> Tensor {
        let count = self.0.len();
        self.with_copies(|weight, copy| copy.copy_(weight));
        let threads = (rayon::current_num_threads() / count).max(1) as i32;
        let shares: Vec<_> = (0..count).map(|index| batch.share(index, count, precision)).collect();
        let learn = |(replica, share): (&mut Replica, Batch)| {
            // The setting belongs to the calling thread, and changing it empties libtorch's caches.
            if tch::get_num_threads() != threads {
                tch::set_num_threads(threads);
            }
            let (loss, error) = loss(&replica.model, share, recipe);
            (loss / count as f64).backward();
            error
        };
        let errors: Vec<_> = self.0.par_iter_mut().zip(shares).map(learn).collect();
        self.with_copies(|weight, copy| {
            if weight.requires_grad() {
                let _ = weight.grad().g_add_(&copy.grad());
                copy.zero_grad();
            }
        });
        Tensor::stack(&errors, 0).mean(Kind::Float)
    }

    /// Calls `action` with each weight or statistic and each of its copies.
    fn with_copies(&mut self, action: impl Fn(&Tensor, &mut Tensor)) {
        let _no_gradients = tch::no_grad_guard();
        let (first, others) = self.0.split_at_mut(1);
        for other in others {
            first[0].tensors.iter().zip(&mut other.tensors).for_each(|(a, b)| action(a, b));
        }
    }
}
