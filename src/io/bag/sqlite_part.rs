//! A part of a recording in SQLite, rosbag2's default storage up to Humble.

use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::records::Message;

const BROKEN: &str = "it is cut short or damaged, or is a database that rosbag2 did not write";

pub struct SqlitePart {
    database: Connection,
    /// Each topic's name and type, by its id.
    topics: HashMap<i64, [String; 2]>,
    /// The id of the last message that was read.
    position: i64,
    /// Deleted when the part is closed.
    _unpacked: Option<NamedTempFile>,
}

impl SqlitePart {
    pub fn open(path: &Path) -> Result<Self> {
        let database = Connection::open_with_flags(
            uri_of(path)?,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        // Only with this does SQLite read a file that is shorter than its header says.
        database.pragma_update(None, "writable_schema", true).context(BROKEN)?;
        let topics = database.prepare("SELECT id, name, type FROM topics").and_then(|mut query| {
            query.query_map([], |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?])))?.collect()
        });
        Ok(Self { topics: topics.context(BROKEN)?, database, position: i64::MIN, _unpacked: None })
    }

    /// SQLite needs a file that it can seek in, so a compressed part goes to a temporary one.
    pub fn unpack(mut content: impl Read) -> Result<Self> {
        let mut file = NamedTempFile::new()?;
        let copied = match std::io::copy(&mut content, &mut file) {
            // rosbag2 does not end the zstd frame of a file whose size is a multiple of 128 KiB.
            // If the part really is cut short, SQLite finds that.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
            result => result.map(drop),
        };
        copied.with_context(|| {
            format!("cannot unpack it into {}, which TMPDIR sets", std::env::temp_dir().display())
        })?;
        let part = Self::open(file.path())?;
        Ok(Self { _unpacked: Some(file), ..part })
    }

    pub fn find_map<T>(&mut self, mut take: impl FnMut(Message) -> Option<T>) -> Result<Option<T>> {
        let query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id";
        let mut query = self.database.prepare_cached(query).context(BROKEN)?;
        let mut rows = query.query([self.position])?;
        while let Some(row) = rows.next().context(BROKEN)? {
            let id = row.get(0)?;
            // In a damaged table the ids can run in a circle.
            anyhow::ensure!(id > self.position, BROKEN);
            self.position = id;
            let [topic, type_name] =
                self.topics.get(&row.get(1)?).context("a message has no topic")?;
            let (time, data) = (row.get::<_, i64>(2)? as f64 * 1e-9, row.get_ref(3)?.as_blob()?);
            if let Some(taken) = take(Message { topic, type_name, time, data }) {
                return Ok(Some(taken));
            }
        }
        Ok(None)
    }
}

/// As immutable, so that SQLite creates no files beside it, unless a recorder that was killed has
/// left its last messages in a write-ahead log.
fn uri_of(path: &Path) -> Result<String> {
    let mut whole = path.canonicalize()?.into_os_string();
    let escaped: String =
        whole.as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    whole.push("-wal");
    Ok(format!("file:{escaped}?immutable={}", !Path::new(&whole).exists()))
}
