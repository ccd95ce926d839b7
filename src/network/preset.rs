//! The sizes in which P-RAP comes.

use serde::{Deserialize, Serialize};

use super::Normalization;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// The paper's size, with a ResNet-18 backbone. Needs a GPU to be of use.
    Paper,
    /// A grey band over both eyes. Trains and runs on a CPU.
    Compact,
}

/// Every number that shapes the network. A weights file carries its own copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// Whether the backbone sees the face's halves apart, one mirrored, so that both eyes teach it
    /// the same thing.
    #[serde(default)]
    pub mirrored_halves: bool,
    pub stem_kernel: i64,
    /// Whether the second level halves by max pooling, as in ResNet, or by a stride.
    pub stem_pooling: bool,
    /// Channels of the five bottom-up levels.
    pub widths: [i64; 5],
    /// Residual blocks in each level after the stem.
    pub blocks_per_level: usize,
    /// Instead of those, so many bottleneck blocks in each level, as in ResNet-50.
    #[serde(default)]
    pub bottlenecks: Option<[usize; 4]>,
    /// Top-down levels, from the coarsest. With one, no finer level feeds the pyramid.
    #[serde(default = "all_levels")]
    pub pyramid_levels: usize,
    pub pyramid_width: i64,
    pub attention_width: i64,
    pub attention_blocks: usize,
    pub heads: i64,
}

fn all_levels() -> usize {
    4
}

impl Preset {
    pub fn architecture(self) -> Architecture {
        match self {
            Self::Paper => Architecture {
                mirrored_halves: false,
                stem_kernel: 7,
                stem_pooling: true,
                widths: [64, 64, 128, 256, 512],
                blocks_per_level: 2,
                bottlenecks: None,
                pyramid_levels: 4,
                pyramid_width: 256,
                attention_width: 128,
                attention_blocks: 2,
                heads: 4,
            },
            Self::Compact => Architecture {
                mirrored_halves: true,
                stem_kernel: 5,
                stem_pooling: false,
                widths: [16, 32, 64, 80, 96],
                blocks_per_level: 1,
                bottlenecks: None,
                pyramid_levels: 4,
                pyramid_width: 32,
                attention_width: 48,
                attention_blocks: 2,
                heads: 1,
            },
        }
    }

    pub fn normalization(self) -> Normalization {
        match self {
            // ETH-XGaze's: a focal length of 960 pixels at 0.6 m.
            Self::Paper => Normalization {
                size: [224, 224],
                pixel_size: 0.6 / 960.0,
                centre_below_eyes: 0.024,
                colour: true,
            },
            Self::Compact => Normalization {
                size: [104, 40],
                pixel_size: 0.001,
                centre_below_eyes: 0.0,
                colour: false,
            },
        }
    }
}
