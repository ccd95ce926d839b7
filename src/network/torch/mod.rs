//! The network in libtorch, for training and for a GPU.

mod live;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tch::nn::{self, Init};
use tch::{Device, Kind, Tensor};

pub use live::{Live, Mode};

use super::layers::{Declared, Start};
use super::tensor_file::{Array, Arrays, take};
use super::{Description, Normalization, PRap, Prediction, Weights, output, weights};

pub type Tensors = BTreeMap<String, Tensor>;

pub struct Model {
    pub description: Description,
    pub network: PRap,
    /// By slot.
    weights: Vec<Tensor>,
    /// By a convolution's slot, the weight and bias that do its batch norm's work too.
    folded: Vec<OnceCell<(Tensor, Option<Tensor>)>>,
}

impl Model {
    pub fn untrained(description: Description, device: Device) -> Self {
        let network = PRap::new(&description);
        let first = |Declared { shape, start, .. }: &Declared| match *start {
            Start::Kaiming => nn::init(nn::init::DEFAULT_KAIMING_UNIFORM, shape, device),
            Start::Normal(stdev) => nn::init(Init::Randn { mean: 0.0, stdev }, shape, device),
            Start::All(value) | Start::Statistic(value) => {
                nn::init(Init::Const(value), shape, device)
            }
            Start::These(values) => Tensor::from_slice(values).to_device(device),
        };
        let weights = network.declared.iter().map(first).collect();
        Self::of(description, network, weights)
    }

    pub fn load(path: &Path, device: Device) -> Result<Self> {
        let Weights { description, network, arrays } = Weights::read(path)?;
        let weights = arrays.iter().map(|array| Ok(tensor_of(array).f_to_device(device)?));
        Ok(Self::of(description, network, weights.collect::<Result<_>>()?))
    }

    fn of(description: Description, network: PRap, weights: Vec<Tensor>) -> Self {
        for (weight, Declared { start, .. }) in weights.iter().zip(&network.declared) {
            let _ = weight.set_requires_grad(!matches!(start, Start::Statistic(_)));
        }
        Self {
            description,
            network,
            folded: weights.iter().map(|_| OnceCell::new()).collect(),
            weights,
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        weights::FORMAT.write(path, &self.description, &arrays_of(&self.tensors())?)
    }

    /// Weights and batch statistics by name. They share their memory with the network.
    pub fn tensors(&self) -> Tensors {
        let names = self.network.declared.iter().map(|weight| weight.name.clone());
        names.zip(self.weights.iter().map(Tensor::shallow_clone)).collect()
    }

    pub fn device(&self) -> Device {
        self.weights[0].device()
    }

    /// A tensor as something that this model's network can be run on.
    pub fn live(&self, tensor: Tensor, mode: Mode) -> Live<'_> {
        Live { tensor, model: self, mode }
    }

    /// Half precision on a GPU, where it is faster.
    pub fn precision(&self) -> Kind {
        if self.device().is_cuda() { Kind::Half } else { Kind::Float }
    }

    /// For weights that no longer change, and in one precision only: the first call folds batch
    /// norm into copies of them.
    pub fn predict(&self, pixels: &[f32], precision: Kind) -> Result<Vec<Prediction>> {
        if pixels.is_empty() {
            return Ok(Vec::new());
        }
        let faces = self.description.normalization.batch(pixels)?.f_to_device(self.device())?;
        let rows = tch::no_grad(|| {
            self.network.forward(&self.live(faces.to_kind(precision), Mode::Frozen)).tensor
        });
        let rows = Vec::<f32>::try_from(rows.to_device(Device::Cpu).flatten(0, -1))?;
        Ok(rows
            .chunks(output::COUNT as usize)
            .map(|row| self.description.prediction(row))
            .collect())
    }
}

impl Normalization {
    /// Faces, one after another, as batch x height x width x channels.
    pub fn batch(&self, pixels: &[f32]) -> Result<Tensor> {
        let [width, height] = self.size.map(i64::from);
        Ok(Tensor::f_from_slice(pixels)?.f_view([-1, height, width, self.channels() as i64])?)
    }
}

fn tensor_of(array: &Array) -> Tensor {
    Tensor::from_slice(&array.values).view(&array.shape[..]).detach()
}

pub fn arrays_of(tensors: &Tensors) -> Result<Arrays> {
    let array = |(name, tensor): (&String, &Tensor)| {
        let values = tensor.to_device(Device::Cpu).flatten(0, -1).try_into()?;
        Ok((name.clone(), Array { shape: tensor.size(), values }))
    };
    tensors.iter().map(array).collect()
}

/// Overwrites each of `into` with the array of the same name and shape.
pub fn restore(into: Tensors, mut from: Arrays) -> Result<()> {
    for (name, mut tensor) in into {
        let stored = tensor_of(&take(&mut from, &name, &tensor.size())?);
        tch::no_grad(|| tensor.f_copy_(&stored))?;
    }
    Ok(())
}
