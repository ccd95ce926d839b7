//! The five bottom-up levels: a residual network, with torchvision's and timm's names for its weights.

use super::layers::{Conv, Scope};
use super::{Architecture, Map};

struct ResidualBlock {
    layers: Vec<Conv>,
    shortcut: Option<Conv>,
}

impl ResidualBlock {
    fn new(path: &Scope, inputs: i64, outputs: i64, stride: i64, bottleneck: bool) -> Self {
        let narrow = outputs / 4;
        // Inputs, outputs, kernel and stride.
        let shapes = match bottleneck {
            true => {
                vec![(inputs, narrow, 1, 1), (narrow, narrow, 3, stride), (narrow, outputs, 1, 1)]
            }
            false => vec![(inputs, outputs, 3, stride), (outputs, outputs, 3, 1)],
        };
        let layer = |((inputs, outputs, kernel, stride), number): (_, u8)| {
            Conv::new(
                ["conv", "bn"].map(|kind| path / format!("{kind}{number}")),
                inputs,
                outputs,
                kernel,
                stride,
            )
        };
        let downsample = path / "downsample";
        Self {
            layers: shapes.into_iter().zip(1..).map(layer).collect(),
            shortcut: (stride != 1 || inputs != outputs)
                .then(|| Conv::new([&downsample / 0, &downsample / 1], inputs, outputs, 1, stride)),
        }
    }

    fn forward<M: Map>(&self, x: &M) -> M {
        let first = x.conv(&self.layers[0]);
        let residual = self.layers[1..].iter().fold(first, |x, layer| x.rectified().conv(layer));
        let shortcut = self.shortcut.as_ref().map(|shortcut| x.conv(shortcut));
        residual.plus(shortcut.as_ref().unwrap_or(x)).rectified()
    }
}

pub struct Backbone {
    stem: Conv,
    stem_pooling: bool,
    levels: Vec<Vec<ResidualBlock>>,
}

impl Backbone {
    pub fn new(path: &Scope, channels: i64, architecture: &Architecture) -> Self {
        let Architecture {
            widths, stem_kernel, stem_pooling, blocks_per_level, bottlenecks, ..
        } = *architecture;
        let stem = Conv::new([path / "conv1", path / "bn1"], channels, widths[0], stem_kernel, 2);
        let level = |level: usize| {
            let path = path / format!("layer{level}");
            let block = |index| {
                let halves = index == 0 && !(level == 1 && stem_pooling);
                let inputs = widths[level - usize::from(index == 0)];
                ResidualBlock::new(
                    &(&path / index),
                    inputs,
                    widths[level],
                    1 + i64::from(halves),
                    bottlenecks.is_some(),
                )
            };
            (0..bottlenecks.map_or(blocks_per_level, |counts| counts[level - 1]))
                .map(block)
                .collect()
        };
        Self { stem, stem_pooling, levels: (1..5).map(level).collect() }
    }

    /// The last four levels.
    pub fn forward<M: Map>(&self, image: &M) -> Vec<M> {
        let stem = image.conv(&self.stem).rectified();
        let stem = if self.stem_pooling { stem.max_pool() } else { stem };
        let mut outputs = Vec::new();
        for level in &self.levels {
            let first = level[0].forward(outputs.last().unwrap_or(&stem));
            outputs.push(level[1..].iter().fold(first, |x, block| block.forward(&x)));
        }
        outputs
    }
}
