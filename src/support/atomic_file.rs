//! Writes a file so that a crash or a full disk leaves the old one as it was.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// Who may read the file.
#[derive(Clone, Copy)]
pub enum Readers {
    /// For anything that describes or shows a person.
    Owner,
    /// Whoever the user's umask allows.
    Anybody,
}

pub fn write(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    let mode = match readers {
        Readers::Owner => 0o600,
        Readers::Anybody => 0o666,
    };
    let write = || -> Result<()> {
        // In the same folder, because a rename is atomic only within one file system.
        let folder = std::path::absolute(path)?.parent().context("it is a root")?.to_owned();
        std::fs::create_dir_all(&folder)?;
        let mut partial = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        partial.write_all(bytes)?;
        Ok(partial.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
