//! Columbia Gaze, whose labels are in the names: `0001/0001_2m_-15P_10V_-5H.jpg`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Entry, Source, Truth, sorted_entries};
use crate::camera::CameraSource;
use crate::geometry::Angles;

/// It has no calibration. This is the long end of the zoom lens that its paper names.
const FIELD_OF_VIEW_DEG: f64 = 9.5;

pub fn read(folder: &Path) -> Result<Vec<Entry>> {
    let camera = Arc::new(CameraSource::FieldOfView(FIELD_OF_VIEW_DEG));
    let mut entries = Vec::new();
    for path in sorted_entries(folder)? {
        for file in if path.is_dir() { sorted_entries(&path)? } else { vec![path] } {
            let Some((person, vertical, horizontal)) = label(&file) else { continue };
            // Its horizontal angle is positive toward the image's right.
            let angles = Angles { pitch: vertical.to_radians(), yaw: -horizontal.to_radians() };
            entries.push(Entry {
                name: file.strip_prefix(folder)?.to_string_lossy().into(),
                person: person.into(),
                gaze: Some(Truth::FromLens(angles)),
                contact: Some(angles == Angles::default()),
                source: Source::File(Some(camera.clone())),
                ..Default::default()
            });
        }
    }
    Ok(entries)
}

fn label(file: &Path) -> Option<(&str, f64, f64)> {
    let words: Vec<_> = file.file_name()?.to_str()?.strip_suffix("H.jpg")?.split('_').collect();
    let [person, _distance, _head, vertical, horizontal] = words[..] else { return None };
    Some((person, vertical.strip_suffix('V')?.parse().ok()?, horizontal.parse().ok()?))
}
