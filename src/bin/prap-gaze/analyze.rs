//! `prap-gaze analyze`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use prap_gaze::io::CalibrationStore;
use prap_gaze::io::draw::annotated;
use prap_gaze::io::video::VideoWriter;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::inputs::{Kind, create, expand, refuse_overwriting};
use crate::line_writer::{LineWriter, OutputFailed};
use crate::options::{Options, WrongCall};
use crate::progress::Progress;
use crate::source::{AnalyzedFrame, BagTopics, Source};
use crate::workers;

#[derive(clap::Args)]
pub struct Analyze {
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
    /// Write the JSON lines here instead of to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the annotated picture or video; for several inputs, a folder for them
    #[arg(long, value_name = "FILE")]
    render: Option<PathBuf>,
}

impl Analyze {
    pub fn run(self) -> Result<()> {
        let mut setup = self.options.setup(self.targets.as_deref(), &self.topics)?;
        if let Some(name) = &self.calibration {
            setup.calibration = CalibrationStore::new(&setup.settings)?.load(name)?;
        }
        let mut progress = Progress::start();
        let listed = self
            .inputs
            .iter()
            .filter_map(|input| expand(input).map_err(|error| progress.failed(&error)).ok());
        let files: Vec<_> = listed.flatten().collect();
        let renders = self.render_paths(&files)?;
        let read = files
            .iter()
            .chain(&self.targets)
            .chain(&self.options.camera)
            .chain(&self.options.config);
        refuse_overwriting(self.output.iter().chain(renders.iter().flatten()), read)?;

        let mut source = Source::for_inputs(&files, &self.options, setup)?;
        let stand_alone = files.iter().all(|file| Kind::of(file) == Kind::Picture);
        let count = if stand_alone { workers::count_for(files.len()) } else { 1 };
        let mut sources = (1..count).map(|_| source.helper()).collect::<Result<Vec<_>>>()?;
        let out: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(create(path)?),
            None => Box::new(std::io::stdout()),
        };
        let mut run = Run { lines: LineWriter::new(out), progress, interrupted: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            // A second signal kills, for a camera that blocks.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&run.interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&run.interrupted))?;
        }
        if stand_alone {
            sources.insert(0, source);
            let analyze = |source: &mut Source, file: &PathBuf| source.open(file)?.collect();
            std::thread::scope(|scope| {
                run.pictures(workers::spread(scope, &files, sources, analyze), &renders)
            })?;
        } else {
            run.files(&mut source, &files, &renders)?;
        }
        run.progress.finish()
    }

    /// Where each file's annotated copy goes.
    fn render_paths(&self, files: &[PathBuf]) -> Result<Vec<Option<PathBuf>>> {
        let Some(render) = &self.render else { return Ok(vec![None; files.len()]) };
        if files.iter().any(|file| Kind::of(file) == Kind::JsonLines) {
            return Err(
                anyhow!("--render needs pictures, and JSON Lines hold none").context(WrongCall)
            );
        }
        if self.inputs.len() == 1 && files == self.inputs && !render.is_dir() {
            return Ok(vec![Some(render.clone())]);
        }
        let mut taken = std::collections::HashSet::new();
        let in_folder = |file: &PathBuf| {
            let path = render.join(file.file_name().unwrap_or_default());
            let path =
                if Kind::of(file) != Kind::Picture { path.with_extension("mp4") } else { path };
            match taken.insert(path.clone()) {
                true => Ok(Some(path)),
                false => Err(anyhow!("two inputs would both be rendered to {}", path.display())
                    .context(WrongCall)),
            }
        };
        let paths = files.iter().map(in_folder).collect::<Result<_>>()?;
        std::fs::create_dir_all(render)
            .with_context(|| format!("cannot create {}", render.display()))?;
        Ok(paths)
    }
}

struct Run {
    lines: LineWriter,
    progress: Progress,
    interrupted: Arc<AtomicBool>,
}

impl Run {
    fn pictures(
        &mut self,
        analyzed: impl Iterator<Item = Result<Vec<AnalyzedFrame>>>,
        renders: &[Option<PathBuf>],
    ) -> Result<()> {
        for (frames, render) in analyzed.zip(renders) {
            let written = frames
                .and_then(|frames| self.write(frames.into_iter().map(Ok), None, render.as_deref()));
            self.lines.flush(Vec::new())?;
            if !self.goes_on_after(written)? {
                break;
            }
        }
        Ok(())
    }

    fn files(
        &mut self,
        source: &mut Source,
        files: &[PathBuf],
        renders: &[Option<PathBuf>],
    ) -> Result<()> {
        for (file, render) in files.iter().zip(renders) {
            let written = source.open(file).and_then(|mut frames| {
                let rate = frames.rate;
                let written = self.write(&mut frames, rate, render.as_deref());
                self.lines.flush(frames.end()).and(written)
            });
            if !self.goes_on_after(written)? {
                break;
            }
        }
        Ok(())
    }

    /// One input's failure is reported and does not stop the others, unless the output has failed.
    fn goes_on_after(&mut self, written: Result<()>) -> Result<bool> {
        match written {
            Err(error) if error.is::<OutputFailed>() => return Err(error),
            Err(error) => self.progress.failed(&error),
            Ok(()) => {}
        }
        Ok(!self.interrupted.load(Ordering::Relaxed))
    }

    fn write(
        &mut self,
        frames: impl Iterator<Item = Result<AnalyzedFrame>>,
        rate: Option<f64>,
        render: Option<&Path>,
    ) -> Result<()> {
        let mut video =
            render.zip(rate).map(|(path, rate)| VideoWriter::new(path, rate)).transpose()?;
        for frame in frames {
            let written = match frame {
                Ok(AnalyzedFrame { origin, decision, targets, image, earlier_ends }) => {
                    self.lines.flush(earlier_ends)?;
                    if let Some((path, image)) = render.zip(image) {
                        let drawn =
                            annotated(&image.frame, &image.camera, &decision.faces, &targets)?;
                        video.as_mut().map_or_else(
                            || drawn.write(path),
                            |video| video.write_at(decision.time, &drawn),
                        )?;
                    }
                    self.progress.frame_done();
                    self.lines.push(origin, decision)
                }
                Err(error) => Err(error),
            };
            if !self.goes_on_after(written)? {
                break;
            }
        }
        video.map_or(Ok(()), VideoWriter::finish)
    }
}
