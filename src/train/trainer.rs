//! The training loop, with its loss, schedule and checkpoints.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use tch::{Device, Kind};

use super::Job;
use super::Recipe;
use super::augment::augmented;
use super::checkpoint::{self, Progress};
use super::optimizer::Optimizer;
use super::renders::Render;
use super::replicas::Replicas;
use crate::gaze::Normalization;
use crate::network::tensor_file::{self, Tensors};
use crate::network::{Description, Model, SigmaCalibration};
use crate::synth::Dice;

const CHECKPOINT: &str = "checkpoint.safetensors";
const STEPS_PER_CHECKPOINT: u32 = 250;

pub struct Trainer {
    replicas: Replicas,
    optimizer: Optimizer,
    progress: Progress,
    folder: PathBuf,
}

impl Trainer {
    pub fn resume_or_start(job: &Job, device: Device) -> Result<Self> {
        let (recipe, path) = (&job.recipe, job.output.join(CHECKPOINT));
        tch::manual_seed(recipe.seed as i64);
        let trainer = if path.exists() {
            Self::resume(job, &path, device)
                .with_context(|| format!("cannot resume from {}", path.display()))?
        } else {
            let model = match &recipe.start_from {
                Some(weights) => Model::load(weights, device)?,
                None => {
                    Model::untrained(Description::of(recipe.preset).with(&recipe.design)?, device)
                }
            };
            let description = model.description.clone();
            Self::new(
                job,
                model,
                Progress { recipe: recipe.clone(), description, step: 0, curve: Vec::new() },
            )
        };
        eprintln!("training on {device:?} from step {}", trainer.progress.step);
        Ok(trainer)
    }

    fn new(job: &Job, model: Model, progress: Progress) -> Self {
        let optimizer = Optimizer::new(model.tensors());
        let replicas = Replicas::new(model, job.recipe.replicas);
        Self { replicas, optimizer, progress, folder: job.output.clone() }
    }

    fn resume(job: &Job, path: &Path, device: Device) -> Result<Self> {
        let (progress, tensors) = checkpoint::read(path)?;
        ensure!(progress.recipe == job.recipe, "it was started with {:?}", progress.recipe);
        progress.description.check()?;
        // No step depends on sigma's calibration, which is fitted to the finished network.
        let description =
            Description { sigma: SigmaCalibration::FOR_RENDERS, ..progress.description.clone() };
        let trainer = Self::new(job, Model::untrained(description, device), progress);
        tensor_file::restore(trainer.state(), &tensors)?;
        Ok(trainer)
    }

    pub fn input(&self) -> &Normalization {
        &self.replicas.model().description.normalization
    }

    fn state(&self) -> Tensors {
        self.replicas.model().tensors().into_iter().chain(self.optimizer.tensors()).collect()
    }

    /// Trains to the recipe's last step, and returns the path of the weights.
    pub fn train(&mut self, renders: &[Render]) -> Result<PathBuf> {
        let Recipe { steps, batch, .. } = self.progress.recipe;
        while self.progress.step < steps {
            let (count, start) =
                (STEPS_PER_CHECKPOINT.min(steps - self.progress.step), Instant::now());
            let error =
                (0..count).map(|_| self.step(renders)).sum::<Result<f64>>()? / f64::from(count);
            let rate = f64::from(count * batch) / start.elapsed().as_secs_f64();
            let step = self.progress.step;
            ensure!(error.is_finite(), "training diverged by step {step}: lower --learning-rate");
            self.progress.curve.push((step, error));
            self.save()?;
            let minutes = f64::from(steps - step) * f64::from(batch) / rate / 60.0;
            eprintln!(
                "step {step} of {steps}: error {error:.2}°, {rate:.0} pictures/s, {minutes:.0} min left"
            );
        }
        self.save()
    }

    fn save(&self) -> Result<PathBuf> {
        checkpoint::write(&self.folder.join(CHECKPOINT), &self.progress, &self.state())?;
        let mut curve = std::fs::File::create(self.folder.join("curve.csv"))?;
        writeln!(curve, "step,error_deg")?;
        for (step, error) in &self.progress.curve {
            writeln!(curve, "{step},{error:.3}")?;
        }
        let path = self.folder.join("weights.safetensors");
        self.replicas.model().save(&path)?;
        Ok(path)
    }

    /// Trains on one batch, and returns its mean error in degrees.
    fn step(&mut self, renders: &[Render]) -> Result<f64> {
        let (recipe, input) =
            (&self.progress.recipe, &self.replicas.model().description.normalization);
        let first = u64::from(self.progress.step) * u64::from(recipe.batch);
        let sample = |index: u64| {
            let mut dice = Dice::new(recipe.seed, "augment", index);
            augmented(&renders[dice.index(renders.len())], input, &mut dice)
        };
        let samples = (first..first + u64::from(recipe.batch)).into_par_iter().map(sample);
        let batch = samples.collect::<Result<Vec<_>>>()?;
        let precision = if recipe.bf16 { Kind::BFloat16 } else { Kind::Float };
        let error = self.replicas.backward(&batch, precision)?;
        self.progress.step += 1;
        let done = f64::from(self.progress.step) / f64::from(recipe.steps);
        // A short rise, then a straight fall to almost nothing.
        let rate = recipe.learning_rate * (done / 0.03).min(1.005 - done);
        self.optimizer.step(self.progress.step, rate, precision);
        Ok(error.to_degrees())
    }
}
