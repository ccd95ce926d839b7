//! Makes weights from public material: fit heads to portraits, render them, train on the renders.

mod augment;
pub mod checkpoint;
mod loss;
mod optimizer;
mod people;
mod renders;
mod replicas;
mod trainer;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::network::{DeviceChoice, Preset};

/// What decides the weights. A run resumes only with the recipe that it started with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct Recipe {
    /// The network's size
    #[arg(long, value_enum, default_value_t = Preset::Compact)]
    pub preset: Preset,
    /// Change a number of the preset, such as attention_blocks=0 or "size=[112, 48]"
    #[arg(long, value_name = "NAME=VALUE")]
    pub design: Vec<String>,
    /// Go on from these weights, with their network, instead of from random ones
    #[arg(long, value_name = "FILE", conflicts_with_all = ["preset", "design"])]
    pub start_from: Option<PathBuf>,
    /// How many different pictures to render
    #[arg(long, default_value_t = 240_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub renders: u32,
    /// How many batches to train on
    #[arg(long, default_value_t = 30_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub steps: u32,
    /// Pictures a batch
    #[arg(long, default_value_t = 96, value_parser = clap::value_parser!(u32).range(2..))]
    pub batch: u32,
    /// Copies of the network that share each batch, each on its own core
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    pub replicas: u32,
    /// The peak learning rate
    #[arg(long, default_value_t = 3e-3)]
    pub learning_rate: f64,
    /// Compute in bfloat16: faster on processors that have it, far slower on others
    #[arg(long)]
    pub bf16: bool,
    /// Seeds every random choice
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Job {
    /// The folder with ict-facekit/ and congress-portraits/images/
    pub material: PathBuf,
    /// The folder for renders, checkpoint, curve and weights. A run that was cut resumes from it
    #[arg(long)]
    pub output: PathBuf,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub recipe: Recipe,
}

/// Runs or resumes a job, and returns the path of its weights.
pub fn run(job: &Job) -> Result<PathBuf> {
    let device = job.device.resolve()?;
    let Recipe { batch, replicas, .. } = job.recipe;
    ensure!(batch >= replicas, "--batch ({batch}) must be at least --replicas ({replicas})");
    std::fs::create_dir_all(&job.output)
        .with_context(|| format!("cannot create {}", job.output.display()))?;
    let mut trainer = trainer::Trainer::resume_or_start(job, device)?;
    let renders = renders::load_or_render(job, trainer.input())?;
    trainer.train(&renders)
}
