//! What a labels file says about the eyes in photos.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::attention::Eyes;
use crate::research::train::label::PossibleEyes;

/// By the photo's name. Where the labeller could not tell, a cell has several states, with a space
/// between them.
pub fn read(path: &Path) -> Result<HashMap<String, PossibleEyes>> {
    #[derive(Deserialize)]
    struct Row {
        file: String,
        eyes: String,
    }
    let state = |word: &str| -> Result<Eyes, serde::de::value::Error> {
        Eyes::deserialize(word.into_deserializer())
    };
    let label = |row: csv::Result<Row>| {
        let Row { file, eyes } = row?;
        let states = eyes.split_whitespace().map(state).collect::<Result<Vec<_>, _>>()?;
        ensure!(!states.is_empty(), "{file} has no state");
        Ok((file, PossibleEyes::of(&states)))
    };
    let read = || -> Result<_> { csv::Reader::from_path(path)?.deserialize().map(label).collect() };
    read().with_context(|| format!("cannot read the eye labels {}", path.display()))
}
