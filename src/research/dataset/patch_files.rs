//! An HDF5 file with one person's normalised faces, in BGR.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use ndarray::{Array2, Array3, s};

use super::patches::{PatchFile, PatchLayout};
use super::{Entry, Source, Truth};
use crate::camera::encoding::{RawImage, check_size};
use crate::camera::{Camera, Frame};
use crate::geometry::Angles;

struct Patches {
    pictures: hdf5::Dataset,
    layout: PatchLayout,
}

pub fn entries(path: &Path, layout: PatchLayout) -> Result<Vec<Entry>> {
    // Check that the file exists, because HDF5's own message for a missing one is a page long.
    path.metadata()?;
    let file = hdf5::File::open(path)?;
    let pictures = file.dataset(layout.pictures)?;
    let shape = pictures.shape();
    let colours = if layout.channels_first { 1 } else { 3 };
    ensure!(shape.len() == 4 && shape[colours] == 3, "{} has the shape {shape:?}", layout.pictures);
    check_size([shape[2], shape[4 - colours]].map(|side| side as u64))?;
    // The test split has no gaze.
    let [gazes, heads] = layout.angles.map(|(name, first)| -> Result<_> {
        let table: Option<Array2<f64>> =
            file.link_exists(name).then(|| file.dataset(name)?.read_2d()).transpose()?;
        ensure!(
            table.iter().all(|table| table.nrows() == shape[0] && table.ncols() > first + 1),
            "{name} has no row for each face"
        );
        Ok(move |row: usize| {
            table
                .as_ref()
                .map(|table| Angles { pitch: table[(row, first)], yaw: table[(row, first + 1)] })
        })
    });
    let (gaze, head) = (gazes?, heads?);
    let [name, person] = [path.file_name(), path.file_stem()]
        .map(|name| Arc::from(name.unwrap_or_default().to_string_lossy()));
    let patches: Arc<dyn PatchFile> = Arc::new(Patches { pictures, layout });
    let entry = |row| Entry {
        name: format!("{name}[{row}]"),
        person: Arc::clone(&person),
        gaze: gaze(row).map(Truth::InCamera),
        head: head(row),
        source: Source::Patch(patches.clone(), row),
        ..Default::default()
    };
    Ok((0..shape[0]).map(entry).collect())
}

impl PatchFile for Patches {
    fn read(&self, row: usize) -> Result<(Frame, Camera)> {
        let PatchLayout { distance, field, channels_first, .. } = self.layout;
        let mut patch: Array3<u8> = self.pictures.read_slice(s![row, .., .., ..])?;
        if channels_first {
            patch = patch.permuted_axes([1, 2, 0]);
        }
        let size = [patch.dim().1, patch.dim().0].map(|side| side as u32);
        let data = Arc::new(patch.iter().copied().collect::<Vec<u8>>());
        let frame = Frame::new(&RawImage {
            encoding: "bgr8".into(),
            size,
            step: 3 * size[0],
            big_endian: false,
            data,
        })?;
        Ok((
            frame,
            Camera::with_field_of_view(size, 2.0 * (field / 2.0).atan2(distance).to_degrees()),
        ))
    }
}
