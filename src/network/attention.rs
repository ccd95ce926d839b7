//! Self-attention over the positions of a feature map, and the residual block made of it.

use super::Map;
use super::layers::{Conv, Norm, Scope};

/// Scaled dot-product attention whose queries, keys and values are 1 x 1 convolutions.
pub struct AttentionConv {
    projection: Conv,
    heads: i64,
}

impl AttentionConv {
    pub fn new(path: &Scope, width: i64, heads: i64) -> Self {
        Self { projection: Conv::pointwise(&(path / "qkv"), width, 3 * width), heads }
    }

    pub fn forward<M: Map>(&self, x: &M) -> M {
        x.conv(&self.projection).attend(self.heads)
    }
}

/// Attention, batch norm and ReLU, twice; then attention, batch norm, the skip and ReLU.
pub struct ResidualAttention([(AttentionConv, Norm); 3]);

impl ResidualAttention {
    pub fn new(path: &Scope, width: i64, heads: i64) -> Self {
        // The branch starts with a small gain. Untrained attention averages all positions, which would
        // hide the features early in training.
        Self([(0, 1.0), (1, 1.0), (2, 0.1)].map(|(index, scale)| {
            let path = path / index;
            (
                AttentionConv::new(&(&path / "attention"), width, heads),
                Norm::new(&(&path / "bn"), width, scale),
            )
        }))
    }

    pub fn forward<M: Map>(&self, x: &M) -> M {
        let layer = |index: usize, x: &M| self.0[index].0.forward(x).normed(&self.0[index].1);
        layer(2, &layer(1, &layer(0, x).rectified()).rectified()).plus(x).rectified()
    }
}
