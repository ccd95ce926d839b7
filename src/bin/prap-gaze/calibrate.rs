//! `prap-gaze calibrate`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Point3;
use prap_gaze::attention::Surroundings;
use prap_gaze::gaze::{Calibration, CalibrationStore, KnownLook};

use crate::options::{Options, WrongCall};
use crate::source::{BagTopics, Source};

#[derive(clap::Args)]
pub struct Calibrate {
    /// The name to save the calibration under, in calibration_dir
    name: String,
    /// A picture, video or recording of one look. TARGET is a target's name, lens, or X,Y,Z
    #[arg(long, num_args = 2, value_names = ["FILE", "TARGET"], allow_hyphen_values = true)]
    #[arg(required_unless_present = "during")]
    look: Vec<String>,
    /// The same for a span of seconds in a video or recording
    #[arg(long, num_args = 4, value_names = ["FILE", "START", "END", "TARGET"], allow_hyphen_values = true)]
    during: Vec<String>,
    /// The face's id as analyze gives it, where several are in view
    #[arg(long, value_name = "ID")]
    face: Option<String>,
    /// Replace a calibration of the same name
    #[arg(long)]
    overwrite: bool,
    /// A YAML file of the targets
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    topics: BagTopics,
}

struct Wanted<'a> {
    file: &'a Path,
    span: RangeInclusive<f64>,
    target: &'a str,
    point: Point3<f64>,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        let settings = self.options.settings()?;
        let around = Options::surroundings(self.targets.as_deref(), &settings)?;
        let wanted = self.wanted(&around).context(WrongCall)?;
        let store = CalibrationStore::new(&settings)?;
        let mut source = Source::for_inputs(
            wanted.iter().map(|look| look.file),
            &self.options,
            &self.topics,
            &settings,
        )?;

        let mut looks = Vec::new();
        for wanted in &wanted {
            let about = format!("{} at {}", wanted.file.display(), wanted.target);
            match self.measure(wanted, &mut source, store.weights) {
                Ok(look) => looks.push((about, look)),
                Err(error) => eprintln!("refused: {about}: {error:#}"),
            }
        }
        // The likeliest first, so that a wrong look cannot turn the good ones away.
        looks.sort_by(|a, b| a.1.miss_deg().total_cmp(&b.1.miss_deg()));
        let mut calibration = Calibration::default();
        for (about, look) in looks {
            match calibration.with(look) {
                Ok(better) => {
                    eprintln!("taken: {about}, {:.1}° off", look.miss_deg());
                    calibration = better;
                }
                Err(error) => eprintln!("refused: {about}: {error:#}"),
            }
        }
        let path = store.save(&self.name, &calibration, self.overwrite)?;
        let taken = calibration.looks().len();
        eprintln!("wrote {} with {taken} of {} looks", path.display(), wanted.len());
        ensure!(taken == wanted.len(), "{} of the looks failed", wanted.len() - taken);
        Ok(())
    }

    fn wanted<'a>(&'a self, around: &Surroundings) -> Result<Vec<Wanted<'a>>> {
        let look = |file: &'a String, span, target: &'a String| {
            let point = around.point_named(target).or_else(|unknown| {
                let numbers: Result<Vec<f64>, _> =
                    target.split(',').map(|part| part.trim().parse()).collect();
                numbers
                    .ok()
                    .and_then(|numbers| <[f64; 3]>::try_from(numbers).ok())
                    .map(Point3::from)
                    .ok_or(unknown)
            })?;
            Ok(Wanted { file: file.as_ref(), span, target, point })
        };
        let seconds =
            |text: &String| text.parse::<f64>().with_context(|| format!("{text:?} is not seconds"));
        let whole =
            self.look.chunks(2).map(|words| look(&words[0], f64::MIN..=f64::MAX, &words[1]));
        let parts = self
            .during
            .chunks(4)
            .map(|words| look(&words[0], seconds(&words[1])?..=seconds(&words[2])?, &words[3]));
        whole.chain(parts).collect()
    }

    fn measure(&self, wanted: &Wanted, source: &mut Source, weights: u32) -> Result<KnownLook> {
        let mut frames = Vec::new();
        for frame in source.open(wanted.file)?.items {
            let mut report = frame?.line.report;
            if report.time > *wanted.span.end() {
                break;
            }
            report.faces.retain(|face| self.face.as_ref().is_none_or(|id| face.id == *id));
            match report.faces.as_slice() {
                _ if !wanted.span.contains(&report.time) => {}
                [] => {}
                [face] => frames.push((face.clone(), wanted.point)),
                several => bail!("{} faces are in view: choose one with --face", several.len()),
            }
        }
        ensure!(!frames.is_empty(), "the face is not in view");
        KnownLook::from_frames(&frames, weights)
    }
}
