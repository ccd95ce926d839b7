//! The options that say which camera and which parameters to use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prap_gaze::attention::TargetFile;
use prap_gaze::camera::{Camera, CameraSource};
use prap_gaze::settings::{Parameter, Settings, parse_change, read_parameter_file};

use crate::source::{BagTopics, Setup};

/// Marks an error in how the program was called, for exit status 2.
#[derive(Debug)]
pub struct WrongCall;

impl std::fmt::Display for WrongCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("wrong call")
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// A ROS calibration file
    #[arg(long, value_name = "FILE", conflicts_with = "fov")]
    pub camera: Option<PathBuf>,
    /// The horizontal field of view, for a camera without calibration
    #[arg(long, value_name = "DEG")]
    pub fov: Option<f64>,
    /// The node's parameter file
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Change one of the node's parameters; wins over --config
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_change)]
    set: Vec<(String, serde_yaml::Value)>,
}

impl Options {
    pub fn settings(&self) -> Result<Settings> {
        let fov = self.fov.map(|degrees| ("camera_fov_deg".to_owned(), degrees.into()));
        let typed = self.set.iter().cloned().chain(fov);
        let Some(path) = &self.config else {
            return Settings::default().with(typed).context(WrongCall);
        };
        let mut in_file = read_parameter_file(path)?;
        // As in the node: the file may hold other nodes' parameters under /**.
        in_file.retain(|(name, _)| {
            Parameter::is_live(name).inspect_err(|error| eprintln!("ignored: {error}")).is_ok()
        });
        // As a whole, because --set may mend what the file alone gets wrong.
        Settings::default().with(in_file.iter().cloned().chain(typed)).map_err(|error| {
            match Settings::default().with(in_file) {
                Ok(_) => error.context(WrongCall),
                Err(_) => error.context(format!("cannot use {}", path.display())),
            }
        })
    }

    /// With the targets of this file, or else of `targets_file`. Only the node has tf, so whatever
    /// needs it is refused or left out.
    pub fn setup(&self, targets: Option<&Path>, topics: &BagTopics) -> Result<Setup> {
        let mut settings = self.settings()?;
        let path = targets.unwrap_or(settings.targets_file.as_ref());
        let targets = TargetFile::read(path)?;
        ensure!(
            targets.frame.is_empty(),
            "{} has targets in the frame {:?}, but only the node reads tf",
            path.display(),
            targets.frame
        );
        for (name, part) in settings.robot_parts.iter().filter(|(_, part)| !part.frame.is_empty()) {
            eprintln!(
                "ignored: the robot's part {name} is in the frame {:?}, but only the node reads tf",
                part.frame
            );
        }
        settings.robot_parts.retain(|_, part| part.frame.is_empty());
        settings.fixed_frame.clear();
        settings.warnings().for_each(|warning| eprintln!("{warning}"));
        Ok(Setup { settings, targets, calibration: Default::default(), topics: topics.clone() })
    }

    pub fn camera(&self, settings: &Settings) -> Result<CameraSource> {
        Ok(match &self.camera {
            Some(path) => CameraSource::Calibrated(Camera::from_file(path)?),
            None => CameraSource::FieldOfView(settings.camera_fov_deg),
        })
    }

    pub fn gives_camera(&self) -> bool {
        self.camera.is_some() || self.fov.is_some()
    }
}

pub const NO_CAMERA: &str = "no --camera or --fov";

pub fn assumed_camera(cause: &str, fov_deg: f64) -> String {
    format!("{cause}: assuming a field of view of {fov_deg}°")
}
