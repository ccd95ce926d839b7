//! The options of `train`, which prap-gaze and prap-gaze-net share.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use prap_gaze::network::Preset;
use prap_gaze::research::train::{Job, Method, TrainingOptions};
use prap_gaze::settings::DeviceChoice;

use crate::overwriting::refuse_overwriting;

/// Each value of an option, with its name and its help.
type Choices<T> = &'static [(T, &'static str, &'static str)];

const PRESETS: Choices<Preset> = &[
    (
        Preset::Paper,
        "paper",
        "The paper's size, with a ResNet-18 backbone. Needs a GPU to be of use",
    ),
    (Preset::Compact, "compact", "A grey band over both eyes. Trains and runs on a CPU"),
];
const METHODS: Choices<Method> = &[
    (Method::Standard, "standard", "Muon, a falling rate and augmented pictures"),
    (Method::FineTune, "fine-tune", "The same at a low rate, with batch norm's statistics kept"),
    (
        Method::Paper,
        "paper",
        "Adam at a constant rate on the L1 loss with a penalty, and no augmentation",
    ),
];

fn one_of<T: Copy + Send + Sync>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    let names = choices.iter().map(|(_, name, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(names).try_map(move |given| {
        let choice = choices.iter().find(|(_, name, _)| *name == given);
        choice.map(|(value, ..)| *value).ok_or("there is no such value")
    })
}

#[derive(Clone, clap::Args)]
#[command(group = clap::ArgGroup::new("labeller").args(["start_from", "teacher"]).multiple(true))]
pub struct TrainingArguments {
    /// The material to render, which has ict-facekit/, or a data set
    data: PathBuf,
    /// The folder for pictures, checkpoint, curve and weights. A run that was cut resumes from it
    #[arg(long)]
    output: PathBuf,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// The network's size
    #[arg(long, value_parser = one_of(PRESETS), default_value = "compact")]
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
    /// Go on from these weights, whose network --design may widen; "packaged" for those that the node comes with
    #[arg(long, value_name = "FILE", conflicts_with_all = ["preset", "heads", "backbone"])]
    start_from: Option<PathBuf>,
    /// Also train on the real faces in this folder, which need no labels. May be given several times
    #[arg(long, value_name = "FOLDER", requires = "labeller")]
    photos: Vec<PathBuf>,
    /// A CSV file that says of some photos whether their eyes are open, lowered, closed or hidden
    #[arg(long, value_name = "FILE", requires = "photos")]
    eye_labels: Option<PathBuf>,
    /// The weights that label the photos, instead of those to start from. Several are averaged
    #[arg(long, value_name = "FILE", requires = "photos")]
    teacher: Vec<PathBuf>,
    /// Take only heads and the eyes' state from the photos: for a network that is to outdo its teacher
    #[arg(long, requires = "photos")]
    no_photo_gaze: bool,
    /// By default standard; on a data set, fine-tune with --start-from and paper with its preset
    #[arg(long, value_parser = one_of(METHODS))]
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
    /// How much it counts that a face and its jittered twin get the same gaze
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

impl TrainingArguments {
    /// Fails if the run would write over one of the files that it is given.
    pub fn protect_inputs(&self) -> Result<()> {
        let written = ["weights.safetensors", "checkpoint.safetensors", "curve.csv"];
        let backbone = self.backbone.as_ref().map(PathBuf::from);
        let read =
            self.start_from.iter().chain(&backbone).chain(&self.eye_labels).chain(&self.teacher);
        refuse_overwriting(written.map(|name| self.output.join(name)).iter(), read)
    }

    pub fn job(&self) -> Job {
        let mut given = self.clone();
        given.design.extend(given.heads.map(|heads| format!("heads={heads}")));
        let options = TrainingOptions {
            preset: given.preset,
            design: given.design,
            backbone: given.backbone,
            start_from: given.start_from,
            photos: given.photos,
            eye_labels: given.eye_labels,
            teachers: given.teacher,
            no_photo_gaze: given.no_photo_gaze,
            method: given.method,
            renders: given.renders,
            steps: given.steps,
            epochs: given.epochs,
            batch: given.batch,
            replicas: given.replicas,
            learning_rate: given.learning_rate,
            l1_penalty: given.l1_penalty,
            steadiness: given.steadiness,
            bf16: (given.bf16 || given.f32).then_some(given.bf16),
            seed: given.seed,
        };
        Job { data: given.data, output: given.output, device: given.device, options }
    }
}
