//! The training loop, with its schedule and checkpoints.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tch::{Device, Kind, Tensor};

use super::checkpoint::{self, Progress};
use super::loader::{Batch, Examples, Loader};
use super::optimizer::Optimizer;
use super::replicas::Replicas;
use super::start::first_model;
use super::{Method, Recipe};
use crate::network::Normalization;
use crate::network::torch::{Model, Tensors, arrays_of, restore};

const CHECKPOINT: &str = "checkpoint.safetensors";
const STEPS_PER_CHECKPOINT: u32 = 250;
const BATCHES_AHEAD: usize = 2;

pub struct Trainer {
    replicas: Replicas,
    optimizer: Optimizer,
    progress: Progress,
    folder: PathBuf,
}

impl Trainer {
    pub fn resume_or_start(recipe: Recipe, folder: &Path, device: Device) -> Result<Self> {
        let path = folder.join(CHECKPOINT);
        tch::manual_seed(recipe.seed as i64);
        // Every batch has the same size, so cuDNN's search for the fastest kernels pays.
        tch::Cuda::cudnn_set_benchmark(true);
        let trainer = if path.exists() {
            Self::resume(&recipe, folder, device)
                .with_context(|| format!("cannot resume from {}", path.display()))?
        } else {
            let model = first_model(&recipe, device)?;
            let description = model.description.clone();
            Self::new(model, Progress { recipe, description, step: 0, curve: Vec::new() }, folder)
        };
        eprintln!("training on {device:?} from step {}", trainer.progress.step);
        Ok(trainer)
    }

    fn new(model: Model, progress: Progress, folder: &Path) -> Self {
        let optimizer = Optimizer::new(model.tensors(), &progress.recipe);
        let replicas = Replicas::new(model, progress.recipe.replicas);
        Self { replicas, optimizer, progress, folder: folder.to_owned() }
    }

    fn resume(recipe: &Recipe, folder: &Path, device: Device) -> Result<Self> {
        let (progress, tensors) = checkpoint::read(&folder.join(CHECKPOINT))?;
        ensure!(progress.recipe == *recipe, "it was started with {:?}", progress.recipe);
        progress.description.check()?;
        let trainer =
            Self::new(Model::untrained(progress.description.clone(), device), progress, folder);
        restore(trainer.state(), tensors)?;
        Ok(trainer)
    }

    pub fn recipe(&self) -> &Recipe {
        &self.progress.recipe
    }

    pub fn input(&self) -> &Normalization {
        &self.progress.description.normalization
    }

    fn state(&self) -> Tensors {
        self.replicas.model().tensors().into_iter().chain(self.optimizer.tensors()).collect()
    }

    /// Trains on the chosen examples to the recipe's last step, and returns the path of the weights.
    pub fn train(&mut self, examples: &dyn Examples, chosen: &[usize]) -> Result<PathBuf> {
        let (recipe, input, device) =
            (self.recipe().clone(), self.input().clone(), self.replicas.model().device());
        let (first, steps) = (self.progress.step, recipe.steps_for(chosen.len()));
        let loader = Loader { examples, chosen, recipe, input, device };
        std::thread::scope(|scope| {
            let (sender, batches) = sync_channel(BATCHES_AHEAD);
            scope.spawn(|| loader.feed(first..steps, sender));
            while self.progress.step < steps {
                self.train_to_checkpoint(&batches, steps)?;
            }
            self.save()
        })
    }

    fn train_to_checkpoint(&mut self, batches: &Receiver<Result<Batch>>, steps: u32) -> Result<()> {
        let (count, start) = (STEPS_PER_CHECKPOINT.min(steps - self.progress.step), Instant::now());
        let (mut errors, mut waited) = (Vec::new(), Duration::ZERO);
        for _ in 0..count {
            let asked = Instant::now();
            let batch = batches.recv()??;
            waited += asked.elapsed();
            errors.push(self.step(&batch, steps));
        }
        // The error is read only here, because reading it makes the host wait for the GPU.
        let error = f64::try_from(Tensor::stack(&errors, 0).mean(Kind::Float))?.to_degrees();
        let (step, seconds) = (self.progress.step, start.elapsed().as_secs_f64());
        ensure!(error.is_finite(), "training diverged by step {step}: lower --learning-rate");
        self.progress.curve.push((step, error));
        self.save()?;
        eprintln!(
            "step {step} of {steps}: error {error:.2}°, {:.0} pictures/s, {:.0}% waiting for them, {:.0} min left",
            f64::from(count) * f64::from(self.recipe().batch) / seconds,
            100.0 * waited.as_secs_f64() / seconds,
            f64::from(steps - step) / f64::from(count) * seconds / 60.0
        );
        Ok(())
    }

    fn save(&self) -> Result<PathBuf> {
        checkpoint::write(
            &self.folder.join(CHECKPOINT),
            &self.progress,
            &arrays_of(&self.state())?,
        )?;
        let mut curve = std::fs::File::create(self.folder.join("curve.csv"))?;
        writeln!(curve, "step,error_deg")?;
        for (step, error) in &self.progress.curve {
            writeln!(curve, "{step},{error:.3}")?;
        }
        let path = self.folder.join("weights.safetensors");
        self.replicas.model().save(&path)?;
        Ok(path)
    }

    /// Trains on one batch, and returns its mean error in radians.
    fn step(&mut self, batch: &Batch, steps: u32) -> Tensor {
        let Recipe { method, learning_rate, bf16, .. } = self.progress.recipe;
        let precision = if bf16 { Kind::BFloat16 } else { Kind::Float };
        let error = self.replicas.backward(batch, &self.progress.recipe, precision);
        self.progress.step += 1;
        let done = f64::from(self.progress.step) / f64::from(steps);
        // A short warm-up, then a linear decay to almost zero.
        let share = if method == Method::Paper { 1.0 } else { (done / 0.03).min(1.005 - done) };
        self.optimizer.step(self.progress.step, learning_rate * share, precision);
        error
    }
}
