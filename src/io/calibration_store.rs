//! Calibrations on disk, each under the name that its caller gave.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::attention::{Calibration, CalibrationLook};
use crate::settings::Settings;
use crate::support::atomic_file::{self, Readers};
use crate::support::yaml;

const FORMAT_VERSION: u32 = 1;
const LONGEST_NAME: usize = 200;

#[derive(Serialize, Deserialize)]
struct File {
    format_version: u32,
    looks: Vec<CalibrationLook>,
}

pub struct CalibrationStore {
    pub folder: PathBuf,
    /// The checksum of the weights in use.
    pub weights: u32,
}

impl CalibrationStore {
    /// Creates nothing on disk.
    pub fn new(settings: &Settings) -> Result<Self> {
        let folder = match settings.calibration_dir.as_str() {
            "" => ros_home().join("prap_gaze/calibrations"),
            folder => with_home(folder.as_ref()),
        };
        let weights = settings.weights()?;
        let bytes = std::fs::read(&weights)
            .with_context(|| format!("cannot read the weights {}", weights.display()))?;
        Ok(Self { folder, weights: crc32fast::hash(&bytes) })
    }

    /// Writes a file that only its owner can read, and returns its path.
    pub fn save(&self, name: &str, calibration: &Calibration, overwrite: bool) -> Result<PathBuf> {
        let path = self.path(name)?;
        ensure!(!calibration.looks().is_empty(), "there is no look to save");
        ensure!(overwrite || !path.exists(), "{name:?} exists already; ask to overwrite it");
        let file = File { format_version: FORMAT_VERSION, looks: calibration.looks().to_vec() };
        atomic_file::write(&path, serde_yaml::to_string(&file)?.as_bytes(), Readers::Owner)?;
        Ok(path)
    }

    pub fn load(&self, name: &str) -> Result<Calibration> {
        yaml::read(&self.path(name)?, |File { format_version, looks }| {
            ensure!(
                format_version == FORMAT_VERSION,
                "it has format version {format_version}, and this release reads version {FORMAT_VERSION}"
            );

            Calibration::new(looks, self.weights)
        })
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let path = self.path(name)?;
        std::fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))
    }

    /// The file that a calibration of this name is kept in.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        ensure!(
            (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(['/', '\0']),
            "a calibration's name has 1 to {LONGEST_NAME} bytes and no slash, unlike {name:?}"
        );
        Ok(self.folder.join(format!("{name}.yaml")))
    }
}

fn ros_home() -> PathBuf {
    let named = std::env::var_os("ROS_HOME").filter(|folder| !folder.is_empty());
    named.map_or_else(|| with_home("~/.ros".as_ref()), |folder| with_home(folder.as_ref()))
}

/// Expands a leading `~`, which no shell does in a parameter file.
fn with_home(path: &Path) -> PathBuf {
    let in_home = |rest| std::env::home_dir().unwrap_or_default().join(rest);
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), in_home)
}
