//! `prap-gaze train`, with the paper's protocols, and `prap-gaze pack`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use prap_gaze::research::dataset::{Dataset, Purpose, Selection};
use prap_gaze::research::evaluation::Outcome;
use prap_gaze::research::train::{is_material, pack_photos, portraits};
use prap_gaze::settings::Settings;

use crate::evaluate::{Report, SelectionOptions, measure, open};
use crate::options::Options;
use crate::progress::Progress;
use crate::training_arguments::TrainingArguments;
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    training: TrainingArguments,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Train once without each person, and test on that person
    #[arg(long)]
    leave_one_out: bool,
    /// Then test on this data set
    #[arg(long, value_name = "DATASET", conflicts_with = "leave_one_out")]
    test: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let (job, options) = (self.training.job(), &self.options);
        if job.has_material() && self.leave_one_out {
            return Err(anyhow!("--leave-one-out needs a data set").context(WrongCall));
        }
        self.training.protect_inputs()?;
        let training = (!job.has_material())
            .then(|| open(&job.data, &self.selection.clone().into(), Purpose::Training, options))
            .transpose()?;
        if let Some(dataset) = training.as_ref().filter(|_| self.leave_one_out) {
            return self.leave_each_out(dataset);
        }
        // Before the training, so that a wrong path does not show only after days.
        let testing = self
            .test
            .as_deref()
            .map(|folder| self.test_set(folder, training.as_ref()))
            .transpose()?;
        let weights =
            training.map_or_else(|| job.on_renders(), |dataset| job.on_dataset(&dataset, None))?;
        eprintln!("wrote {}", weights.display());
        let Some((name, dataset)) = testing else { return Ok(()) };
        let mut progress = Progress::start();
        let outcomes =
            measure(&dataset, dataset.entries.iter(), &self.settings(&weights)?, &mut progress)?;
        self.report(&format!("test-{name}"), &outcomes, dataset.patches.is_some())?;
        progress.finish()
    }

    /// With its folder's name.
    fn test_set(&self, folder: &Path, training: Option<&Dataset>) -> Result<(String, Dataset)> {
        let whole =
            folder.canonicalize().with_context(|| format!("cannot use {}", folder.display()))?;
        let same = whole == self.training.job().data.canonicalize()?;
        let selection = Selection { split: same.then(|| "test".into()), people: Vec::new() };
        let dataset = open(folder, &selection, Purpose::Testing, &self.options)?;
        if same && training.is_some() && self.selection.split.as_deref() == Some("test") {
            return Err(
                anyhow!("--test would measure the pictures that are trained on").context(WrongCall)
            );
        }
        Ok((whole.file_name().unwrap_or_default().to_string_lossy().into(), dataset))
    }

    fn leave_each_out(&self, dataset: &Dataset) -> Result<()> {
        let (people, mut outcomes, mut progress) =
            (dataset.people(), Vec::new(), Progress::start());
        ensure!(
            people.len() > 1,
            "--leave-one-out needs two people or more: give labels.csv a column person"
        );
        for person in people {
            eprintln!("leaving out {person}");
            let settings =
                self.settings(&self.training.job().on_dataset(dataset, Some(&person))?)?;
            let theirs = dataset.entries.iter().filter(|entry| entry.person == person);
            outcomes.extend(measure(dataset, theirs, &settings, &mut progress)?);
        }
        self.report("leave-one-out", &outcomes, false)?;
        progress.finish()
    }

    fn settings(&self, weights: &Path) -> Result<Settings> {
        let (model, device) =
            (weights.to_string_lossy().into(), self.training.job().device.to_string());
        Ok(Settings { model, device, ..self.options.settings()? })
    }

    /// Prints the table, and writes all else into a folder of the output's.
    fn report(&self, name: &str, outcomes: &[Outcome], with_predictions: bool) -> Result<()> {
        let folder = self.training.job().output.join(name);
        std::fs::create_dir_all(&folder)?;
        let report = Report {
            json: false,
            output: Some(folder.join("faces.jsonl")),
            plots: outcomes
                .iter()
                .any(|outcome| outcome.error_deg().is_some())
                .then(|| folder.clone()),
            predictions: with_predictions.then(|| folder.join("test_results.txt")),
        };
        std::fs::write(
            folder.join("figures.json"),
            serde_json::to_string(&report.write(outcomes)?)?,
        )?;
        eprintln!("wrote {}", folder.display());
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Pack {
    /// The material, which has ict-facekit/, or a folder for train's --photos
    folder: PathBuf,
    /// The folder to make
    #[arg(long)]
    output: PathBuf,
    /// That of the training which is to follow
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let count = match is_material(&self.folder) {
            true => portraits::pack(&self.folder, &self.output, self.seed)?,
            false => pack_photos(&self.folder, &self.output)?,
        };
        eprintln!("wrote {} with {count} pictures", self.output.display());
        Ok(())
    }
}
