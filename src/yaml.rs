//! Reading the YAML files that users write.

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

/// Parses a file and checks it with `convert`. Every error names the file.
pub fn read<F: DeserializeOwned, T>(
    path: &Path,
    convert: impl FnOnce(F) -> Result<T>,
) -> Result<T> {
    let parse = || {
        let text = std::fs::read_to_string(path)?;
        // OpenCV's first line is not valid YAML.
        let text = text.trim_start_matches('\u{feff}').trim_start_matches("%YAML:1.0");
        convert(serde_yaml::from_str(text)?)
    };
    parse().with_context(|| format!("cannot use {}", path.display()))
}
