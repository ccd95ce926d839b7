//! A network with its weights, and what a weights file says about it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor, nn};

use super::tensor_file::{self, Format, Tensors};
use super::{Architecture, PRap, Preset, output};
use crate::gaze::{Angles, Normalization};

/// Version 1 lacks the two fields of [`Architecture`] that have defaults.
const WEIGHTS: Format = Format { key: "prap_gaze_weights", version: 2 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub preset: Preset,
    pub architecture: Architecture,
    pub normalization: Normalization,
    pub sigma: SigmaCalibration,
}

/// From the error that the network expects on its training data to the error on real faces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SigmaCalibration {
    pub gain: f64,
    /// Added in quadrature: the part, such as the visual axis's offset, that no picture shows.
    pub floor_deg: f64,
}

impl SigmaCalibration {
    /// For a network that was trained on renders; fitted on the real development people.
    pub const FOR_RENDERS: Self = Self { gain: 1.0, floor_deg: 2.0 };
}

impl Description {
    pub fn of(preset: Preset) -> Self {
        Self {
            preset,
            architecture: preset.architecture(),
            normalization: preset.normalization(),
            sigma: SigmaCalibration::FOR_RENDERS,
        }
    }

    /// With numbers of the architecture or the normalisation changed, each given as `NAME=VALUE`.
    pub fn with(&self, changes: &[String]) -> Result<Self> {
        let mut whole = serde_json::to_value(self)?;
        for change in changes {
            let (name, value) =
                change.split_once('=').with_context(|| format!("{change} is not NAME=VALUE"))?;
            let part = if whole["normalization"].get(name).is_some() {
                "normalization"
            } else {
                "architecture"
            };
            whole[part][name] =
                serde_yaml::from_str(value).with_context(|| format!("cannot read {change}"))?;
        }
        let changed: Self = serde_json::from_value(whole)
            .with_context(|| format!("cannot use {}", changes.join(" ")))?;
        changed.check()?;
        Ok(changed)
    }

    /// A lower bound that is within a small factor of the true number.
    fn fewest_weights(&self) -> i64 {
        let net = &self.architecture;
        let levels: i64 = net.widths[1..].iter().map(|width| width * width).sum();
        9 * (levels * net.blocks_per_level as i64 + net.pyramid_width.pow(2))
            + 3 * net.attention_width.pow(2) * (1 + 3 * net.attention_blocks as i64)
    }

    /// Refuses sizes that libtorch would answer with a panic or an endless allocation.
    pub fn check(&self) -> Result<()> {
        let (net, input) = (&self.architecture, &self.normalization);
        let widths = [net.pyramid_width, net.attention_width, net.heads];
        let sound = net.widths.iter().chain(&widths).all(|width| (1..=2048).contains(width))
            && net.attention_width % net.heads == 0
            && [3, 5, 7].contains(&net.stem_kernel)
            && (1..=8).contains(&net.blocks_per_level)
            && (1..=4).contains(&net.pyramid_levels)
            && net.attention_blocks <= 4
            && input.size.iter().all(|side| (16..=512).contains(side))
            && (!net.mirrored_halves || input.size[0] % 8 == 0)
            && (1e-5..0.1).contains(&input.pixel_size)
            && input.centre_below_eyes.abs() < 0.2
            && self.sigma.gain > 0.0;
        ensure!(sound, "it describes a network that cannot be built: {self:?}");
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// In the normalised view.
    pub angles: Angles,
    pub sigma_deg: f64,
    pub closed_probability: f64,
}

pub struct Model {
    pub description: Description,
    pub network: PRap,
    store: nn::VarStore,
}

impl Model {
    pub fn untrained(description: Description, device: Device) -> Self {
        let store = nn::VarStore::new(device);
        let network =
            PRap::new(&store.root(), &description.architecture, &description.normalization);
        Self { description, network, store }
    }

    pub fn load(path: &Path, device: Device) -> Result<Self> {
        let load = || -> Result<Self> {
            let (_, header, tensors) = WEIGHTS.read(path)?;
            let description: Description = serde_json::from_value(header)?;
            description.check()?;
            // Before building it, so that a damaged header cannot ask for gigabytes.
            let stored: usize = tensors.values().map(Tensor::numel).sum();
            ensure!(
                description.fewest_weights() <= stored as i64,
                "it has too few weights for the network that it describes"
            );
            let model = Self::untrained(description, device);
            tensor_file::restore(model.tensors(), &tensors)?;
            Ok(model)
        };
        load().with_context(|| format!("cannot load the weights {}", path.display()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        WEIGHTS.write(path, &self.description, &self.tensors())
    }

    /// Weights and batch statistics by name. They share their memory with the network.
    pub fn tensors(&self) -> Tensors {
        self.store.variables().into_iter().collect()
    }

    pub fn device(&self) -> Device {
        self.store.device()
    }

    /// Normalised faces, one after another, as a batch on the network's device.
    pub fn batch(&self, pixels: &[f32]) -> Result<Tensor> {
        let input = &self.description.normalization;
        let [width, height] = input.size.map(i64::from);
        let shape = [-1, height, width, input.channels() as i64];
        Ok(Tensor::f_from_slice(pixels)?.f_view(shape)?.f_to_device(self.device())?)
    }

    pub fn predict(&self, pixels: &[f32]) -> Result<Vec<Prediction>> {
        if pixels.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.batch(pixels)?;
        let rows = tch::no_grad(|| self.network.forward(&batch, false)).to_device(Device::Cpu);
        let SigmaCalibration { gain, floor_deg } = self.description.sigma;
        let prediction = |row: &[f32]| {
            let column = |index: i64| f64::from(row[index as usize]);
            Prediction {
                angles: Angles { pitch: column(output::PITCH), yaw: column(output::YAW) },
                sigma_deg: (gain * column(output::LOG_SIGMA).exp().to_degrees()).hypot(floor_deg),
                closed_probability: 1.0 / (1.0 + (-column(output::CLOSED_LOGIT)).exp()),
            }
        };
        Ok(Vec::<f32>::try_from(rows.flatten(0, -1))?
            .chunks(output::COUNT as usize)
            .map(prediction)
            .collect())
    }
}
