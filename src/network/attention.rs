//! Self-attention over the positions of a feature map, and the residual block made of it.

use tch::{Tensor, nn};

use super::layers::{Conv, batch_norm};

/// Scaled dot-product attention whose queries, keys and values are 1 x 1 convolutions.
pub struct AttentionConv {
    projection: Conv,
    heads: i64,
}

impl AttentionConv {
    pub fn new(path: nn::Path, width: i64, heads: i64) -> Self {
        Self { projection: Conv::new(path / "qkv", width, 3 * width, 1, 1), heads }
    }

    pub fn forward(&self, x: &Tensor) -> Tensor {
        let size = x.size();
        let (batch, width, rows, columns) = (size[0], size[1], size[2], size[3]);
        let qkv = (self.projection.forward(x).permute([0, 2, 3, 1]))
            .reshape([batch, rows * columns, 3 * self.heads, width / self.heads])
            .transpose(1, 2)
            .chunk(3, 1);
        // Spelt out, because libtorch's fused kernel trains several times slower on a CPU.
        let queries = &qkv[0] / ((width / self.heads) as f64).sqrt();
        (queries.matmul(&qkv[1].transpose(2, 3)).softmax(-1, None).matmul(&qkv[2]))
            .transpose(1, 2)
            .reshape([batch, rows, columns, width])
            .permute([0, 3, 1, 2])
    }
}

/// Attention, batch norm and ReLU, twice; then attention, batch norm, the skip and ReLU.
pub struct ResidualAttention([(AttentionConv, nn::BatchNorm); 3]);

impl ResidualAttention {
    pub fn new(path: nn::Path, width: i64, heads: i64) -> Self {
        // The branch starts faint, so that early training is not drowned in averaged positions.
        Self([(0, 1.0), (1, 1.0), (2, 0.1)].map(|(index, scale)| {
            let path = &path / index;
            (
                AttentionConv::new(&path / "attention", width, heads),
                batch_norm(&path / "bn", width, scale),
            )
        }))
    }

    pub fn forward(&self, x: &Tensor, train: bool) -> Tensor {
        let layer =
            |index: usize, x: &Tensor| self.0[index].0.forward(x).apply_t(&self.0[index].1, train);
        (layer(2, &layer(1, &layer(0, x).relu_()).relu_()) + x).relu_()
    }
}
