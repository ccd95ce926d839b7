//! Safetensors files of f32 tensors, with a format version and a JSON description.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::support::atomic_file::{self, Readers};

const MAX_BYTES: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<i64>,
    pub values: Vec<f32>,
}

pub type Arrays = BTreeMap<String, Array>;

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
    pub fn write(&self, path: &Path, description: &impl Serialize, tensors: &Arrays) -> Result<()> {
        let mut views = Vec::new();
        for (name, Array { shape, values }) in tensors {
            let shape = shape.iter().map(|&side| side as usize).collect();
            views.push((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?));
        }
        let header = serde_json::to_string(&Header { format_version: self.version, description })?;
        let bytes =
            safetensors::serialize(views, Some(HashMap::from([(self.key.to_owned(), header)])))?;
        atomic_file::write(path, &bytes, Readers::Anybody)
    }

    /// The file's version, which may be an earlier one, its description and its tensors.
    pub fn read(&self, path: &Path) -> Result<(u32, serde_json::Value, Arrays)> {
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
pub fn floats(bytes: &[u8]) -> Result<Arrays> {
    let mut tensors = Arrays::new();
    for (name, view) in SafeTensors::deserialize(bytes)?.tensors() {
        // PyTorch's batch norm keeps a count, which nothing reads.
        if name.ends_with("num_batches_tracked") {
            continue;
        }
        ensure!(view.dtype() == Dtype::F32, "{name} is not f32");
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(view.data());
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "{name} holds values that are not numbers"
        );
        tensors.insert(
            name,
            Array { shape: view.shape().iter().map(|&side| side as i64).collect(), values },
        );
    }
    Ok(tensors)
}

pub fn take(arrays: &mut Arrays, name: &str, shape: &[i64]) -> Result<Array> {
    let array = arrays.remove(name).with_context(|| format!("it has no tensor {name}"))?;
    ensure!(array.shape == shape, "{name} has shape {:?}, not {shape:?}", array.shape);
    Ok(array)
}
