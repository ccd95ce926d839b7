//! The operations that P-RAP is written in. libtorch's tensors carry them out, and the exporter
//! writes them down, so the network has one definition.

use tch::{Kind, Tensor, nn};

use super::layers::Conv;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Batch norm takes the batch's statistics.
    Train,
    /// It takes the stored ones.
    Eval,
    /// The same, folded into the convolutions, for weights that no longer change.
    Frozen,
}

/// A batch of feature maps: batch x channels x rows x columns.
pub trait Map: Sized {
    /// From pictures, whose channels are last.
    fn channels_first(&self) -> Self;
    /// The left halves, and after them in the batch the right ones, mirrored.
    fn halves(&self) -> Self;
    /// Undoes [`Self::halves`].
    fn joined(&self) -> Self;
    fn conv(&self, layer: &Conv, mode: Mode) -> Self;
    fn normed(&self, norm: &nn::BatchNorm, mode: Mode) -> Self;
    fn rectified(self) -> Self;
    fn plus(&self, other: &Self) -> Self;
    /// `positions` is 1 x rows x columns x channels.
    fn plus_positions(&self, positions: &Tensor) -> Self;
    /// ResNet's: 3 x 3, with a stride of 2.
    fn max_pool(&self) -> Self;
    /// Halves each side, rounding up.
    fn pool(&self) -> Self;
    /// By the nearest neighbour.
    fn enlarged_like(&self, other: &Self) -> Self;
    /// Scaled dot-product attention over the positions. The channels are queries, keys and values.
    fn attend(&self, heads: i64, mode: Mode) -> Self;
    /// Of all of a face's numbers, in f32.
    fn linear(&self, layer: &nn::Linear) -> Self;
}

/// Weights stay f32 and follow the precision of the input. Channels stay last in memory, which is
/// the layout that runs fastest.
impl Map for Tensor {
    fn channels_first(&self) -> Self {
        self.permute([0, 3, 1, 2])
    }

    fn halves(&self) -> Self {
        let halves = self.permute([0, 2, 3, 1]).chunk(2, 2);
        Tensor::cat(&[&halves[0], &halves[1].flip(2)], 0).channels_first()
    }

    fn joined(&self) -> Self {
        let both = self.permute([0, 2, 3, 1]).chunk(2, 0);
        Tensor::cat(&[&both[0], &both[1].flip(2)], 2).channels_first()
    }

    fn conv(&self, layer: &Conv, mode: Mode) -> Self {
        let convolve = |weight: &Tensor, bias: Option<&Tensor>| {
            self.conv2d(weight, bias, [layer.stride; 2], [layer.padding; 2], [1, 1], 1)
        };
        if mode == Mode::Frozen {
            let (weight, bias) = layer.folded(self.kind());
            return convolve(weight, bias.as_ref());
        }
        let weight = layer.weight.to_kind(self.kind());
        let plain = if layer.padding == 0 && layer.stride > 1 {
            // The same without the stride, whose gradient crashes oneDNN at under 16 channels.
            let thinned =
                self.slice(2, None, None, layer.stride).slice(3, None, None, layer.stride);
            thinned.conv2d(&weight, None::<Tensor>, [1; 2], [0; 2], [1; 2], 1)
        } else {
            convolve(&weight, None)
        };
        layer.norm.iter().fold(plain, |x, norm| x.normed(norm, mode))
    }

    fn normed(&self, norm: &nn::BatchNorm, mode: Mode) -> Self {
        self.apply_t(norm, mode == Mode::Train)
    }

    fn rectified(mut self) -> Self {
        self.relu_()
    }

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn plus_positions(&self, positions: &Tensor) -> Self {
        self + positions.channels_first().to_kind(self.kind())
    }

    fn max_pool(&self) -> Self {
        self.max_pool2d([3, 3], [2, 2], [1, 1], [1, 1], false)
    }

    fn pool(&self) -> Self {
        self.avg_pool2d([2, 2], [2, 2], [0, 0], true, false, None)
    }

    fn enlarged_like(&self, other: &Self) -> Self {
        self.upsample_nearest2d(&other.size()[2..], None, None)
    }

    fn attend(&self, heads: i64, mode: Mode) -> Self {
        let size = self.size();
        let (batch, width, rows, columns) = (size[0], size[1] / 3, size[2], size[3]);
        let qkv =
            (self.permute([0, 2, 3, 1]).reshape([batch, rows * columns, 3 * heads, width / heads]))
                .transpose(1, 2)
                .chunk(3, 1);
        let attended = if mode == Mode::Frozen || self.device().is_cuda() {
            Tensor::scaled_dot_product_attention(
                &qkv[0],
                &qkv[1],
                &qkv[2],
                None::<&Tensor>,
                0.0,
                false,
                None,
                false,
            )
        } else {
            // Spelt out, because libtorch's fused kernel trains several times slower on a CPU.
            let queries = &qkv[0] / ((width / heads) as f64).sqrt();
            queries.matmul(&qkv[1].transpose(2, 3)).softmax(-1, None).matmul(&qkv[2])
        };
        attended.transpose(1, 2).reshape([batch, rows, columns, width]).channels_first()
    }

    fn linear(&self, layer: &nn::Linear) -> Self {
        self.flatten(1, -1).to_kind(Kind::Float).apply(layer)
    }
}
