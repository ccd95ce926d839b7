//! What decides the weights: as it is asked for, and with the method's defaults filled in.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::network::Preset;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Muon, a falling rate and augmented pictures
    #[default]
    Standard,
    /// The same at a low rate, with batch norm's statistics kept
    FineTune,
    /// Adam at a constant rate on the L1 loss with a penalty, and no augmentation
    Paper,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Wishes {
    /// The network's size
    #[arg(long, value_enum, default_value_t = Preset::Compact)]
    preset: Preset,
    /// Change a number of the preset, such as attention_blocks=0 or "size=[112, 48]"
    #[arg(long, value_name = "NAME=VALUE")]
    design: Vec<String>,
    /// Attention heads; the paper tries 2, 4 and 8
    #[arg(long)]
    heads: Option<u32>,
    /// Start the backbone from timm/resnet18.a1_in1k, timm/resnet50.a1_in1k, or a file like theirs
    #[arg(long, value_name = "NAME")]
    backbone: Option<String>,
    /// Go on from these weights, with their network; "packaged" for those that the node comes with
    #[arg(long, value_name = "FILE", conflicts_with_all = ["preset", "design", "heads", "backbone"])]
    start_from: Option<PathBuf>,
    /// By default standard; on a data set, fine-tune with --start-from and paper with its preset
    #[arg(long, value_enum)]
    method: Option<Method>,
    /// How many different pictures to render
    #[arg(long, default_value_t = 240_000, value_parser = clap::value_parser!(u32).range(1..))]
    renders: u32,
    /// How many batches to train on [default on renders: 30000]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// Or how often to go through the pictures [default on a data set: 50; 10 to fine-tune]
    #[arg(long, conflicts_with = "steps", value_parser = clap::value_parser!(u32).range(1..))]
    epochs: Option<u32>,
    /// Pictures a batch [default: 96; 256 in the paper; 32 to fine-tune]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..))]
    batch: Option<u32>,
    /// Copies of the network that share each batch, each on its own core [default: 2; 1 on a GPU]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    replicas: Option<u32>,
    /// The peak learning rate [default: 0.003; 0.0001 in the paper; 0.0003 to fine-tune]
    #[arg(long)]
    learning_rate: Option<f64>,
    /// The paper's λ, by which the sum of the weights' sizes is added to its loss
    #[arg(long, default_value_t = 1e-7)]
    l1_penalty: f64,
    /// How much it counts that a face and its jittered twin get the same gaze; takes twice as long
    #[arg(long, default_value_t = 0.0)]
    steadiness: f64,
    /// Compute in bfloat16, as on a GPU: faster on processors that have it, far slower on others
    #[arg(long)]
    bf16: bool,
    /// Compute in f32 on a GPU too
    #[arg(long, conflicts_with = "bf16")]
    f32: bool,
    /// Seeds every random choice
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// A run resumes only with the recipe that it started with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub preset: Preset,
    pub design: Vec<String>,
    pub backbone: Option<String>,
    pub start_from: Option<PathBuf>,
    #[serde(default)]
    pub method: Method,
    pub renders: u32,
    /// A checksum of the data set's names and labels; `None` for renders.
    pub faces: Option<u32>,
    /// One of the two is given.
    pub steps: Option<u32>,
    pub epochs: Option<u32>,
    pub batch: u32,
    pub replicas: u32,
    pub learning_rate: f64,
    #[serde(default)]
    pub l1_penalty: f64,
    #[serde(default)]
    pub steadiness: f64,
    pub bf16: bool,
    pub seed: u64,
}

impl Recipe {
    pub fn new(wishes: &Wishes, device: Device, faces: Option<u32>) -> Result<Self> {
        let Wishes { preset, mut design, backbone, start_from, renders, seed, .. } = wishes.clone();
        design.extend(wishes.heads.map(|heads| format!("heads={heads}")));
        let method = wishes.method.unwrap_or(match (faces, &start_from, preset) {
            (Some(_), Some(_), _) => Method::FineTune,
            (Some(_), None, Preset::Paper) => Method::Paper,
            _ => Method::Standard,
        });
        let (epochs, batch, rate) = match method {
            Method::Standard => (50, 96, 3e-3),
            Method::FineTune => (10, 32, 3e-4),
            Method::Paper => (50, 256, 1e-4),
        };
        let steps = wishes.steps.or((faces.is_none() && wishes.epochs.is_none()).then_some(30_000));
        let (batch, learning_rate) =
            (wishes.batch.unwrap_or(batch), wishes.learning_rate.unwrap_or(rate));
        let replicas = wishes.replicas.unwrap_or(if device.is_cuda() { 1 } else { 2 });
        ensure!(batch >= replicas, "--batch ({batch}) must be at least --replicas ({replicas})");
        ensure!(
            learning_rate > 0.0 && wishes.l1_penalty >= 0.0 && wishes.steadiness >= 0.0,
            "--learning-rate must be positive, and --l1-penalty and --steadiness not negative"
        );
        Ok(Self {
            epochs: steps.is_none().then(|| wishes.epochs.unwrap_or(epochs)),
            l1_penalty: if method == Method::Paper { wishes.l1_penalty } else { 0.0 },
            steadiness: wishes.steadiness,
            bf16: wishes.bf16 || device.is_cuda() && !wishes.f32,
            preset,
            design,
            backbone,
            start_from,
            method,
            renders,
            faces,
            steps,
            batch,
            replicas,
            learning_rate,
            seed,
        })
    }

    pub fn steps_for(&self, pictures: usize) -> u32 {
        let in_epochs =
            |epochs: u32| (u64::from(epochs) * pictures as u64).div_ceil(self.batch.into()) as u32;
        self.steps.or(self.epochs.map(in_epochs)).unwrap_or_default()
    }
}
