//! What the paths on the command line stand for.

use std::fs::File;
use std::io::LineWriter;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use prap_gaze::io::bag;

use crate::options::WrongCall;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Picture,
    /// JSON Lines that `analyze` wrote.
    JsonLines,
    /// A rosbag2 recording: its folder, or one of its parts.
    Bag,
    /// Or a camera.
    Video,
}

impl Kind {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            // The last two, so that they are refused by name and not passed over in a folder.
            "jpg" | "jpeg" | "png" | "bmp" | "tif" | "tiff" | "webp" | "pgm" | "ppm" | "heic"
            | "avif" => Self::Picture,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            // ROS 1's, so that it is refused by name.
            "bag" if !path.is_dir() => Self::Bag,
            _ if bag::is_part(path) || path.join("metadata.yaml").is_file() => Self::Bag,
            _ => Self::Video,
        }
    }
}

/// The path itself, or for a folder its pictures in order of name.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() || Kind::of(path) == Kind::Bag {
        return Ok(vec![path.to_owned()]);
    }
    let entries =
        std::fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let hidden = |file: &Path| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    files.retain(|file| Kind::of(file) == Kind::Picture && !hidden(file));
    ensure!(!files.is_empty(), "{} holds no pictures", path.display());
    files.sort();
    Ok(files)
}

/// Fails if an output is one of the inputs, under whatever name or link.
pub fn refuse_overwriting<'a>(
    outputs: impl Iterator<Item = &'a PathBuf>,
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let identity = |path: &PathBuf| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let existing: Vec<_> = outputs.filter_map(identity).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let inside = |input: &PathBuf| {
        input.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    };
    // A folder here is a recording, whose parts are inputs too.
    for input in inputs.flat_map(|input| inside(input).chain([input.clone()])) {
        if identity(&input).is_some_and(|file| existing.contains(&file)) {
            return Err(anyhow!("{} is an input, and would be overwritten", input.display())
                .context(WrongCall));
        }
    }
    Ok(())
}

/// Lines reach the file whole, so that a run that is cut loses none.
pub fn create(path: &Path) -> Result<LineWriter<File>> {
    File::create(path)
        .map(LineWriter::new)
        .with_context(|| format!("cannot write {}", path.display()))
}
