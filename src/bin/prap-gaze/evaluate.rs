//! `prap-gaze evaluate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use prap_gaze::camera::{Camera, CameraSource};
use prap_gaze::pipeline::Perception;
use prap_gaze::research::dataset::{Dataset, Entry, Purpose, Selection};
use prap_gaze::research::evaluation::{Metrics, Outcome, plot_paths, write_plots};
use prap_gaze::settings::Settings;

use crate::inputs::{Kind, create};
use crate::options::{NO_CAMERA, Options, assumed_camera};
use crate::overwriting::refuse_overwriting;
use crate::progress::Progress;
use crate::workers;
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Evaluate {
    /// A folder with labels.csv, or ETH-XGaze, MPIIFaceGaze, Gaze360 or Columbia Gaze
    dataset: PathBuf,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    options: Options,
}

/// Which part of a data set is wanted.
#[derive(Clone, clap::Args)]
pub struct SelectionOptions {
    /// Only this split. By default, evaluate takes a publisher's test split and train all but that
    #[arg(long, value_name = "NAME")]
    pub split: Option<String>,
    /// Only these people, between commas. Give a name that has a comma in an option of its own
    #[arg(long, value_name = "NAMES")]
    people: Vec<String>,
}

impl From<SelectionOptions> for Selection {
    fn from(SelectionOptions { split, people }: SelectionOptions) -> Self {
        Self { split, people }
    }
}

/// What is written beside the figures.
#[derive(Default, clap::Args)]
pub struct Report {
    /// Print one JSON object instead of a table
    #[arg(long)]
    pub json: bool,
    /// Also write each face's label and result, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also write plots of the error over the angles of gaze and head into this folder
    #[arg(long, value_name = "FOLDER")]
    pub plots: Option<PathBuf>,
    /// Also write each face's pitch and yaw, as ETH-XGaze's test server takes them
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let settings = self.options.settings()?;
        let dataset = open(&self.dataset, &self.selection.into(), Purpose::Testing, &self.options)?;
        self.report.check_paths(&[dataset.files(), self.options.files_read(&settings)].concat())?;
        let mut progress = Progress::start();
        self.report.write(&measure(&dataset, dataset.entries.iter(), &settings, &mut progress)?)?;
        progress.finish()
    }
}

/// With the camera that the options give, or else that of the folder's `camera.yaml`.
pub fn open(
    folder: &Path,
    selection: &Selection,
    purpose: Purpose,
    options: &Options,
) -> Result<Dataset> {
    let (own, given) = (folder.join("camera.yaml"), options.gives_camera());
    let camera = match !given && own.exists() {
        true => CameraSource::Calibrated(Camera::from_file(&own)?),
        false => options.camera(&options.settings()?)?,
    };
    let dataset = Dataset::open(folder, selection, purpose, camera.clone())?;
    if let CameraSource::FieldOfView(degrees) = camera
        && !given
        && dataset.has_pictures_without_camera()
    {
        eprintln!("{}", assumed_camera(NO_CAMERA, degrees));
    }
    Ok(dataset)
}

/// A picture that cannot be read is named, and counts as one without a face.
pub fn measure<'a>(
    dataset: &Dataset,
    entries: impl Iterator<Item = &'a Entry>,
    settings: &Settings,
    progress: &mut Progress,
) -> Result<Vec<Outcome>> {
    let entries: Vec<_> = entries.collect();
    progress.expect(|| Some(entries.len() as u64));
    let models =
        (0..workers::count_for_pictures(entries.len())).map(|_| Perception::load(settings));
    let models = models.collect::<Result<Vec<_>>>()?;
    eprintln!("{}", models[0].summary());
    let work = |perception: &mut Perception, entry: &&Entry, deliver: workers::Deliver<_>| {
        deliver(Outcome::measure(entry, dataset, perception, settings));
    };
    let outcome = |(measured, entry): (Result<Outcome>, &&Entry)| {
        let outcome = measured.map_err(|error| progress.failed(&error));
        progress.frame_done();
        outcome.unwrap_or_else(|()| Outcome::missed(entry))
    };
    Ok(std::thread::scope(|scope| {
        workers::spread(scope, &entries, models, 1, work)
            .flatten()
            .zip(&entries)
            .map(outcome)
            .collect()
    }))
}

impl Report {
    /// Refuses outputs that would destroy an input, or each other.
    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        let plots = self.plots.iter().flat_map(|folder| plot_paths(folder));
        let outputs: Vec<_> =
            self.output.iter().chain(&self.predictions).cloned().chain(plots).collect();
        refuse_overwriting(outputs.iter(), inputs.iter())?;
        for (index, path) in outputs.iter().enumerate() {
            // It may belong to a split or a person that is not read now.
            let holds_faces = Kind::of(path) == Kind::Picture
                || path
                    .extension()
                    .is_some_and(|extension| extension == "h5" || extension == "mat");
            let cause = match path {
                _ if holds_faces && path.exists() => "holds pictures, and would be overwritten",
                _ if outputs[..index].contains(path) => "is given for two outputs",
                _ => continue,
            };
            return Err(anyhow!("{} {cause}", path.display()).context(WrongCall));
        }
        Ok(())
    }

    pub fn write(&self, outcomes: &[Outcome]) -> Result<Metrics> {
        let metrics = Metrics::of(outcomes);
        let text =
            if self.json { serde_json::to_string(&metrics)? + "\n" } else { metrics.to_string() };
        // The files are written even if nobody reads the table, as after `| head`.
        let printed = std::io::stdout().write_all(text.as_bytes());
        if let Some(path) = &self.output {
            write_lines(path, outcomes, |outcome| Ok(serde_json::to_string(outcome)?))?;
        }
        if let Some(path) = &self.predictions {
            // The server goes by the line's number, so a face without a ray gets one too.
            write_lines(path, outcomes, |outcome| {
                let angles = outcome.in_camera.unwrap_or_default();
                Ok(format!("{:.6},{:.6}", angles.pitch, angles.yaw))
            })?;
        }
        self.plots.iter().try_for_each(|folder| write_plots(outcomes, folder))?;
        printed?;
        Ok(metrics)
    }
}

fn write_lines(
    path: &Path,
    outcomes: &[Outcome],
    line: impl Fn(&Outcome) -> Result<String>,
) -> Result<()> {
    let mut file = create(path)?;
    (outcomes.iter().try_for_each(|outcome| anyhow::Ok(writeln!(file, "{}", line(outcome)?)?)))
        .with_context(|| format!("cannot write {}", path.display()))
}
