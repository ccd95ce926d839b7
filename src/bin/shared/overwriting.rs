//! Keeps prap-gaze and prap-gaze-net from overwriting a file that they read.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::wrong_call::WrongCall;

/// Fails if an output is one of the inputs, under whatever name or link.
pub fn refuse_overwriting<'a>(
    outputs: impl Iterator<Item = &'a PathBuf>,
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let identity = |path: &PathBuf| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let existing: Vec<_> = outputs.filter_map(identity).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let inside = |input: &PathBuf| {
        input.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    };
    // A folder here is a recording, whose parts are inputs too.
    for input in inputs.flat_map(|input| inside(input).chain([input.clone()])) {
        if identity(&input).is_some_and(|file| existing.contains(&file)) {
            return Err(anyhow!("{} is an input, and would be overwritten", input.display())
                .context(WrongCall));
        }
    }
    Ok(())
}
