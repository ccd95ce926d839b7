//! The four top-down levels and their sum, the panoptic features.

use tch::{Tensor, nn};

use super::Architecture;
use super::layers::{Conv, ConvNorm};

pub struct Pyramid {
    /// For each level, finest first: its lateral connection and its output convolution.
    levels: Vec<(Conv, ConvNorm)>,
}

impl Pyramid {
    pub fn new(path: nn::Path, architecture: &Architecture) -> Self {
        let width = architecture.pyramid_width;
        let level = |(index, &inputs): (usize, &i64)| {
            let path = &path / index;
            (
                Conv::new(&path / "lateral", inputs, width, 1, 1),
                ConvNorm::named(&path / "output", width, width, 3),
            )
        };
        let levels = architecture.widths[1..].iter().enumerate();
        Self { levels: levels.skip(4 - architecture.pyramid_levels).map(level).collect() }
    }

    pub fn forward(&self, bottom_up: &[Tensor], train: bool) -> Tensor {
        let mut coarser: Option<(Tensor, Tensor)> = None;
        for ((lateral, output), features) in self.levels.iter().rev().zip(bottom_up.iter().rev()) {
            let mut top_down = lateral.forward(features);
            if let Some((above, _)) = &coarser {
                top_down = enlarged(above, features) + top_down;
            }
            let mut sum = output.forward(&top_down, train).relu_();
            // Summing on the way down enlarges each level to the finest size, for less work.
            if let Some((_, above)) = &coarser {
                sum = enlarged(above, features) + sum;
            }
            coarser = Some((top_down, sum));
        }
        let sum = coarser.expect("there is at least one level").1;
        if self.levels.len() < bottom_up.len() { enlarged(&sum, &bottom_up[0]) } else { sum }
    }
}

fn enlarged(x: &Tensor, like: &Tensor) -> Tensor {
    x.upsample_nearest2d(&like.size()[2..], None, None)
}
