//! The network's operations on libtorch's tensors. Weights stay f32 and follow the precision of the
//! input. Channels stay last in memory, which is the layout that runs fastest.

use tch::{Kind, Tensor};

use super::Model;
use crate::network::Map;
use crate::network::layers::{Conv, Linear, NORM_EPSILON, Norm, Slot};

/// With the usual momentum, the last few batches would shift every answer by a degree.
const NORM_MOMENTUM: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Batch norm takes the batch's statistics.
    Train,
    /// It takes the stored ones.
    Eval,
    /// The same, folded into the convolutions, for weights that no longer change.
    Frozen,
}

pub struct Live<'a> {
    pub tensor: Tensor,
    pub(super) model: &'a Model,
    pub(super) mode: Mode,
}

fn first(channels_last: &Tensor) -> Tensor {
    channels_last.permute([0, 3, 1, 2])
}

fn last(channels_first: &Tensor) -> Tensor {
    channels_first.permute([0, 2, 3, 1])
}

impl Live<'_> {
    fn with(&self, tensor: Tensor) -> Self {
        Self { tensor, ..*self }
    }

    fn weight(&self, slot: Slot) -> &Tensor {
        &self.model.weights[slot]
    }

    fn folded(&self, layer: &Conv) -> &(Tensor, Option<Tensor>) {
        self.model.folded[layer.weight].get_or_init(|| {
            let (mut weight, mut shift, kind) =
                (self.weight(layer.weight).detach(), None, self.tensor.kind());
            if let Some([gain, bias, mean, variance]) =
                layer.norm.as_ref().map(|norm| norm.0.map(|slot| self.weight(slot)))
            {
                let scale = gain * (variance + NORM_EPSILON).rsqrt();
                (weight, shift) =
                    (weight * scale.view([-1, 1, 1, 1]), Some((bias - mean * scale).to_kind(kind)));
            }
            // Channels last like the input, or cuDNN would reorder it in every call.
            (first(&last(&weight.to_kind(kind)).contiguous()), shift)
        })
    }
}

impl Map for Live<'_> {
    fn channels_first(&self) -> Self {
        self.with(first(&self.tensor))
    }

    fn halves(&self) -> Self {
        let halves = last(&self.tensor).chunk(2, 2);
        self.with(first(&Tensor::cat(&[&halves[0], &halves[1].flip(2)], 0)))
    }

    fn joined(&self) -> Self {
        let both = last(&self.tensor).chunk(2, 0);
        self.with(first(&Tensor::cat(&[&both[0], &both[1].flip(2)], 2)))
    }

    fn conv(&self, layer: &Conv) -> Self {
        let (x, &Conv { stride, padding, .. }) = (&self.tensor, layer);
        let convolve = |x: &Tensor, weight: &Tensor, bias: Option<&Tensor>, stride: i64| {
            self.with(x.conv2d(weight, bias, [stride; 2], [padding; 2], [1; 2], 1))
        };
        if self.mode == Mode::Frozen {
            let (weight, bias) = self.folded(layer);
            return convolve(x, weight, bias.as_ref(), stride);
        }
        let weight = self.weight(layer.weight).to_kind(x.kind());
        let plain = if padding == 0 && stride > 1 {
            // The same without the stride, whose gradient crashes oneDNN at under 16 channels.
            convolve(&x.slice(2, None, None, stride).slice(3, None, None, stride), &weight, None, 1)
        } else {
            convolve(x, &weight, None, stride)
        };
        layer.norm.iter().fold(plain, |x, norm| x.normed(norm))
    }

    fn normed(&self, norm: &Norm) -> Self {
        let ([gain, bias, mean, variance], train) =
            (norm.0.map(|slot| Some(self.weight(slot))), self.mode == Mode::Train);
        self.with(self.tensor.batch_norm(
            gain,
            bias,
            mean,
            variance,
            train,
            NORM_MOMENTUM,
            NORM_EPSILON,
            true,
        ))
    }

    fn rectified(mut self) -> Self {
        Self { tensor: self.tensor.relu_(), ..self }
    }

    fn plus(&self, other: &Self) -> Self {
        self.with(&self.tensor + &other.tensor)
    }

    fn plus_positions(&self, positions: Slot) -> Self {
        self.with(&self.tensor + first(self.weight(positions)).to_kind(self.tensor.kind()))
    }

    fn max_pool(&self) -> Self {
        self.with(self.tensor.max_pool2d([3, 3], [2, 2], [1, 1], [1, 1], false))
    }

    fn pool(&self) -> Self {
        self.with(self.tensor.avg_pool2d([2, 2], [2, 2], [0, 0], true, false, None))
    }

    fn enlarged_like(&self, other: &Self) -> Self {
        self.with(self.tensor.upsample_nearest2d(&other.tensor.size()[2..], None, None))
    }

    fn attend(&self, heads: i64) -> Self {
        let size = self.tensor.size();
        let (batch, width, rows, columns) = (size[0], size[1] / 3, size[2], size[3]);
        let qkv = last(&self.tensor)
            .reshape([batch, rows * columns, 3 * heads, width / heads])
            .transpose(1, 2)
            .chunk(3, 1);
        let (queries, keys, values) = (&qkv[0], &qkv[1], &qkv[2]);
        let attended = if self.mode == Mode::Frozen || queries.device().is_cuda() {
            Tensor::scaled_dot_product_attention(
                queries,
                keys,
                values,
                None::<&Tensor>,
                0.0,
                false,
                None,
                false,
            )
        } else {
            // Spelt out, because libtorch's fused kernel trains several times slower on a CPU.
            (queries / ((width / heads) as f64).sqrt())
                .matmul(&keys.transpose(2, 3))
                .softmax(-1, None)
                .matmul(values)
        };
        self.with(first(&attended.transpose(1, 2).reshape([batch, rows, columns, width])))
    }

    fn linear(&self, layer: &Linear) -> Self {
        let flat = self.tensor.flatten(1, -1).to_kind(Kind::Float);
        self.with(flat.linear(self.weight(layer.weight), Some(self.weight(layer.bias))))
    }
}
