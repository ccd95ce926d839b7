//! The data sets whose faces come normalised: ETH-XGaze, and MPIIFaceGaze's `pNN.mat`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nalgebra::Rotation3;

use super::Entry;
use super::entry::FACE_CENTRE_BELOW_EYES;
use crate::camera::{Camera, Frame};
use crate::geometry::View;
use crate::network::Normalization;

/// One person's faces.
pub(super) trait PatchFile: Send + Sync {
    fn read(&self, row: usize) -> Result<(Frame, Camera)>;
}

/// A publisher's virtual camera, and where its files keep what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PatchLayout {
    /// Metres to the face's centre, and metres that a patch is wide there.
    pub(super) distance: f64,
    pub(super) field: f64,
    pub(super) pictures: &'static str,
    pub(super) channels_first: bool,
    /// The table and the first of two columns, for the pitch and yaw of the gaze and of the head.
    pub(super) angles: [(&'static str, usize); 2],
}

impl PatchLayout {
    pub const ETH_XGAZE: Self = Self {
        distance: 0.6,
        field: 0.14,
        pictures: "face_patch",
        channels_first: false,
        angles: [("face_gaze", 0), ("face_head_pose", 0)],
    };
    pub const MPII: Self = Self {
        distance: 1.0,
        // Its focal length of 1,600 pixels is for the patch resized from 448 to 224 pixels.
        field: 0.14,
        pictures: "Data/data",
        channels_first: true,
        angles: [("Data/label", 0), ("Data/label", 2)],
    };

    /// `None` for an input with another centre, which is elsewhere in each patch.
    pub(super) fn view_for(&self, input: &Normalization) -> Option<View> {
        let fits = (input.centre_below_eyes - FACE_CENTRE_BELOW_EYES).abs() < 0.005;
        fits.then(|| View {
            camera_from_view: Rotation3::identity(),
            focal: self.distance / input.pixel_size,
            size: input.size,
        })
    }
}

/// In the order of `train_test_split.json`, which the test server goes by.
pub fn eth_xgaze(folder: &Path, split: &str) -> Result<Vec<Entry>> {
    let text = std::fs::read_to_string(folder.join("train_test_split.json"))?;
    let splits: HashMap<String, Vec<String>> =
        serde_json::from_str(&text).context("cannot read train_test_split.json")?;
    let names = splits.get(split).with_context(|| format!("it has no split {split:?}"))?;
    read(names.iter().map(|name| folder.join(split).join(name)), PatchLayout::ETH_XGAZE)
}

pub fn mpii(people: &[&PathBuf]) -> Result<Vec<Entry>> {
    read(people.iter().map(|path| path.to_path_buf()), PatchLayout::MPII)
}

#[cfg(feature = "hdf5")]
fn read(files: impl Iterator<Item = PathBuf>, layout: PatchLayout) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in files {
        entries.extend(
            super::patch_files::entries(&path, layout)
                .with_context(|| format!("cannot read {}", path.display()))?,
        );
    }
    Ok(entries)
}

#[cfg(not(feature = "hdf5"))]
fn read(_: impl Iterator<Item = PathBuf>, _: PatchLayout) -> Result<Vec<Entry>> {
    anyhow::bail!(
        "its files are HDF5, which was not there when this program was built: install libhdf5-dev"
    )
}
