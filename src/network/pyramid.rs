//! The four top-down levels and their sum, the panoptic features.

use super::layers::{Conv, Scope};
use super::{Architecture, Map};

pub struct Pyramid {
    /// For each level, finest first: its lateral connection and its output convolution.
    levels: Vec<(Conv, Conv)>,
}

impl Pyramid {
    pub fn new(path: &Scope, architecture: &Architecture) -> Self {
        let width = architecture.pyramid_width;
        let level = |(index, &inputs): (usize, &i64)| {
            let path = path / index;
            (
                Conv::pointwise(&(&path / "lateral"), inputs, width),
                Conv::named(&(&path / "output"), width, width, 3),
            )
        };
        let levels = architecture.widths[1..].iter().enumerate();
        Self { levels: levels.skip(4 - architecture.pyramid_levels).map(level).collect() }
    }

    pub fn forward<M: Map>(&self, bottom_up: &[M]) -> M {
        let mut coarser: Option<(M, M)> = None;
        for ((lateral, output), features) in self.levels.iter().rev().zip(bottom_up.iter().rev()) {
            let mut top_down = features.conv(lateral);
            if let Some((above, _)) = &coarser {
                top_down = above.enlarged_like(features).plus(&top_down);
            }
            let mut sum = top_down.conv(output).rectified();
            // Summing on the way down enlarges each level to the finest size, for less work.
            if let Some((_, above)) = &coarser {
                sum = above.enlarged_like(features).plus(&sum);
            }
            coarser = Some((top_down, sum));
        }
        let sum = coarser.expect("there is at least one level").1;
        if self.levels.len() < bottom_up.len() { sum.enlarged_like(&bottom_up[0]) } else { sum }
    }
}
