//! The inputs and options that `analyze` and `report` share, and what is checked before they run.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use prap_gaze::io::CalibrationStore;
use prap_gaze::settings::Settings;

use super::Batch;
use super::footage;
use super::renders::{Shown, refuse_glob, renders_in};
use crate::inputs::{Kind, expand};
use crate::options::Options;
use crate::overwriting::refuse_overwriting;
use crate::progress::Progress;
use crate::source::BagTopics;
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct BatchOptions {
    /// Pictures, folders of pictures, videos, cameras, rosbag2 recordings, or JSON Lines that analyze wrote
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    topics: BagTopics,
    /// A YAML file of the objects that can be picked
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    /// Correct every face with the calibration of this name
    #[arg(long, value_name = "NAME")]
    calibration: Option<String>,
    /// Write the annotated picture or video; for several inputs, a folder for them
    #[arg(long, value_name = "FILE")]
    render: Option<PathBuf>,
    /// The video or bag that JSON Lines were made from, if it is not where they say
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
}

impl BatchOptions {
    /// Checks that neither `outputs` nor a render would destroy a file that is read. With
    /// `wants_images`, the output gets the images of recorded lines too.
    pub fn prepare(
        self,
        outputs: &[PathBuf],
        wants_images: bool,
        mut progress: Progress,
    ) -> Result<Batch> {
        let mut setup = self.options.setup(self.targets.as_deref(), &self.topics)?;
        if let Some(name) = &self.calibration {
            setup.calibration = CalibrationStore::new(&setup.settings)?.load(name)?;
        }
        let listed = self
            .inputs
            .iter()
            .filter_map(|input| expand(input).map_err(|error| progress.failed(&error)).ok());
        let files: Vec<_> = listed.flatten().collect();
        if self.video.is_some() && !files.iter().map(|file| Kind::of(file)).eq([Kind::JsonLines]) {
            return Err(anyhow!("--video goes with one input, of JSON Lines").context(WrongCall));
        }
        let needs_images = wants_images || self.render.is_some();
        let mut shown = Vec::new();
        for (index, file) in files.iter().enumerate().filter(|_| needs_images) {
            let footage = footage::files_of(file, self.video.as_deref())?;
            shown.extend(footage.into_iter().map(|footage| (index, footage)));
        }
        let renders = self.renders(&files, &shown)?;
        let configuration = self.configuration(&setup.settings);
        let footage = shown.iter().map(|(_, file)| file).chain(&self.video);
        let read = files.iter().chain(footage).chain(&configuration);
        refuse_overwriting(outputs.iter().chain(renders.values()), read)?;
        Ok(Batch {
            options: self.options,
            video: self.video,
            setup,
            files,
            renders,
            needs_images,
            progress,
        })
    }

    fn renders(&self, files: &[PathBuf], shown: &[Shown]) -> Result<HashMap<Shown, PathBuf>> {
        match (&self.render, shown) {
            (None, _) | (_, []) => Ok(HashMap::new()),
            (Some(render), [only])
                if self.inputs.len() == 1 && files == self.inputs && !render.is_dir() =>
            {
                refuse_glob(render, &only.1)?;
                Ok([(only.clone(), render.clone())].into())
            }
            (Some(folder), _) => {
                let renders = renders_in(folder, shown)?;
                std::fs::create_dir_all(folder)
                    .with_context(|| format!("cannot create {}", folder.display()))?;
                Ok(renders)
            }
        }
    }

    /// The files that options and parameters name, and the folder of the calibrations.
    fn configuration(&self, settings: &Settings) -> Vec<PathBuf> {
        let calibrations = CalibrationStore::new(settings).ok().map(|store| store.folder);
        let others = [self.targets.clone(), calibrations].into_iter().flatten();
        others.chain(self.options.files_read(settings)).collect()
    }
}
