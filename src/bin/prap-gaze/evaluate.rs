//! `prap-gaze evaluate`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use prap_gaze::evaluation::{Metrics, read_labels};
use prap_gaze::perception::Perception;

use crate::inputs::{create, refuse_overwriting};
use crate::options::{NO_CAMERA, Options, warn_of_assumption};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Evaluate {
    /// A folder with labels.csv, the pictures that it names and, if known, camera.yaml
    dataset: PathBuf,
    /// Only the rows with this value in the split column
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// Print one JSON object instead of a table
    #[arg(long)]
    json: bool,
    /// Also write each face's label and result, as JSON Lines
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Evaluate {
    pub fn run(mut self) -> Result<()> {
        let calibration = self.dataset.join("camera.yaml");
        refuse_overwriting(
            self.output.iter(),
            [&calibration, &self.dataset.join("labels.csv")].into_iter(),
        )?;
        if self.options.fov.is_none() && calibration.exists() {
            self.options.camera.get_or_insert(calibration);
        }
        let settings = self.options.settings()?;
        let labels = read_labels(&self.dataset, self.split.as_deref())?;
        let camera = self.options.camera(&settings)?;
        if !self.options.gives_camera() {
            warn_of_assumption(NO_CAMERA, &camera);
        }
        let mut perception = Perception::load(&settings)?;
        eprintln!("{}", perception.summary());
        let mut details = self.output.as_deref().map(create).transpose()?;

        let (mut outcomes, mut progress) = (Vec::new(), Progress::start());
        for label in labels {
            let outcome = label
                .measure(&self.dataset, &mut perception, &camera, &settings)
                .unwrap_or_else(|error| {
                    progress.failed(&error);
                    label.missed()
                });
            if let Some(details) = &mut details {
                writeln!(details, "{}", serde_json::to_string(&outcome)?)?;
            }
            outcomes.push(outcome);
            progress.frame_done();
        }
        let metrics = Metrics::of(&outcomes);
        let text =
            if self.json { serde_json::to_string(&metrics)? + "\n" } else { metrics.to_string() };
        std::io::stdout().write_all(text.as_bytes())?;
        progress.finish()
    }
}
