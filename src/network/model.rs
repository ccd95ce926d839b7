//! A network with its weights.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tch::{Device, Kind, Tensor, nn};

use super::tensor_file::{self, Format, Tensors};
use super::{Description, Ir, Mode, PRap, Prediction, output};

/// Versions 1 and 2 lack fields of the architecture that have defaults.
const WEIGHTS: Format = Format { key: "prap_gaze_weights", version: 3 };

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
        Ok(self.description.normalization.batch(pixels)?.f_to_device(self.device())?)
    }

    /// Half precision on a GPU, where it is faster.
    pub fn precision(&self) -> Kind {
        if self.device().is_cuda() { Kind::Half } else { Kind::Float }
    }

    /// For weights that no longer change, and in one precision only: the first call folds batch norm
    /// into copies of them.
    pub fn predict(&self, pixels: &[f32], precision: Kind) -> Result<Vec<Prediction>> {
        if pixels.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.batch(pixels)?.to_kind(precision);
        let rows =
            tch::no_grad(|| self.network.forward(&batch, Mode::Frozen)).to_device(Device::Cpu);
        let rows = Vec::<f32>::try_from(rows.flatten(0, -1))?;
        Ok(rows
            .chunks(output::COUNT as usize)
            .map(|row| self.description.prediction(row))
            .collect())
    }

    /// The network for one face, as OpenVINO reads it.
    pub fn export(&self) -> Ir {
        let input = &self.description.normalization;
        let shape = [1, input.size[1].into(), input.size[0].into(), input.channels() as i64];
        tch::no_grad(|| Ir::of(shape, |face| self.network.forward(face, Mode::Frozen)))
    }
}
