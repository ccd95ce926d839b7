//! The options that say which camera and which parameters to use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use prap_gaze::attention::TargetFile;
use prap_gaze::camera::{Camera, CameraSource};
use prap_gaze::io::bag::TargetTopics;
use prap_gaze::settings::{Parameter, Settings, parse_change, read_parameter_file};

use crate::source::{BagTopics, Setup};
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Options {
    /// A calibration file of ROS, OpenCV or Kalibr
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
        // As a whole, because --set may correct what the file alone gets wrong.
        Settings::default().with(in_file.iter().cloned().chain(typed)).map_err(|error| {
            match Settings::default().with(in_file) {
                Ok(_) => error.context(WrongCall),
                Err(_) => error.context(format!("cannot use {}", path.display())),
            }
        })
    }

    /// With the targets of this file. Without one, those of `targets_file` hold until a recording
    /// has others, as in the node.
    pub fn setup(&self, targets: Option<&Path>, topics: &BagTopics) -> Result<Setup> {
        let settings = self.settings()?;
        settings.warnings().for_each(|warning| eprintln!("{warning}"));
        let target_topics = match (&topics.targets_topic, targets) {
            (Some(name), _) => TargetTopics::Named(name.clone()),
            (None, Some(_)) => TargetTopics::None,
            (None, None) => TargetTopics::OfTheNode,
        };
        let targets = TargetFile::read(targets.unwrap_or(settings.targets_file.as_ref()))?;
        let (calibration, topics) = (Default::default(), topics.clone());
        Ok(Setup { settings, targets, calibration, topics, target_topics })
    }

    pub fn camera(&self, settings: &Settings) -> Result<CameraSource> {
        Ok(match &self.camera {
            Some(path) => CameraSource::Calibrated(Camera::from_file(path)?),
            None => CameraSource::FieldOfView(settings.camera_fov_deg),
        })
    }

    /// The files that these options and the parameters make a command read.
    pub fn files_read(&self, settings: &Settings) -> Vec<PathBuf> {
        let targets = Some(PathBuf::from(&settings.targets_file));
        [self.camera.clone(), self.config.clone(), settings.weights().ok(), targets]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn gives_camera(&self) -> bool {
        self.camera.is_some() || self.fov.is_some()
    }
}

pub const NO_CAMERA: &str = "no --camera or --fov";

pub fn assumed_camera(cause: &str, fov_deg: f64) -> String {
    format!("{cause}: assuming a field of view of {fov_deg}°")
}
