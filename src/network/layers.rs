//! The weights of a convolution and of its batch norm.

use std::cell::OnceCell;

use tch::{Kind, Tensor, nn};

const EPSILON: f64 = 1e-5;

pub struct Conv {
    pub weight: Tensor,
    pub norm: Option<nn::BatchNorm>,
    pub stride: i64,
    pub padding: i64,
    folded: OnceCell<(Tensor, Option<Tensor>)>,
}

impl Conv {
    /// With batch norm.
    pub fn new(
        [conv, norm]: [nn::Path; 2],
        inputs: i64,
        outputs: i64,
        kernel: i64,
        stride: i64,
    ) -> Self {
        let plain = Self::plain(conv, inputs, outputs, kernel);
        Self { norm: Some(batch_norm(norm, outputs, 1.0)), stride, ..plain }
    }

    /// The same, with both layers under one name.
    pub fn named(path: nn::Path, inputs: i64, outputs: i64, kernel: i64) -> Self {
        Self::new([&path / "conv", &path / "bn"], inputs, outputs, kernel, 1)
    }

    /// 1 x 1, without batch norm.
    pub fn pointwise(path: nn::Path, inputs: i64, outputs: i64) -> Self {
        Self::plain(path, inputs, outputs, 1)
    }

    fn plain(path: nn::Path, inputs: i64, outputs: i64, kernel: i64) -> Self {
        let weight = path.var(
            "weight",
            &[outputs, inputs, kernel, kernel],
            nn::init::DEFAULT_KAIMING_UNIFORM,
        );
        Self { weight, norm: None, stride: 1, padding: kernel / 2, folded: OnceCell::new() }
    }

    /// The weight and bias that do the work of both layers, as they were at the first call.
    pub fn folded(&self, kind: Kind) -> &(Tensor, Option<Tensor>) {
        self.folded.get_or_init(|| {
            let (scale, shift) = self.norm.as_ref().map(scale_and_shift).unzip();
            let weight = scale
                .map_or(self.weight.detach(), |scale| &self.weight * scale.view([-1, 1, 1, 1]));
            // Channels last like the input, or cuDNN would reorder it in every call.
            let weight =
                weight.to_kind(kind).permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2]);
            (weight, shift.map(|shift| shift.to_kind(kind)))
        })
    }
}

/// Batch norm whose output starts with this standard deviation.
pub fn batch_norm(path: nn::Path, channels: i64, scale: f64) -> nn::BatchNorm {
    // With the usual momentum, the last few batches would shift every answer by a degree.
    let config = nn::BatchNormConfig {
        ws_init: nn::Init::Const(scale),
        momentum: 0.01,
        eps: EPSILON,
        ..Default::default()
    };
    nn::batch_norm2d(path, channels, config)
}

/// What batch norm does to each channel with its stored statistics.
pub fn scale_and_shift(norm: &nn::BatchNorm) -> (Tensor, Tensor) {
    let (gain, bias) = norm.ws.as_ref().zip(norm.bs.as_ref()).expect("every batch norm is affine");
    let scale = gain * (&norm.running_var + EPSILON).rsqrt();
    let shift = bias - &norm.running_mean * &scale;
    (scale, shift)
}
