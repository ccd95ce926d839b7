//! Makes batches ahead of the trainer. Each depends on its step alone, so a run can be resumed.

use std::ops::Range;
use std::sync::mpsc::SyncSender;

use anyhow::Result;
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use super::augment::{augmented, jittered, without_margin};
use super::label::Label;
use super::{Method, Recipe};
use crate::network::{Normalization, standardized};
use crate::research::synth::Dice;

/// Pixels that an example has to spare on each side, for random shifts.
pub const MARGIN: u32 = 2;

/// With steadiness, one step in so many trains on half a batch and its twins.
const STEPS_PER_TWINS: u64 = 3;

/// A normalised face with its [`MARGIN`], in RGB or grey.
pub struct Example {
    pub pixels: Vec<u8>,
    pub label: Label,
}

impl Example {
    /// As a shard stores it.
    pub fn stored(self) -> (Vec<u8>, [f32; 4]) {
        (self.pixels, self.label.into())
    }
}

pub trait Examples: Sync {
    /// `dice` is for examples that differ each time.
    fn get(&self, index: usize, dice: &mut Dice) -> Result<Example>;
}

pub struct Batch {
    pub faces: Tensor,
    /// A second copy of each face, with another small shift and other noise.
    pub twins: Option<Tensor>,
    pub labels: Tensor,
}

impl Batch {
    /// One of `count` nearly equal parts.
    pub fn share(&self, index: usize, count: usize, precision: Kind) -> Self {
        let part = |all: &Tensor| all.tensor_split(count as i64, 0).swap_remove(index);
        let pictures = |all: &Tensor| part(all).to_kind(precision);
        Self {
            faces: pictures(&self.faces),
            twins: self.twins.as_ref().map(pictures),
            labels: part(&self.labels),
        }
    }
}

pub struct Loader<'a> {
    pub examples: &'a dyn Examples,
    /// The indices of those to train on.
    pub chosen: &'a [usize],
    pub recipe: Recipe,
    pub input: Normalization,
    pub device: Device,
}

impl Loader<'_> {
    /// Sends batches until the last step, or until the trainer hangs up.
    pub fn feed(&self, steps: Range<u32>, batches: SyncSender<Result<Batch>>) {
        let (batch, count) = (u64::from(self.recipe.batch), self.chosen.len() as u64);
        let (mut epoch, mut order) = (None, Vec::new());
        for step in steps.map(u64::from) {
            let draw = |number: u64| {
                if epoch.replace(number / count) != Some(number / count) {
                    order =
                        Dice::new(self.recipe.seed, "order", number / count).shuffled(self.chosen);
                }
                (number, order[(number % count) as usize])
            };
            let drawn: Vec<_> = (step * batch..(step + 1) * batch).map(draw).collect();
            let twins = self.recipe.steadiness > 0.0 && step % STEPS_PER_TWINS == 0;
            let half = drawn.len().div_ceil(2).max(self.recipe.replicas as usize);
            let drawn = if twins { &drawn[..half] } else { &drawn };
            if batches.send(self.batch(drawn, twins)).is_err() {
                return;
            }
        }
    }

    /// From each example's number in the run and its index.
    fn batch(&self, drawn: &[(u64, usize)], twins: bool) -> Result<Batch> {
        let (faces, labels) = self.pictures(drawn, false)?;
        let twins = twins.then(|| self.pictures(drawn, true)).transpose()?;
        let labels: Vec<_> = labels.iter().flat_map(Label::for_loss).collect();
        let labels = Tensor::from_slice(&labels).view([-1, Label::COLUMNS]);
        Ok(Batch {
            faces,
            twins: twins.map(|(faces, _)| faces),
            labels: labels.f_to_device(self.device)?,
        })
    }

    fn pictures(&self, drawn: &[(u64, usize)], twins: bool) -> Result<(Tensor, Vec<Label>)> {
        let mut pixels = vec![0.0; drawn.len() * self.input.samples()];
        let fill = |(place, (number, index)): (&mut [f32], &(u64, usize))| {
            let dice = |purpose| Dice::new(self.recipe.seed, purpose, *number);
            let mut example = self.examples.get(*index, &mut dice("example"))?;
            if twins {
                example = jittered(&example, &self.input, &mut dice("twin"))?;
            }
            let Example { pixels, label } = match self.recipe.method {
                Method::Paper => without_margin(example, &self.input, [MARGIN as usize; 2]),
                _ => augmented(example, &self.input, &mut dice("augment"))?,
            };
            place.copy_from_slice(&standardized(&pixels));
            Ok(label)
        };
        let labels = pixels
            .par_chunks_mut(self.input.samples())
            .zip(drawn)
            .map(fill)
            .collect::<Result<Vec<_>>>()?;
        Ok((self.input.batch(&pixels)?.f_to_device(self.device)?, labels))
    }
}
