//! P-RAP (Bandi and Thomas 2023), defined once for training and inference and sized by a preset.

mod attention;
mod backbone;
mod device;
mod layers;
mod model;
mod preset;
mod pyramid;
pub mod tensor_file;

use tch::{Kind, Tensor, nn};

use attention::{AttentionConv, ResidualAttention};
use backbone::Backbone;
pub use device::DeviceChoice;
use layers::{ConvNorm, pool};
pub use model::{Description, Model, Prediction, SigmaCalibration};
pub use preset::{Architecture, Preset};
use pyramid::Pyramid;

use crate::gaze::Normalization;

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
    embedding: ConvNorm,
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
        Self {
            mirrored_halves: architecture.mirrored_halves,
            backbone: Backbone::new(path / "backbone", input.channels() as i64, architecture),
            pyramid: Pyramid::new(path / "pyramid", architecture),
            embedding: ConvNorm::named(path / "embedding", architecture.pyramid_width, width, 3),
            positions: path.randn("positions", &[1, rows, columns, width], 0.0, 0.2),
            blocks: (0..architecture.attention_blocks)
                .map(|index| ResidualAttention::new(path / "blocks" / index, width, heads))
                .collect(),
            final_attention: AttentionConv::new(path / "final_attention", width, heads),
            linear: nn::linear(path / "linear", width * last_positions, output::COUNT, zeros),
        }
    }

    /// From batch x height x width x channels to one f32 row of [`output`] a face.
    pub fn forward(&self, faces: &Tensor, train: bool) -> Tensor {
        let embedded = self.embed(&self.panoptic_features(faces, train), train);
        let pooled = self.blocks.iter().fold(embedded, |x, block| pool(&block.forward(&x, train)));
        let attended = self.final_attention.forward(&pooled) + pooled;
        attended.flatten(1, -1).to_kind(Kind::Float).apply(&self.linear)
    }

    fn panoptic_features(&self, faces: &Tensor, train: bool) -> Tensor {
        // A view, so channels stay last in memory, which is the layout that runs fastest.
        let features = |faces: &Tensor| {
            self.pyramid.forward(&self.backbone.forward(&faces.permute([0, 3, 1, 2]), train), train)
        };
        if !self.mirrored_halves {
            return features(faces);
        }
        let halves = faces.chunk(2, 2);
        let both = features(&Tensor::cat(&[&halves[0], &halves[1].flip(2)], 0))
            .permute([0, 2, 3, 1])
            .chunk(2, 0);
        Tensor::cat(&[&both[0], &both[1].flip(2)], 2).permute([0, 3, 1, 2])
    }

    fn embed(&self, panoptic: &Tensor, train: bool) -> Tensor {
        let features = pool(&self.embedding.forward(panoptic, train).relu_());
        &features + self.positions.permute([0, 3, 1, 2]).to_kind(features.kind())
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;

    #[test]
    fn the_paper_preset_has_the_papers_shapes() {
        let store = nn::VarStore::new(Device::Cpu);
        let network =
            PRap::new(&store.root(), &Preset::Paper.architecture(), &Preset::Paper.normalization());
        let face = Tensor::randn([1, 224, 224, 3], (Kind::Float, Device::Cpu));
        let panoptic = network.panoptic_features(&face, false);
        assert_eq!(panoptic.size(), [1, 256, 56, 56]);
        assert_eq!(network.embed(&panoptic, false).size(), [1, 128, 28, 28]);
        assert_eq!(network.linear.ws.size(), [output::COUNT, 128 * 7 * 7]);
        assert_eq!(network.forward(&face, false).size(), [1, output::COUNT]);
    }
}
