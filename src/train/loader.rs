//! Makes batches ahead of the trainer. Each depends on its step alone, so a run can be resumed.

use std::ops::Range;
use std::sync::mpsc::SyncSender;

use anyhow::Result;
use rayon::prelude::*;
use tch::{Device, Tensor};

use super::augment::{augmented, without_margin};
use super::{Method, Recipe};
use crate::network::{Normalization, standardized};
use crate::synth::Dice;

/// Pixels that an example has to spare on each side, for random shifts.
pub const MARGIN: u32 = 2;

/// Pitch and yaw in radians, and 1 if the eyes are closed. What is not known is NaN.
pub type Label = [f32; 3];

/// A normalised face with its [`MARGIN`], in RGB or grey.
pub struct Example {
    pub pixels: Vec<u8>,
    pub label: Label,
}

pub trait Examples: Sync {
    fn get(&self, index: usize) -> Result<Example>;
}

pub struct Batch {
    pub faces: Tensor,
    pub labels: Tensor,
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
    /// Until the steps are done or nobody listens.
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
            if batches.send(self.batch(&drawn)).is_err() {
                return;
            }
        }
    }

    /// From each example's number in the run and its index.
    fn batch(&self, drawn: &[(u64, usize)]) -> Result<Batch> {
        let mut pixels = vec![0.0; drawn.len() * self.input.samples()];
        let fill = |(place, (number, index)): (&mut [f32], &(u64, usize))| {
            let example = self.examples.get(*index)?;
            let Example { pixels, label } = match self.recipe.method {
                Method::Paper => without_margin(example, &self.input, [MARGIN as usize; 2]),
                _ => augmented(
                    example,
                    &self.input,
                    &mut Dice::new(self.recipe.seed, "augment", *number),
                )?,
            };
            place.copy_from_slice(&standardized(&pixels));
            Ok(label)
        };
        let labels = pixels
            .par_chunks_mut(self.input.samples())
            .zip(drawn)
            .map(fill)
            .collect::<Result<Vec<_>>>()?;
        let [faces, labels] =
            [self.input.batch(&pixels)?, Tensor::from_slice(labels.as_flattened()).view([-1, 3])];
        Ok(Batch {
            faces: faces.f_to_device(self.device)?,
            labels: labels.f_to_device(self.device)?,
        })
    }
}
