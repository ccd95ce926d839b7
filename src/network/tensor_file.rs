//! Safetensors files of f32 tensors, with a format version and a JSON description.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

const MAX_BYTES: u64 = 2 << 30;

pub type Tensors = BTreeMap<String, Tensor>;

/// A kind of file. `key` is its entry in the safetensors metadata.
pub struct Format {
    pub key: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header<T> {
    format_version: u32,
    #[serde(flatten)]
    description: T,
}

impl Format {
    /// Replaces `path` only once the new file is whole.
    pub fn write(
        &self,
        path: &Path,
        description: &impl Serialize,
        tensors: &Tensors,
    ) -> Result<()> {
        let mut values = Vec::new();
        for tensor in tensors.values() {
            values.push(Vec::<f32>::try_from(tensor.to_device(Device::Cpu).flatten(0, -1))?);
        }
        let mut views = Vec::new();
        for ((name, tensor), values) in tensors.iter().zip(&values) {
            let shape = tensor.size().iter().map(|&side| side as usize).collect();
            views.push((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?));
        }
        let header = serde_json::to_string(&Header { format_version: self.version, description })?;
        let bytes =
            safetensors::serialize(views, Some(HashMap::from([(self.key.to_owned(), header)])))?;
        let partial = path.with_extension("partial");
        std::fs::write(&partial, bytes)
            .and_then(|()| std::fs::rename(&partial, path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// The file's version, which may be an earlier one, its description and its tensors.
    pub fn read(&self, path: &Path) -> Result<(u32, serde_json::Value, Tensors)> {
        let length = path.metadata()?.len();
        ensure!(length <= MAX_BYTES, "it is larger than 2 GB");
        let bytes = std::fs::read(path)?;
        let (_, metadata) =
            SafeTensors::read_metadata(&bytes).context("it is not a whole safetensors file")?;
        let header = (metadata.metadata().as_ref().and_then(|entries| entries.get(self.key)))
            .with_context(|| {
                format!("it is another program's file: its metadata has no {}", self.key)
            })?;
        let Header { format_version, description } =
            serde_json::from_str::<Header<serde_json::Value>>(header)?;
        ensure!(
            (1..=self.version).contains(&format_version),
            "it has format version {format_version}, and this release reads up to version {}",
            self.version
        );
        Ok((format_version, description, floats(&bytes)?))
    }
}

/// The f32 tensors in the bytes of any safetensors file.
pub fn floats(bytes: &[u8]) -> Result<Tensors> {
    let mut tensors = Tensors::new();
    for (name, view) in SafeTensors::deserialize(bytes)?.tensors() {
        // PyTorch's batch norm keeps a count, which nothing reads.
        if name.ends_with("num_batches_tracked") {
            continue;
        }
        ensure!(view.dtype() == Dtype::F32, "{name} is not f32");
        let shape: Vec<_> = view.shape().iter().map(|&side| side as i64).collect();
        let tensor = Tensor::f_from_data_size(view.data(), &shape, tch::Kind::Float)?;
        ensure!(
            bool::try_from(tensor.isfinite().all())?,
            "{name} holds values that are not numbers"
        );
        tensors.insert(name, tensor);
    }
    Ok(tensors)
}

/// Overwrites each of `into` with the tensor of the same name and shape.
pub fn restore(into: Tensors, from: &Tensors) -> Result<()> {
    for (name, mut tensor) in into {
        let stored = from.get(&name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(
            stored.size() == tensor.size(),
            "{name} has shape {:?}, not {:?}",
            stored.size(),
            tensor.size()
        );
        tch::no_grad(|| tensor.f_copy_(stored))?;
    }
    Ok(())
}
