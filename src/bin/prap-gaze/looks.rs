//! Looks at known points, as `calibrate` and `collect` are told of them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Point3;
use prap_gaze::attention::{FaceMeasurement, Scene};
use prap_gaze::pipeline::ProcessedImage;
use prap_gaze::settings::Settings;

use crate::options::Options;
use crate::source::{AnalyzedFrame, BagTopics, Source};
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Looks {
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
    /// A YAML file of the targets
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    topics: BagTopics,
}

pub struct Wanted<'a> {
    file: &'a Path,
    span: RangeInclusive<f64>,
    target: &'a str,
    pub point: Point3<f64>,
}

impl Wanted<'_> {
    pub fn about(&self) -> String {
        format!("{} at {}", self.file.display(), self.target)
    }
}

impl Looks {
    pub fn open(&self) -> Result<(Vec<Wanted<'_>>, Source)> {
        let mut setup = self.options.setup(self.targets.as_deref(), &self.topics)?;
        // A look is at one point of the camera's frame.
        setup.leave_out_tf()?;
        let scene = Scene::without_tf(setup.targets.targets.clone(), &setup.settings);
        let wanted = self.wanted(&scene).context(WrongCall)?;
        // A guessed field of view must not put the face too near.
        setup.settings.min_distance = 0.0;
        let source = Source::for_inputs(wanted.iter().map(|look| look.file), &self.options, setup)?;
        Ok((wanted, source))
    }

    pub fn files_read(&self, wanted: &[Wanted], settings: &Settings) -> Vec<PathBuf> {
        let looks = wanted.iter().map(|look| look.file.to_owned());
        looks.chain(self.targets.clone()).chain(self.options.files_read(settings)).collect()
    }

    fn wanted<'a>(&'a self, scene: &Scene) -> Result<Vec<Wanted<'a>>> {
        let look = |file: &'a String, span, target: &'a String| {
            let point = scene.point_named(target).or_else(|unknown| {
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

    /// Calls `take` with the time, the face and the pixels of each of a look's frames that shows it.
    pub fn each_frame(
        &self,
        wanted: &Wanted,
        source: &mut Source,
        mut take: impl FnMut(f64, &FaceMeasurement, Option<&ProcessedImage>) -> Result<()>,
    ) -> Result<()> {
        let (mut seen, mut span_has_frames, mut input_span) = (false, false, None::<[f64; 2]>);
        let is_camera = !wanted.file.is_file() && !wanted.file.is_dir();
        for frame in source.open(wanted.file)? {
            let AnalyzedFrame { mut decision, image, .. } = frame?;
            input_span.get_or_insert([decision.time; 2])[1] = decision.time;
            // Without a frame in the span, read on to tell where the input ends.
            if decision.time > *wanted.span.end() && (span_has_frames || is_camera) {
                break;
            }
            if !wanted.span.contains(&decision.time) {
                continue;
            }
            span_has_frames = true;
            decision
                .faces
                .retain(|face| self.face.as_ref().is_none_or(|id| face.measured.id == *id));
            match decision.faces.as_slice() {
                [] => continue,
                [face] => take(decision.time, &face.measured, image.as_ref())?,
                several => bail!("{} faces are in view: choose one with --face", several.len()),
            }
            seen = true;
        }
        let [first, last] = input_span.context("it has no frames")?;
        ensure!(
            span_has_frames,
            "it has no frame from {} to {} s: its times run from {first:.3} to {last:.3} s",
            wanted.span.start(),
            wanted.span.end()
        );
        ensure!(seen, "the face is not in view");
        Ok(())
    }
}
