//! The five bottom-up levels: a residual network, with torchvision's names for its weights.

use tch::{Tensor, nn};

use super::Architecture;
use super::layers::ConvNorm;

struct ResidualBlock {
    first: ConvNorm,
    second: ConvNorm,
    shortcut: Option<ConvNorm>,
}

impl ResidualBlock {
    fn new(path: nn::Path, inputs: i64, outputs: i64, stride: i64) -> Self {
        let downsample = &path / "downsample";
        Self {
            first: ConvNorm::new([&path / "conv1", &path / "bn1"], inputs, outputs, 3, stride),
            second: ConvNorm::new([&path / "conv2", &path / "bn2"], outputs, outputs, 3, 1),
            shortcut: (stride != 1 || inputs != outputs).then(|| {
                ConvNorm::new([&downsample / 0, &downsample / 1], inputs, outputs, 1, stride)
            }),
        }
    }

    fn forward(&self, x: &Tensor, train: bool) -> Tensor {
        let residual = self.second.forward(&self.first.forward(x, train).relu_(), train);
        match &self.shortcut {
            Some(shortcut) => residual + shortcut.forward(x, train),
            None => residual + x,
        }
        .relu_()
    }
}

pub struct Backbone {
    stem: ConvNorm,
    stem_pooling: bool,
    levels: Vec<Vec<ResidualBlock>>,
}

impl Backbone {
    pub fn new(path: nn::Path, channels: i64, architecture: &Architecture) -> Self {
        let Architecture { widths, stem_kernel, stem_pooling, blocks_per_level, .. } =
            *architecture;
        let stem =
            ConvNorm::new([&path / "conv1", &path / "bn1"], channels, widths[0], stem_kernel, 2);
        let level = |level: usize| {
            let path = &path / format!("layer{level}");
            let stride = if level == 1 && stem_pooling { 1 } else { 2 };
            let block = |index| match index {
                0 => ResidualBlock::new(&path / index, widths[level - 1], widths[level], stride),
                _ => ResidualBlock::new(&path / index, widths[level], widths[level], 1),
            };
            (0..blocks_per_level).map(block).collect()
        };
        Self { stem, stem_pooling, levels: (1..5).map(level).collect() }
    }

    /// The last four levels, at 1/4 to 1/32 of the input's size.
    pub fn forward(&self, image: &Tensor, train: bool) -> Vec<Tensor> {
        let mut x = self.stem.forward(image, train).relu_();
        if self.stem_pooling {
            x = x.max_pool2d([3, 3], [2, 2], [1, 1], [1, 1], false);
        }
        let mut outputs = Vec::new();
        for level in &self.levels {
            x = level.iter().fold(x, |x, block| block.forward(&x, train));
            outputs.push(x.shallow_clone());
        }
        outputs
    }
}
