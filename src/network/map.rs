//! The operations that P-RAP is written in. libtorch carries them out, and the exporter
//! writes them down, so the network has one definition.

use super::layers::{Conv, Linear, Norm, Slot};

/// A batch of feature maps: batch x channels x rows x columns.
pub trait Map: Sized {
    /// From pictures, whose channels are last.
    fn channels_first(&self) -> Self;
    /// The left halves, and after them in the batch the right ones, mirrored.
    fn halves(&self) -> Self;
    /// Undoes [`Self::halves`].
    fn joined(&self) -> Self;
    fn conv(&self, layer: &Conv) -> Self;
    fn normed(&self, norm: &Norm) -> Self;
    fn rectified(self) -> Self;
    fn plus(&self, other: &Self) -> Self;
    /// `positions` is 1 x rows x columns x channels.
    fn plus_positions(&self, positions: Slot) -> Self;
    /// ResNet's: 3 x 3, with a stride of 2.
    fn max_pool(&self) -> Self;
    /// Halves each side, rounding up.
    fn pool(&self) -> Self;
    /// By the nearest neighbour.
    fn enlarged_like(&self, other: &Self) -> Self;
    /// Scaled dot-product attention over the positions. The channels are queries, keys and values.
    fn attend(&self, heads: i64) -> Self;
    /// Of all of a face's numbers, in f32.
    fn linear(&self, layer: &Linear) -> Self;
}
