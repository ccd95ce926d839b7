//! Copies of the network that each take a share of a batch. libtorch's own threads gain little on
//! layers this small, and whole copies keep every core busy.

use anyhow::Result;
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::augment::Sample;
use super::loss::loss;
use crate::network::Model;

struct Replica {
    model: Model,
    /// In the order of their names.
    weights: Vec<Tensor>,
}

/// The first is the network that is trained; the others borrow its weights for each batch.
pub struct Replicas(Vec<Replica>);

impl Replicas {
    pub fn new(model: Model, count: u32) -> Self {
        let copies: Vec<_> = (1..count)
            .map(|_| Model::untrained(model.description.clone(), model.device()))
            .collect();
        let replica = |model: Model| {
            let weights = model.tensors().into_values().filter(Tensor::requires_grad).collect();
            Replica { model, weights }
        };
        Self([model].into_iter().chain(copies).map(replica).collect())
    }

    pub fn model(&self) -> &Model {
        &self.0[0].model
    }

    /// Leaves the batch's gradients in [`Self::model`], and returns its mean error in radians.
    pub fn backward(&mut self, batch: &[Sample], precision: Kind) -> Result<f64> {
        let count = self.0.len();
        self.with_copies(|weight, copy| copy.copy_(weight));
        let threads = (rayon::current_num_threads() / count).max(1) as i32;
        let share = |(index, replica): (usize, &mut Replica)| -> Result<f64> {
            let samples = &batch[index * batch.len() / count..(index + 1) * batch.len() / count];
            // The setting belongs to the calling thread, and changing it empties libtorch's caches.
            if tch::get_num_threads() != threads {
                tch::set_num_threads(threads);
            }
            let model = &replica.model;
            let pixels: Vec<_> = samples.iter().map(|sample| sample.pixels.as_slice()).collect();
            let labels: Vec<_> = samples.iter().map(|sample| sample.label).collect();
            let faces = model.batch(&pixels.concat())?.to_kind(precision);
            let labels = Tensor::from_slice2(&labels).to_device(model.device());
            let (loss, error) = loss(&model.network.forward(&faces, true), &labels);
            (loss / count as f64).backward();
            Ok(f64::try_from(error)?)
        };
        let errors = self.0.par_iter_mut().enumerate().map(share).collect::<Result<Vec<_>>>()?;
        self.with_copies(|weight, copy| {
            let _ = weight.grad().g_add_(&copy.grad());
            copy.zero_grad();
        });
        Ok(errors.iter().sum::<f64>() / count as f64)
    }

    /// Calls `action` with each trained weight and each of its copies.
    fn with_copies(&mut self, action: impl Fn(&Tensor, &mut Tensor)) {
        let _no_gradients = tch::no_grad_guard();
        let (first, others) = self.0.split_at_mut(1);
        for other in others {
            first[0].weights.iter().zip(&mut other.weights).for_each(|(a, b)| action(a, b));
        }
    }
}
