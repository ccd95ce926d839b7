//! What the paths on the command line stand for.

use std::fs::File;
use std::io::LineWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prap_gaze::io::bag;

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

/// Lines reach the file whole, so that a run that is cut loses none.
pub fn create(path: &Path) -> Result<LineWriter<File>> {
    File::create(path)
        .map(LineWriter::new)
        .with_context(|| format!("cannot write {}", path.display()))
}
