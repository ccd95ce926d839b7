//! What decides the weights: as it is asked for, and with the method's defaults filled in.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::network::Preset;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Muon, a falling rate and augmented pictures.
    #[default]
    Standard,
    /// The same at a low rate, with batch norm's statistics kept.
    FineTune,
    /// Adam at a constant rate on the L1 loss with a penalty, and no augmentation.
    Paper,
}

/// What a caller asks for. [`Recipe::new`] fills each `None` with the method's default.
#[derive(Clone, Debug)]
pub struct TrainingOptions {
    pub preset: Preset,
    /// Changes to the preset, each as `NAME=VALUE`.
    pub design: Vec<String>,
    pub backbone: Option<String>,
    pub start_from: Option<PathBuf>,
    /// Folders of real faces without gaze labels.
    pub photos: Vec<PathBuf>,
    /// A CSV file with the state of the eyes in some of those photos.
    pub eye_labels: Option<PathBuf>,
    /// The weights that label the photos; by default those to start from.
    pub teachers: Vec<PathBuf>,
    /// Photos teach only the eyes' state, and lend their heads to the renderer.
    pub no_photo_gaze: bool,
    pub method: Option<Method>,
    pub renders: u32,
    pub steps: Option<u32>,
    pub epochs: Option<u32>,
    pub batch: Option<u32>,
    pub replicas: Option<u32>,
    pub learning_rate: Option<f64>,
    pub l1_penalty: f64,
    pub steadiness: f64,
    /// By default only on a GPU.
    pub bf16: Option<bool>,
    pub seed: u64,
}

/// A run resumes only with the recipe that it started with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub preset: Preset,
    pub design: Vec<String>,
    pub backbone: Option<String>,
    pub start_from: Option<PathBuf>,
    #[serde(default)]
    pub photos: Vec<PathBuf>,
    #[serde(default)]
    pub eye_labels: Option<PathBuf>,
    #[serde(default)]
    pub teachers: Vec<PathBuf>,
    #[serde(default)]
    pub no_photo_gaze: bool,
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
    pub fn new(options: &TrainingOptions, device: Device, faces: Option<u32>) -> Result<Self> {
        let TrainingOptions { preset, design, backbone, start_from, renders, seed, .. } =
            options.clone();
        let method = options.method.unwrap_or(match (faces, &start_from, preset) {
            (Some(_), Some(_), _) => Method::FineTune,
            (Some(_), None, Preset::Paper) => Method::Paper,
            _ => Method::Standard,
        });
        let (epochs, batch, rate) = match method {
            Method::Standard => (50, 96, 3e-3),
            Method::FineTune => (10, 32, 3e-4),
            Method::Paper => (50, 256, 1e-4),
        };
        let steps =
            options.steps.or((faces.is_none() && options.epochs.is_none()).then_some(30_000));
        let (batch, learning_rate) =
            (options.batch.unwrap_or(batch), options.learning_rate.unwrap_or(rate));
        let replicas = options.replicas.unwrap_or(if device.is_cuda() { 1 } else { 2 });
        ensure!(
            options.photos.is_empty() || faces.is_none(),
            "--photos goes with material to render, not with a data set"
        );
        ensure!(batch >= replicas, "--batch ({batch}) must be at least --replicas ({replicas})");
        ensure!(
            learning_rate > 0.0 && options.l1_penalty >= 0.0 && options.steadiness >= 0.0,
            "--learning-rate must be positive, and --l1-penalty and --steadiness not negative"
        );
        Ok(Self {
            epochs: steps.is_none().then(|| options.epochs.unwrap_or(epochs)),
            l1_penalty: if method == Method::Paper { options.l1_penalty } else { 0.0 },
            steadiness: options.steadiness,
            bf16: options.bf16.unwrap_or(device.is_cuda()),
            preset,
            design,
            backbone,
            start_from,
            photos: options.photos.clone(),
            eye_labels: options.eye_labels.clone(),
            teachers: options.teachers.clone(),
            no_photo_gaze: options.no_photo_gaze,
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
