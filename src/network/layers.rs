//! The layers that all stages share. Weights stay f32 and follow the precision of the input.

use tch::{Tensor, nn};

pub struct Conv {
    weight: Tensor,
    stride: i64,
    padding: i64,
}

impl Conv {
    pub fn new(path: nn::Path, inputs: i64, outputs: i64, kernel: i64, stride: i64) -> Self {
        let weight = path.var(
            "weight",
            &[outputs, inputs, kernel, kernel],
            nn::init::DEFAULT_KAIMING_UNIFORM,
        );
        Self { weight, stride, padding: kernel / 2 }
    }

    pub fn forward(&self, x: &Tensor) -> Tensor {
        let weight = self.weight.to_kind(x.kind());
        x.conv2d(&weight, None::<Tensor>, [self.stride; 2], [self.padding; 2], [1, 1], 1)
    }
}

/// Batch norm whose output starts with this standard deviation.
pub fn batch_norm(path: nn::Path, channels: i64, scale: f64) -> nn::BatchNorm {
    nn::batch_norm2d(
        path,
        channels,
        // With the usual momentum, the last few batches would shift every answer by a degree.
        nn::BatchNormConfig {
            ws_init: nn::Init::Const(scale),
            momentum: 0.01,
            ..Default::default()
        },
    )
}

/// A convolution and its batch norm.
pub struct ConvNorm(Conv, nn::BatchNorm);

impl ConvNorm {
    pub fn new(
        [conv, norm]: [nn::Path; 2],
        inputs: i64,
        outputs: i64,
        kernel: i64,
        stride: i64,
    ) -> Self {
        Self(Conv::new(conv, inputs, outputs, kernel, stride), batch_norm(norm, outputs, 1.0))
    }

    /// With both layers under one name.
    pub fn named(path: nn::Path, inputs: i64, outputs: i64, kernel: i64) -> Self {
        Self::new([&path / "conv", &path / "bn"], inputs, outputs, kernel, 1)
    }

    pub fn forward(&self, x: &Tensor, train: bool) -> Tensor {
        self.0.forward(x).apply_t(&self.1, train)
    }
}

/// Halves each side, rounding up.
pub fn pool(x: &Tensor) -> Tensor {
    x.avg_pool2d([2, 2], [2, 2], [0, 0], true, false, None)
}
