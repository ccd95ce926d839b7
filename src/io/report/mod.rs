//! Writes a [`Study`] as tables, ELAN files and a web page.

mod elan;
mod page;
mod plots;
mod tables;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::study::Study;
use crate::support::atomic_file::{self, Readers};

/// Written frame by frame, through a [`FrameTable`](super::frame_table::FrameTable).
pub const FRAMES: &str = "frames.csv";
const LOOKS: &str = "looks.csv";
const PEOPLE: &str = "people.csv";
const PAGE: &str = "report.html";
const ELAN_EXTENSION: &str = "eaf";

/// The files in this folder that a report may replace.
pub fn replaced_files(folder: &Path) -> Vec<PathBuf> {
    let present = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let elan_files = present.filter(|file| file.extension().is_some_and(|e| e == ELAN_EXTENSION));
    elan_files.chain([FRAMES, LOOKS, PEOPLE, PAGE].map(|name| folder.join(name))).collect()
}

/// Everything but [`FRAMES`].
pub fn write(study: &Study, folder: &Path) -> Result<()> {
    let write =
        |name: &str, bytes: &[u8]| atomic_file::write(&folder.join(name), bytes, Readers::Anybody);
    write(LOOKS, &tables::looks(study)?)?;
    write(PEOPLE, &tables::people(study)?)?;
    let mut taken = HashSet::new();
    for recording in &study.recordings {
        let stem = Path::new(&recording.source).file_stem().unwrap_or("recording".as_ref());
        let (mut name, mut number) = (stem.display().to_string(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{}-{number}", stem.display());
        }
        write(&format!("{name}.{ELAN_EXTENSION}"), &elan::document(recording, folder)?)?;
    }
    let mut faces = study.recordings.iter().flat_map(|recording| &recording.faces);
    let shows_faces = faces.any(|face| face.thumbnail.jpeg.is_some());
    let readers = if shows_faces { Readers::Owner } else { Readers::Anybody };
    atomic_file::write(&folder.join(PAGE), page::html(study)?.as_bytes(), readers)
}

/// XML cannot hold most control characters, not even escaped.
fn printable(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}
