//! A run's state on disk: how far it has come, its network and its optimiser.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Recipe;
use crate::network::tensor_file::{Arrays, Format};
use crate::network::{Description, migration};

/// Earlier versions lack fields of the recipe that have defaults.
const CHECKPOINT: Format = Format { key: "prap_gaze_checkpoint", version: 4 };

#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub recipe: Recipe,
    pub description: Description,
    pub step: u32,
    /// The step and the mean error on the training pictures, in degrees, at each checkpoint.
    pub curve: Vec<(u32, f64)>,
}

pub fn write(path: &Path, progress: &Progress, tensors: &Arrays) -> Result<()> {
    CHECKPOINT.write(path, progress, tensors)
}

pub fn read(path: &Path) -> Result<(Progress, Arrays)> {
    let (version, mut header, mut tensors) = CHECKPOINT.read(path)?;
    if version == 1 {
        from_version_1(&mut header)?;
    }
    if version < 4 {
        migration::add_eye_states(&mut header["description"], &mut tensors);
    }
    Ok((serde_json::from_value(header)?, tensors))
}

/// Version 1 named only its preset, whose compact size was this.
fn from_version_1(header: &mut serde_json::Value) -> Result<()> {
    let preset = serde_json::from_value(header["recipe"]["preset"].clone())?;
    let mut description = serde_json::to_value(Description::of(preset))?;
    if description["preset"] == "compact" {
        description["architecture"] = json!({
            "stem_kernel": 5, "stem_pooling": false, "widths": [16, 32, 64, 96, 128],
            "blocks_per_level": 1, "pyramid_width": 32, "attention_width": 32,
            "attention_blocks": 2, "heads": 1,
        });
        description["normalization"] = json!({
            "size": [112, 48], "pixel_size": 0.001, "centre_below_eyes": 0.0, "colour": false,
        });
    }
    header["description"] = description;
    header["recipe"]["replicas"] = json!(2);
    header["recipe"]["design"] = json!([]);
    Ok(())
}
