//! P-RAP (Bandi and Thomas 2023), defined once for training and inference and sized by a preset.

mod attention;
mod backbone;
mod description;
mod device;
mod ir;
mod layers;
mod map;
pub mod migration;
mod normalization;
#[cfg(feature = "vision")]
pub(crate) mod openvino_runtime;
mod prediction;
mod preset;
mod pyramid;
pub mod tensor_file;
#[cfg(feature = "torch")]
pub mod torch;
mod weights;

use std::cell::RefCell;

use attention::{AttentionConv, ResidualAttention};
use backbone::Backbone;
pub use description::{Description, SigmaCalibration};
pub use ir::Ir;
use layers::{Conv, Declared, Linear, Scope, Slot, Start};
pub use map::Map;
pub use normalization::{Normalization, standardized};
pub use prediction::Prediction;
pub use preset::{Architecture, Preset};
use pyramid::Pyramid;
pub use weights::Weights;

/// The columns of the network's output. The paper has the first two.
pub mod output {
    use crate::attention::Eyes;

    pub const PITCH: i64 = 0;
    pub const YAW: i64 = 1;
    pub const LOG_SIGMA: i64 = 2;
    /// The states that [`EYE_LOGITS`] are of.
    pub const EYES: [Eyes; 4] = [Eyes::Open, Eyes::Lowered, Eyes::Closed, Eyes::Hidden];
    /// The logit of open eyes is always zero, and has no column.
    pub const EYE_LOGITS: [Option<i64>; 4] = [None, Some(4), Some(3), Some(5)];
    pub const COUNT: i64 = 6;
}

/// The logit that each state but open eyes starts with.
pub const RARE_LOGIT: f32 = -5.0;

pub struct PRap {
    mirrored_halves: bool,
    backbone: Backbone,
    pyramid: Pyramid,
    embedding: Conv,
    positions: Slot,
    blocks: Vec<ResidualAttention>,
    final_attention: AttentionConv,
    linear: Linear,
    /// Every weight, by its slot.
    declared: Vec<Declared>,
}

impl PRap {
    pub fn new(Description { architecture, normalization: input, .. }: &Description) -> Self {
        let (width, heads, list) =
            (architecture.attention_width, architecture.heads, RefCell::default());
        let halved = |times: usize| input.size.map(|side| i64::from(side.div_ceil(1 << times)));
        let (path, [columns, rows]) = (&Scope(&list, String::new()), halved(3));
        let features = width * halved(3 + architecture.attention_blocks).iter().product::<i64>();
        // So that an output which the data does not train says: 6° of error, and open eyes.
        let first_answer = Start::These(&[0.0, 0.0, -2.3, RARE_LOGIT, RARE_LOGIT, RARE_LOGIT]);
        let block = |index| ResidualAttention::new(&(&(path / "blocks") / index), width, heads);
        Self {
            mirrored_halves: architecture.mirrored_halves,
            backbone: Backbone::new(&(path / "backbone"), input.channels() as i64, architecture),
            pyramid: Pyramid::new(&(path / "pyramid"), architecture),
            embedding: Conv::named(&(path / "embedding"), architecture.pyramid_width, width, 3),
            positions: path.declare("positions", &[1, rows, columns, width], Start::Normal(0.2)),
            blocks: (0..architecture.attention_blocks).map(block).collect(),
            final_attention: AttentionConv::new(&(path / "final_attention"), width, heads),
            linear: Linear {
                weight: path.declare("linear.weight", &[output::COUNT, features], Start::All(0.0)),
                bias: path.declare("linear.bias", &[output::COUNT], first_answer),
            },
            declared: list.take(),
        }
    }

    /// From batch x height x width x channels to one f32 row of [`output`] a face.
    pub fn forward<M: Map>(&self, faces: &M) -> M {
        self.answer(&self.features(faces))
    }

    /// What the last layer reads.
    pub fn features<M: Map>(&self, faces: &M) -> M {
        let embedded = self.embed(&self.panoptic_features(faces));
        let pooled = self.blocks.iter().fold(embedded, |x, block| block.forward(&x).pool());
        self.final_attention.forward(&pooled).plus(&pooled)
    }

    pub fn answer<M: Map>(&self, features: &M) -> M {
        features.linear(&self.linear)
    }

    /// The backbone's last four levels, at 1/4 to 1/32 of the input's size.
    pub fn levels<M: Map>(&self, faces: &M) -> Vec<M> {
        let faces = faces.channels_first();
        self.backbone.forward(&if self.mirrored_halves { faces.halves() } else { faces })
    }

    fn panoptic_features<M: Map>(&self, faces: &M) -> M {
        let features = self.pyramid.forward(&self.levels(faces));
        if self.mirrored_halves { features.joined() } else { features }
    }

    fn embed<M: Map>(&self, panoptic: &M) -> M {
        panoptic.conv(&self.embedding).rectified().pool().plus_positions(self.positions)
    }
}

#[cfg(all(test, feature = "torch"))]
mod tests {
    use tch::{Device, Kind, Tensor};

    use super::torch::{Mode, Model};
    use super::*;

    #[test]
    fn the_paper_preset_has_the_papers_shapes() {
        let model = Model::untrained(Description::of(Preset::Paper), Device::Cpu);
        let face =
            model.live(Tensor::randn([1, 224, 224, 3], (Kind::Float, Device::Cpu)), Mode::Eval);
        let (network, panoptic) = (&model.network, model.network.panoptic_features(&face));
        assert_eq!(panoptic.tensor.size(), [1, 256, 56, 56]);
        assert_eq!(network.embed(&panoptic).tensor.size(), [1, 128, 28, 28]);
        assert_eq!(network.features(&face).tensor.size(), [1, 128, 7, 7]);
        assert_eq!(network.forward(&face).tensor.size(), [1, output::COUNT]);
    }
}
