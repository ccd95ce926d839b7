//! Gaze360: crops of heads under `imgs/`, and the lists that its publisher's loader reads.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use nalgebra::Vector3;

use super::{Entry, Source, Truth, read_lines};
use crate::camera::CameraSource;
use crate::geometry::Angles;

/// A head at the mean distance of 2.2 m.
const FIELD_OF_VIEW_DEG: f64 = 7.0;

pub fn read(folder: &Path, split: &str) -> Result<Vec<Entry>> {
    let list = folder.join(format!("{split}.txt"));
    ensure!(
        list.exists(),
        "it has no {split}.txt: copy train.txt, validation.txt and test.txt from the folder code/ of Gaze360's repository"
    );
    let camera = Arc::new(CameraSource::FieldOfView(FIELD_OF_VIEW_DEG));
    let entry = |name: &str, gaze: &[f64]| {
        // Its x is to the left and its y up, and z runs from the camera through the eyes.
        let angles = Angles::of(&Vector3::new(-gaze[0], -gaze[1], gaze[2]));
        Ok(Entry {
            name: format!("imgs/{name}"),
            // No person is in two recordings, but one may have several numbers within one.
            person: name.split('/').next().unwrap_or_default().into(),
            gaze: Some(Truth::FromLens(angles)),
            source: Source::File(Some(camera.clone())),
            ..Default::default()
        })
    };
    read_lines(&list, entry, 3)
}
