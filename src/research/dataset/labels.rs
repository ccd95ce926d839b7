//! A data set's `labels.csv`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use serde::Deserialize;

use super::{Entry, Purpose, Source, Truth};
use crate::camera::CameraSource;
use crate::geometry::Angles;

/// A row of `labels.csv`. Only `file` is required.
#[derive(Clone, Debug, Deserialize)]
struct Label {
    file: String,
    split: Option<String>,
    person: Option<String>,
    fov_deg: Option<f64>,
    pitch_deg: Option<f64>,
    yaw_deg: Option<f64>,
    eye_contact: Option<f64>,
    eyes_closed: Option<f64>,
    x0: Option<f64>,
    y0: Option<f64>,
    x1: Option<f64>,
    y1: Option<f64>,
}

impl From<Label> for Entry {
    fn from(label: Label) -> Self {
        let angles =
            |(pitch, yaw): (f64, f64)| Angles { pitch: pitch.to_radians(), yaw: yaw.to_radians() };
        Self {
            name: label.file,
            person: label.person.unwrap_or_default().into(),
            gaze: label.pitch_deg.zip(label.yaw_deg).map(angles).map(Truth::FromLens),
            head: None,
            contact: label.eye_contact.map(|flag| flag != 0.0),
            closed: label.eyes_closed.map(|flag| flag != 0.0),
            area: [label.x0, label.y0, label.x1, label.y1],
            source: Source::File(label.fov_deg.map(CameraSource::FieldOfView).map(Arc::new)),
        }
    }
}

/// Without a split it gives all rows, but for training none of the split `test`.
pub fn read(folder: &Path, split: Option<&str>, purpose: Purpose) -> Result<Vec<Entry>> {
    let mut labels = read_rows(&folder.join("labels.csv")).context("cannot read labels.csv")?;
    let is_in = |label: &Label, name: &str| label.split.as_deref() == Some(name);
    labels.retain(|label| {
        split
            .map_or(purpose == Purpose::Testing || !is_in(label, "test"), |name| is_in(label, name))
    });
    let place = split.map(|name| format!(" in split {name:?}")).unwrap_or_default();
    ensure!(!labels.is_empty(), "labels.csv has no rows{place}");
    Ok(labels.into_iter().map(Entry::from).collect())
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
        ensure!(
            label.fov_deg.is_none_or(|fov| fov > 0.0 && fov < 180.0),
            "fov_deg on line {line} is not between 0 and 180"
        );
        labels.push(label);
    }
    Ok(labels)
}
