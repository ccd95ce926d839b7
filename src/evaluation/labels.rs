//! A data set's `labels.csv`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use serde::Deserialize;

/// A row of `labels.csv`. Only `file` is required.
#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    pub(super) file: String,
    split: Option<String>,
    pub(super) pitch_deg: Option<f64>,
    pub(super) yaw_deg: Option<f64>,
    pub(super) eye_contact: Option<f64>,
    pub(super) eyes_closed: Option<f64>,
    pub(super) x0: Option<f64>,
    pub(super) y0: Option<f64>,
    pub(super) x1: Option<f64>,
    pub(super) y1: Option<f64>,
}

/// The labels of a data set, or of one of its splits.
pub fn read_labels(folder: &Path, split: Option<&str>) -> Result<Vec<Label>> {
    let path = folder.join("labels.csv");
    let read = || -> Result<Vec<Label>> {
        let mut labels = read_rows(&path)?;
        labels.retain(|label| split.is_none_or(|_| label.split.as_deref() == split));
        let place = split.map(|name| format!(" in split {name:?}")).unwrap_or_default();
        ensure!(!labels.is_empty(), "it has no rows{place}");
        Ok(labels)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn read_rows(path: &Path) -> Result<Vec<Label>> {
    let mut reader =
        csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_path(path)?;
    let columns: StringRecord =
        reader.headers()?.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
    let has = |name: &str| columns.iter().any(|column| column == name);
    ensure!(
        has("file")
            && (has("pitch_deg") && has("yaw_deg") || has("eye_contact") || has("eyes_closed")),
        "its first line must name, between commas, the column file and either pitch_deg and \
         yaw_deg, eye_contact or eyes_closed, but it names {:?}",
        Vec::from_iter(&columns)
    );
    let mut labels = Vec::new();
    for row in reader.records() {
        let row = row?;
        if row.iter().all(str::is_empty) {
            continue;
        }
        let line = row.position().map_or(0, csv::Position::line);
        ensure!(
            row.len() == columns.len(),
            "line {line} has {} cells, not {}",
            row.len(),
            columns.len()
        );
        let label: Label = row.deserialize(Some(&columns))?;
        let mut numbers = [label.pitch_deg, label.yaw_deg, label.eye_contact, label.eyes_closed]
            .into_iter()
            .flatten();
        ensure!(numbers.all(f64::is_finite), "a label on line {line} is not a number");
        labels.push(label);
    }
    Ok(labels)
}
