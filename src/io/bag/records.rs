//! The messages of all parts of a recording, in the order in which they were written.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::mcap_part::McapPart;
use super::sqlite_part::SqlitePart;
use crate::support::yaml;

/// Above the largest image that is taken, at 8 bytes a pixel.
pub const MAX_MESSAGE_BYTES: usize = 520_000_000;
pub const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

pub struct Message<'a> {
    pub topic: &'a str,
    pub type_name: &'a str,
    /// When it was recorded, in seconds.
    pub time: f64,
    /// CDR, which may be compressed.
    pub data: &'a [u8],
}

pub struct Records {
    unopened: VecDeque<PathBuf>,
    part: Option<Part>,
}

enum Part {
    Mcap(Box<McapPart>),
    Sqlite(SqlitePart),
}

impl Records {
    /// From one part, or from the folder that `ros2 bag record` wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let parts = if path.is_dir() { parts_in(path)? } else { vec![path.to_owned()] };
        Ok(Self { unopened: parts.into(), part: None })
    }

    /// The first thing that `take` makes of the messages to come, or `None` at the end. A part that
    /// is cut short, as by a power cut, gives what it has and then an error. The next call goes on
    /// with the next part.
    pub fn find_map<T>(&mut self, mut take: impl FnMut(Message) -> Option<T>) -> Result<Option<T>> {
        loop {
            let mut part = match self.part.take() {
                Some(part) => part,
                None => {
                    let Some(path) = self.unopened.pop_front() else { return Ok(None) };
                    let name = path.file_name().unwrap_or_default().display();
                    Part::open(&path).with_context(|| format!("cannot open {name}"))?
                }
            };
            let found = match &mut part {
                Part::Mcap(part) => part.find_map(&mut take)?,
                Part::Sqlite(part) => part.find_map(&mut take)?,
            };
            if found.is_some() {
                self.part = Some(part);
                return Ok(found);
            }
        }
    }
}

impl Part {
    fn open(path: &Path) -> Result<Self> {
        let is_compressed = first_bytes(File::open(path)?)?.starts_with(ZSTD_MAGIC);
        let content = || -> Result<Box<dyn Read>> {
            let file = BufReader::new(File::open(path)?);
            Ok(match is_compressed {
                true => Box::new(zstd::Decoder::with_buffer(file)?),
                false => Box::new(file),
            })
        };
        Ok(match first_bytes(content()?)? {
            start if start.starts_with(mcap::MAGIC) => Self::Mcap(McapPart::new(content()?).into()),
            start if start.starts_with(b"SQLite format 3") => Self::Sqlite(match is_compressed {
                true => SqlitePart::unpack(content()?)?,
                false => SqlitePart::open(path)?,
            }),
            start if start.starts_with(b"#ROSBAG") => {
                bail!("it is a ROS 1 bag: convert it with rosbags-convert")
            }
            _ => bail!("it is neither of rosbag2's formats, MCAP and SQLite"),
        })
    }
}

fn first_bytes(content: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    content.take(16).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether a file is named like a part of a recording.
pub fn is_part(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".mcap", ".db3"].iter().any(|extension| name.trim_end_matches(".zstd").ends_with(extension))
}

/// Those that `metadata.yaml` lists, so that a missing one is noticed, or else those that are there.
fn parts_in(folder: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Metadata {
        rosbag2_bagfile_information: Information,
    }
    #[derive(Deserialize)]
    struct Information {
        relative_file_paths: Vec<PathBuf>,
    }
    let listed = yaml::read(&folder.join("metadata.yaml"), |metadata: Metadata| {
        // Before Foxy, the paths began with the folder's name.
        let paths = metadata.rosbag2_bagfile_information.relative_file_paths.into_iter();
        Ok(Vec::from_iter(paths.filter_map(|path| Some(folder.join(path.file_name()?)))))
    });
    if let Some(listed) = listed.ok().filter(|listed| listed.iter().any(|part| part.exists())) {
        return Ok(listed);
    }
    let mut parts =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // ros2 bag play leaves an unpacked copy beside a compressed part.
    let has_copy =
        |part: &Path| is_part(&part.with_extension("")) && part.with_extension("").exists();
    parts.retain(|part| is_part(part) && !has_copy(part));
    ensure!(!parts.is_empty(), "it has no .mcap or .db3 file");
    // Part 10 comes after part 9.
    parts.sort_by_cached_key(|part| {
        let name = part.to_string_lossy().trim_end_matches(".zstd").to_owned();
        (name.len(), name)
    });
    Ok(parts)
}
