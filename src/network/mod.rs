//! P-RAP (Bandi and Thomas 2023), defined once for training and inference and sized by a preset.

mod angles;
mod attention;
mod backbone;
mod description;
mod device;
mod ir;
mod layers;
mod map;
mod model;
mod normalization;
mod preset;
mod pyramid;
pub mod tensor_file;

use tch::{Tensor, nn};

pub use angles::Angles;
use attention::{AttentionConv, ResidualAttention};
use backbone::Backbone;
pub use description::{Description, Prediction, SigmaCalibration};
pub use device::{DeviceChoice, device_name};
pub use ir::Ir;
use layers::Conv;
pub use map::{Map, Mode};
pub use model::Model;
pub use normalization::{Normalization, standardized};
pub use preset::{Architecture, Preset};
use pyramid::Pyramid;

/// The columns of the network's output. The paper has the first two.
pub mod output {
    pub const PITCH: i64 = 0;
    pub const YAW: i64 = 1;
    pub const LOG_SIGMA: i64 = 2;
    pub const CLOSED_LOGIT: i64 = 3;
    pub const COUNT: i64 = 4;
}

pub struct PRap {
    mirrored_halves: bool,
    backbone: Backbone,
    pyramid: Pyramid,
    embedding: Conv,
    positions: Tensor,
    blocks: Vec<ResidualAttention>,
    final_attention: AttentionConv,
    linear: nn::Linear,
}

impl PRap {
    pub fn new(path: &nn::Path, architecture: &Architecture, input: &Normalization) -> Self {
        let (width, heads) = (architecture.attention_width, architecture.heads);
        let halved = |times: usize| input.size.map(|side| i64::from(side.div_ceil(1 << times)));
        let [columns, rows] = halved(3);
        let last_positions: i64 = halved(3 + architecture.attention_blocks).iter().product();
        let zeros = nn::LinearConfig {
            ws_init: nn::Init::Const(0.0),
            bs_init: Some(nn::Init::Const(0.0)),
            bias: true,
        };
        let linear = nn::linear(path / "linear", width * last_positions, output::COUNT, zeros);
        // So that an output which the data does not train says: 6° of error, and open eyes.
        let start = Tensor::from_slice(&[0.0f32, 0.0, -2.3, -5.0]);
        tch::no_grad(|| linear.bs.iter().for_each(|bias| bias.shallow_clone().copy_(&start)));
        Self {
            mirrored_halves: architecture.mirrored_halves,
            backbone: Backbone::new(path / "backbone", input.channels() as i64, architecture),
            pyramid: Pyramid::new(path / "pyramid", architecture),
            embedding: Conv::named(path / "embedding", architecture.pyramid_width, width, 3),
            positions: path.randn("positions", &[1, rows, columns, width], 0.0, 0.2),
            blocks: (0..architecture.attention_blocks)
                .map(|index| ResidualAttention::new(path / "blocks" / index, width, heads))
                .collect(),
            final_attention: AttentionConv::new(path / "final_attention", width, heads),
            linear,
        }
    }

    /// From batch x height x width x channels to one f32 row of [`output`] a face.
    pub fn forward<M: Map>(&self, faces: &M, mode: Mode) -> M {
        self.answer(&self.features(faces, mode))
    }

    /// What the last layer reads.
    pub fn features<M: Map>(&self, faces: &M, mode: Mode) -> M {
        let embedded = self.embed(&self.panoptic_features(faces, mode), mode);
        let pooled = self.blocks.iter().fold(embedded, |x, block| block.forward(&x, mode).pool());
        self.final_attention.forward(&pooled, mode).plus(&pooled)
    }

    pub fn answer<M: Map>(&self, features: &M) -> M {
        features.linear(&self.linear)
    }

    /// The backbone's last four levels, at 1/4 to 1/32 of the input's size.
    pub fn levels<M: Map>(&self, faces: &M, mode: Mode) -> Vec<M> {
        let faces = faces.channels_first();
        self.backbone.forward(&if self.mirrored_halves { faces.halves() } else { faces }, mode)
    }

    fn panoptic_features<M: Map>(&self, faces: &M, mode: Mode) -> M {
        let features = self.pyramid.forward(&self.levels(faces, mode), mode);
        if self.mirrored_halves { features.joined() } else { features }
    }

    fn embed<M: Map>(&self, panoptic: &M, mode: Mode) -> M {
        panoptic.conv(&self.embedding, mode).rectified().pool().plus_positions(&self.positions)
    }
}

#[cfg(test)]
mod tests {
    use tch::{Device, Kind};

    use super::*;

    #[test]
    fn the_paper_preset_has_the_papers_shapes() {
        let store = nn::VarStore::new(Device::Cpu);
        let network =
            PRap::new(&store.root(), &Preset::Paper.architecture(), &Preset::Paper.normalization());
        let face = Tensor::randn([1, 224, 224, 3], (Kind::Float, Device::Cpu));
        let panoptic = network.panoptic_features(&face, Mode::Eval);
        assert_eq!(panoptic.size(), [1, 256, 56, 56]);
        assert_eq!(network.embed(&panoptic, Mode::Eval).size(), [1, 128, 28, 28]);
        assert_eq!(network.linear.ws.size(), [output::COUNT, 128 * 7 * 7]);
        assert_eq!(network.forward(&face, Mode::Eval).size(), [1, output::COUNT]);
    }
}
