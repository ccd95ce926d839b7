//! Which photos to train on, and what a labels file says about their eyes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::attention::Eyes;
use crate::research::train::label::PossibleEyes;

const FAIRFACE_LIST: &str = "fairface_label_train.csv";
/// FairFace's ages under 20. Some copies have been through a spreadsheet, which made dates of them.
const MINORS: [&str; 5] = ["0-2", "3-9", "10-19", "03-Sep", "Oct-19"];

pub struct Photo {
    pub path: PathBuf,
    /// The path inside its folder, by which a labels file names it.
    pub name: String,
}

/// Of FairFace the adults of its `train` split, and of any other folder every JPEG and PNG file.
pub fn list(folder: &Path) -> Result<Vec<Photo>> {
    let fairface = folder.join(FAIRFACE_LIST);
    let names = if fairface.exists() { adults(&fairface) } else { pictures(folder) };
    let names = names.with_context(|| format!("cannot list the photos in {}", folder.display()))?;
    ensure!(!names.is_empty(), "{} has no JPEG or PNG files", folder.display());
    Ok(names.into_iter().map(|name| Photo { path: folder.join(&name), name }).collect())
}

fn adults(list: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Row {
        file: String,
        age: String,
    }
    let rows = csv::Reader::from_path(list)?.deserialize().collect::<Result<Vec<Row>, _>>()?;
    Ok(rows.into_iter().filter(|row| !MINORS.contains(&&*row.age)).map(|row| row.file).collect())
}

fn pictures(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if [".jpg", ".jpeg", ".png"].iter().any(|end| name.to_lowercase().ends_with(end)) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// By the photo's name. Where the labeller could not tell, a cell has several states, with a space
/// between them.
pub fn read_eye_labels(path: &Path) -> Result<HashMap<String, PossibleEyes>> {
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
