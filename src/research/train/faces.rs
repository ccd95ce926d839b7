//! A data set's faces as training examples. Those that must be found and cut are kept on disk.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use nalgebra::Vector3;
use rayon::prelude::*;

use super::label::{Label, PossibleEyes};
use super::loader::{Example, Examples, MARGIN};
use super::shards::Shards;
use crate::attention::Eyes;
use crate::faces::{CameraImage, FaceFinder, FaceTracker, HeadPose, SearchRange};
use crate::geometry::Angles;
use crate::network::Normalization;
use crate::research::dataset::{Dataset, Entry, PatchLayout};
use crate::research::synth::Dice;

const SHARD: usize = 2000;

pub fn checksum<'a>(entries: impl Iterator<Item = &'a Entry>) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    entries.for_each(|entry| {
        sum.update(format!("{}{:?}{:?}", entry.name, entry.gaze, entry.closed).as_bytes())
    });
    sum.finalize()
}

/// With the indices of the dataset's entries, and whether each is of any use.
pub fn examples<'a>(
    dataset: &'a Dataset,
    input: &Normalization,
    folder: &Path,
) -> Result<(Box<dyn Examples + 'a>, Vec<bool>)> {
    let cutter = Cutter { dataset, input: input.clone(), finders: Mutex::default() };
    // A normalised data set is read directly: that is quick, and a copy would take 110 GB.
    if dataset.patches == Some(PatchLayout::ETH_XGAZE) && dataset.fixed_view(input).is_some() {
        return Ok((
            Box::new(cutter),
            dataset.entries.iter().map(|entry| entry.gaze.is_some()).collect(),
        ));
    }
    let mut shards = Shards::default();
    for (number, entries) in dataset.entries.chunks(SHARD).enumerate() {
        let name = format!(
            "faces-2-{}-{:08x}-{:08x}",
            input.tag(),
            checksum(entries.iter()),
            dataset.checksum_of_files(entries)
        );
        shards.add(&folder.join(format!("{name}.safetensors")), || {
            let cut = |entry| {
                cutter
                    .cut(entry)
                    .inspect_err(|error| eprintln!("left out: {error:#}"))
                    .unwrap_or_else(|_| cutter.blank())
            };
            let examples = entries.par_iter().map(cut).map(Example::stored).collect();
            eprintln!("cut {} of {} faces", number * SHARD + entries.len(), dataset.entries.len());
            Ok(examples)
        })?;
    }
    let usable =
        shards.labels.iter().map(|label| Label::from(*label).teaches_something()).collect();
    Ok((Box::new(shards), usable))
}

struct Cutter<'a> {
    dataset: &'a Dataset,
    input: Normalization,
    /// The face models that no thread is using.
    finders: Mutex<Vec<FaceFinder>>,
}

impl Examples for Cutter<'_> {
    fn get(&self, index: usize, _: &mut Dice) -> Result<Example> {
        self.cut(&self.dataset.entries[index])
    }
}

impl Cutter<'_> {
    /// Blank if no face is found.
    fn cut(&self, entry: &Entry) -> Result<Example> {
        let (frame, camera) = self.dataset.picture(entry)?;
        let (mut view, eyes, up) = if let Some(view) = self.dataset.fixed_view(&self.input) {
            (view, Vector3::z().into(), -Vector3::y())
        } else if let Some(head) = self.find(entry, &CameraImage::still(&frame, &camera))? {
            (self.input.view_of(&head), head.origin(), head.up())
        } else {
            return Ok(self.blank());
        };
        let gaze =
            entry.gaze.map(|truth| truth.direction(&eyes, &up, self.input.centre_below_eyes));
        let mut label = Label::UNKNOWN;
        if let Some(Angles { pitch, yaw }) =
            gaze.map(|gaze| Angles::of(&(view.camera_from_view.inverse() * gaze)))
        {
            [label.pitch, label.yaw] = [pitch as f32, yaw as f32];
        }
        match entry.closed {
            Some(true) => label = Label::without_gaze(PossibleEyes::of(&[Eyes::Closed])),
            Some(false) => label.eyes = PossibleEyes::OPEN_OR_LOWERED,
            None => {}
        }
        view.size = view.size.map(|side| side + 2 * MARGIN);
        Ok(Example { pixels: self.input.pixels(&view, &frame, &camera)?, label })
    }

    /// The labelled face's head. Small faces are searched for only if no large one matches the label.
    fn find(&self, entry: &Entry, image: &CameraImage) -> Result<Option<HeadPose>> {
        let idle = || self.finders.lock().unwrap_or_else(PoisonError::into_inner);
        let (spare, mut found) = (idle().pop(), None);
        let mut finder = spare.map_or_else(FaceFinder::load, Ok)?;
        for far in [0.0, f64::MAX] {
            if found.is_none() {
                let faces = FaceTracker::default().update(
                    &mut finder,
                    image,
                    SearchRange { near: 0.0, far },
                )?;
                found = entry.choose(faces, |face| face.bounds);
            }
        }
        idle().push(finder);
        Ok(found.map(|face| face.head))
    }

    fn blank(&self) -> Example {
        let [width, height] = self.input.size.map(|side| (side + 2 * MARGIN) as usize);
        Example { pixels: vec![0; width * height * self.input.channels()], label: Label::UNKNOWN }
    }
}
