//! Renders and photos as one set of examples.

use anyhow::Result;

use super::loader::{Example, Examples};
use super::photos::Photos;
use super::shards::Shards;
use crate::research::synth::Dice;

/// Photos repeat their teacher's errors and renders have exact labels, so renders are most of a batch.
const PHOTOS_PER_RENDER: f64 = 0.25;

/// The renders have the first indices.
pub struct Mixture {
    pub renders: Shards,
    pub photos: Photos,
}

impl Mixture {
    /// The indices of one epoch: each render once, and the photos as often as their share needs.
    pub fn epoch(&self) -> Vec<usize> {
        let (renders, pass) = (self.renders.labels.len(), self.photos.pass());
        let wanted = renders as f64 * PHOTOS_PER_RENDER;
        let passes = (wanted / pass.len() as f64).round().max(1.0);
        let photos = pass.repeat(passes as usize).into_iter().map(|index| renders + index);
        (0..renders).chain(photos).collect()
    }
}

impl Examples for Mixture {
    fn get(&self, index: usize, dice: &mut Dice) -> Result<Example> {
        match index.checked_sub(self.renders.labels.len()) {
            Some(photo) => self.photos.get(photo, dice),
            None => self.renders.get(index, dice),
        }
    }
}
