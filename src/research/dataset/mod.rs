//! Labelled faces, in the layouts in which their publishers give them. Pictures are read on demand.

mod columbia;
mod entry;
mod gaze360;
mod labels;
mod mpii;
#[cfg(feature = "hdf5")]
mod patch_files;
mod patches;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use entry::Source;
pub use entry::{Entry, Truth};
pub use patches::PatchLayout;

use crate::camera::{Camera, CameraSource, Frame};
use crate::geometry::View;
use crate::network::Normalization;

/// Which part of a data set is wanted.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Without one, testing takes a publisher's test split and training all but that.
    pub split: Option<String>,
    /// Each is one name, or several between commas. Empty for everybody.
    pub people: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Training,
    Testing,
}

pub struct Dataset {
    pub entries: Vec<Entry>,
    /// How the faces are cut, if the publisher has normalised them.
    pub patches: Option<PatchLayout>,
    /// For the pictures that the data set gives no camera for.
    camera: CameraSource,
    folder: PathBuf,
}

impl Dataset {
    /// The layout is detected from the folder's content. `camera` is for pictures that come without one.
    pub fn open(
        folder: &Path,
        selection: &Selection,
        purpose: Purpose,
        camera: CameraSource,
    ) -> Result<Self> {
        let read = || -> Result<_> {
            let names = sorted_entries(folder)?;
            let has = |name: &str| folder.join(name).exists();
            let usual = if purpose == Purpose::Training { "train" } else { "test" };
            let split = selection.split.as_deref();
            let (mut entries, patches) = if has("labels.csv") {
                (labels::read(folder, split, purpose)?, None)
            } else if has("train_test_split.json") {
                (patches::eth_xgaze(folder, split.unwrap_or(usual))?, Some(PatchLayout::ETH_XGAZE))
            } else if has("imgs") {
                (gaze360::read(folder, split.unwrap_or(usual))?, None)
            } else {
                ensure!(split.is_none(), "it has no splits");
                let people: Vec<_> = names.iter().filter(|path| mpii::is_person(path)).collect();
                match people.first() {
                    Some(first) if first.is_dir() => (mpii::read(&people)?, None),
                    Some(_) => (patches::mpii(&people)?, Some(PatchLayout::MPII)),
                    None => (columbia::read(folder)?, None),
                }
            };
            keep_people(&mut entries, &selection.people)?;
            ensure!(
                !entries.is_empty(),
                "it has no labels.csv, and is not ETH-XGaze, MPIIFaceGaze, Gaze360 or Columbia Gaze"
            );
            Ok(Self { entries, patches, camera, folder: folder.to_owned() })
        };
        read().with_context(|| format!("cannot use {}", folder.display()))
    }

    /// In the order in which they first appear.
    pub fn people(&self) -> Vec<Arc<str>> {
        let mut seen = std::collections::HashSet::new();
        self.entries
            .iter()
            .map(|entry| entry.person.clone())
            .filter(|name| seen.insert(name.clone()))
            .collect()
    }

    /// The files that a data set in this folder may have its labels and cameras in, whichever part
    /// is selected, and the selected pictures.
    pub fn files(&self) -> Vec<PathBuf> {
        let lists = ["train.txt", "validation.txt", "test.txt", "train_test_split.json"];
        let named = ["labels.csv", "camera.yaml"].into_iter().chain(lists);
        let pictures = self.entries.iter().filter(|entry| matches!(entry.source, Source::File(_)));
        let people = sorted_entries(&self.folder).unwrap_or_default().into_iter();
        let of_people = people.filter(|path| mpii::is_person(path)).map(|path| mpii::list(&path));
        (named.chain(pictures.map(|entry| entry.name.as_str())))
            .map(|name| self.folder.join(name))
            .chain(of_people)
            .collect()
    }

    pub fn has_pictures_without_camera(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.source, Source::File(None)))
    }

    pub fn picture(&self, entry: &Entry) -> Result<(Frame, Camera)> {
        match &entry.source {
            Source::File(own) => {
                let frame = Frame::read(&self.folder.join(&entry.name))?;
                let camera = own.as_deref().unwrap_or(&self.camera).for_size(frame.size());
                Ok((frame, camera.with_context(|| entry.name.clone())?))
            }
            Source::Patch(file, row) => {
                file.read(*row).with_context(|| format!("cannot read {}", entry.name))
            }
        }
    }

    /// Changes with these entries' files, cameras and boxes, without reading the pictures.
    pub fn checksum_of_files(&self, entries: &[Entry]) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        for entry in entries {
            let Source::File(own) = &entry.source else { continue };
            let length = self.folder.join(&entry.name).metadata().map(|file| file.len()).ok();
            sum.update(
                format!("{length:?}{:?}{:?}", own.as_deref().unwrap_or(&self.camera), entry.area)
                    .as_bytes(),
            );
        }
        sum.finalize()
    }

    /// Where a network's input lies in every picture, if the publisher has cut them so that it
    /// need not be searched for.
    pub fn fixed_view(&self, input: &Normalization) -> Option<View> {
        self.patches?.view_for(input)
    }
}

fn keep_people(entries: &mut Vec<Entry>, wanted: &[String]) -> Result<()> {
    let is_known = |name: &str| entries.iter().any(|entry| *entry.person == *name);
    let mut names = Vec::new();
    for text in wanted {
        // "Lovelace, Ada" is one person if the data set has her.
        match is_known(text) {
            true => names.push(text.as_str()),
            false => names.extend(text.split(',').map(str::trim)),
        }
    }
    if let Some(name) = names.iter().find(|name| !is_known(name)) {
        bail!("it has no person {name:?}");
    }
    entries.retain(|entry| names.is_empty() || names.contains(&&*entry.person));
    Ok(())
}

fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// What `entry` makes of the words of each line of a text file that has any.
fn read_lines(
    path: &Path,
    mut entry: impl FnMut(&str, &[f64]) -> Result<Entry>,
    numbers: usize,
) -> Result<Vec<Entry>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut read = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        let values = words.take(numbers).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        ensure!(
            values.len() == numbers && values.iter().all(|value| value.is_finite()),
            "it lacks some of its {numbers} numbers"
        );
        entry(name, &values)
    };
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines
        .map(|(line, number)| {
            read(line).with_context(|| format!("cannot read line {number} of {}", path.display()))
        })
        .collect()
}
