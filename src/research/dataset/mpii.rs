//! MPIIFaceGaze as it was recorded: for each person `pNN/pNN.txt` and `pNN/Calibration/Camera.mat`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use matfile::{MatFile, NumericData};
use nalgebra::{Matrix3, Point3};

use super::{Entry, Source, Truth, read_lines};
use crate::camera::CameraSource;

/// A person's folder, or their file in the normalised release.
pub fn is_person(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".mat")
        .strip_prefix('p')
        .is_some_and(|number| number.parse::<u8>().is_ok())
}

/// The file with a person's labels.
pub fn list(person: &Path) -> PathBuf {
    person.join(person.file_name().unwrap_or_default()).with_extension("txt")
}

pub fn read(people: &[&PathBuf]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for folder in people {
        let person: Arc<str> = folder.file_name().unwrap_or_default().to_string_lossy().into();
        let path = folder.join("Calibration/Camera.mat");
        let camera =
            Arc::new(camera(&path).with_context(|| format!("cannot read {}", path.display()))?);
        // The numbers start in column 2, and are millimetres.
        let entry = |name: &str, numbers: &[f64]| {
            let point = |column: usize| Point3::from_slice(&numbers[column - 2..][..3]) / 1000.0;
            Ok(Entry {
                name: format!("{person}/{name}"),
                person: person.clone(),
                gaze: Some(Truth::Toward { face: point(22), target: point(25) }),
                source: Source::File(Some(camera.clone())),
                ..Default::default()
            })
        };
        entries.extend(read_lines(&list(folder), entry, 26)?);
    }
    Ok(entries)
}

fn camera(path: &Path) -> Result<CameraSource> {
    let file = MatFile::parse(std::fs::File::open(path)?).map_err(|error| anyhow!("{error}"))?;
    let numbers = |name: &str| match file.find_by_name(name).map(matfile::Array::data) {
        Some(NumericData::Double { real, .. }) => Ok(real.clone()),
        _ => bail!("it has no {name}"),
    };
    let by_columns: [f64; 9] =
        numbers("cameraMatrix")?.try_into().ok().context("cameraMatrix is not 3 x 3")?;
    let matrix = Matrix3::from_row_slice(&by_columns).as_slice().to_vec();
    Ok(CameraSource::Intrinsics { matrix, distortion: numbers("distCoeffs")? })
}
