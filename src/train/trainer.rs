//! The training loop, with its loss, schedule and checkpoints.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Reduction, Tensor};

use super::Recipe;
use super::augment::augmented;
use super::optimizer::Optimizer;
use super::renders::Render;
use crate::network::tensor_file::{self, Format, Tensors};
use crate::network::{Description, Model, SigmaCalibration, output};
use crate::synth::Dice;

const CHECKPOINT: Format = Format { key: "prap_gaze_checkpoint", version: 1 };
const STEPS_PER_CHECKPOINT: u32 = 250;
/// Gives about the right coverage on the development people of the real data sets.
const SIGMA: SigmaCalibration = SigmaCalibration { gain: 1.0, floor_deg: 2.5 };

#[derive(Serialize, Deserialize)]
struct Progress {
    recipe: Recipe,
    step: u32,
    /// The step and the mean error on the training pictures, in degrees, at each checkpoint.
    curve: Vec<(u32, f64)>,
}

pub struct Trainer {
    model: Model,
    optimizer: Optimizer,
    progress: Progress,
    folder: PathBuf,
}

impl Trainer {
    pub fn resume_or_start(recipe: &Recipe, folder: &Path, device: Device) -> Result<Self> {
        tch::manual_seed(recipe.seed as i64);
        let model = Model::untrained(Description::of(recipe.preset, SIGMA), device);
        let optimizer = Optimizer::new(model.tensors());
        let progress = Progress { recipe: recipe.clone(), step: 0, curve: Vec::new() };
        let mut trainer = Self { model, optimizer, progress, folder: folder.to_owned() };
        let path = trainer.checkpoint_path();
        if path.exists() {
            trainer
                .restore(&path)
                .with_context(|| format!("cannot resume from {}", path.display()))?;
        }
        eprintln!("training on {device:?} from step {}", trainer.progress.step);
        Ok(trainer)
    }

    fn restore(&mut self, path: &Path) -> Result<()> {
        let (progress, tensors) = CHECKPOINT.read::<Progress>(path)?;
        ensure!(
            progress.recipe == self.progress.recipe,
            "it was started with {:?}",
            progress.recipe
        );
        self.progress = progress;
        tensor_file::restore(self.state(), &tensors)
    }

    fn checkpoint_path(&self) -> PathBuf {
        self.folder.join("checkpoint.safetensors")
    }

    fn state(&self) -> Tensors {
        self.model.tensors().into_iter().chain(self.optimizer.tensors()).collect()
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
        CHECKPOINT.write(&self.checkpoint_path(), &self.progress, &self.state())?;
        let mut curve = std::fs::File::create(self.folder.join("curve.csv"))?;
        writeln!(curve, "step,error_deg")?;
        for (step, error) in &self.progress.curve {
            writeln!(curve, "{step},{error:.3}")?;
        }
        let path = self.folder.join("weights.safetensors");
        self.model.save(&path)?;
        Ok(path)
    }

    /// Trains on one batch, and returns its mean error in degrees.
    fn step(&mut self, renders: &[Render]) -> Result<f64> {
        let (recipe, input) = (&self.progress.recipe, &self.model.description.normalization);
        let first = u64::from(self.progress.step) * u64::from(recipe.batch);
        let sample = |index: u64| {
            let mut dice = Dice::new(recipe.seed, "augment", index);
            augmented(&renders[dice.index(renders.len())], input, &mut dice)
        };
        let samples = (first..first + u64::from(recipe.batch)).into_par_iter().map(sample);
        let (pixels, labels): (Vec<_>, Vec<_>) =
            samples.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let precision = if recipe.bf16 { Kind::BFloat16 } else { Kind::Float };
        let faces = self.model.batch(&pixels.concat())?.to_kind(precision);
        let labels = Tensor::from_slice2(&labels).to_device(self.model.device());

        let (loss, error) = loss(&self.model.network.forward(&faces, true), &labels);
        loss.backward();
        self.progress.step += 1;
        let done = f64::from(self.progress.step) / f64::from(recipe.steps);
        // A short rise, then a straight fall to almost nothing.
        let rate = recipe.learning_rate * (done / 0.03).min(1.005 - done);
        self.optimizer.step(self.progress.step, rate, precision);
        Ok(f64::try_from(error)?.to_degrees())
    }
}

/// The loss, and the mean error of the open eyes in radians.
fn loss(predicted: &Tensor, labels: &Tensor) -> (Tensor, Tensor) {
    let closed = labels.select(1, 2);
    let open = 1.0 - &closed;
    let over_open = |values: Tensor| {
        (values * &open).sum(Kind::Float) / Tensor::sum(&open, Kind::Float).clamp_min(1.0)
    };
    let pitch = predicted.select(1, output::PITCH) - labels.select(1, 0);
    let yaw = (predicted.select(1, output::YAW) - labels.select(1, 1)) * labels.select(1, 0).cos();
    let error = pitch.hypot(&yaw).detach();

    // The mean length of a 2D Gaussian error is sigma times the root of pi / 2. Fitting sigma by
    // that mean, not by squares, keeps rare large errors from swelling it.
    let log_sigma = predicted.select(1, output::LOG_SIGMA);
    let spread = &error / std::f64::consts::FRAC_PI_2.sqrt() * (-&log_sigma).exp() + log_sigma;
    let blink = predicted
        .select(1, output::CLOSED_LOGIT)
        .binary_cross_entropy_with_logits::<Tensor>(&closed, None, None, Reduction::Mean);
    (over_open(pitch.abs() + yaw.abs() + spread * 0.02) + blink * 0.1, over_open(error))
}
