//! Reading the YAML files that users write.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// Twice what the most targets take, written at length.
const MAX_BYTES: u64 = 4 << 20;

/// Parses a file and checks it with `convert`. Every error names the file.
pub fn read<F: DeserializeOwned, T>(
    path: &Path,
    convert: impl FnOnce(F) -> Result<T>,
) -> Result<T> {
    read_text(path, |text| convert(parse(text)?))
}

/// The same for a file that may be in another format.
pub fn read_text<T>(path: &Path, convert: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 4 MB");
        let text = String::from_utf8(bytes).context("it is not UTF-8 text")?;
        convert(text.trim_start_matches('\u{feff}'))
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

pub fn parse<F: DeserializeOwned>(text: &str) -> Result<F> {
    let unseen = if text.contains(['\t', '\u{a0}']) {
        " (it holds tabs or no-break spaces, which YAML does not take for spaces)"
    } else {
        ""
    };
    serde_yaml::from_str(text).map_err(|error| anyhow!("{error}{unseen}"))
}
