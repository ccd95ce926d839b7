//! `prap-gaze analyze`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use prap_gaze::attention::{Attention, Surroundings};
use prap_gaze::draw::annotated;
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::report::FrameReport;
use prap_gaze::settings::Settings;
use prap_gaze::video::VideoWriter;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::inputs::{Kind, create, expand, refuse_overwriting};
use crate::options::{Options, WrongCall};
use crate::progress::Progress;
use crate::source::{BagTopics, Frames, Line, Perceived, Source};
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
        let settings = self.options.settings()?;
        let around = Options::surroundings(self.targets.as_deref(), &settings)?;
        let load = |name: &String| CalibrationStore::new(&settings)?.load(name);
        let calibration = self.calibration.as_ref().map(load).transpose()?.unwrap_or_default();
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

        let mut source = Source::for_inputs(&files, &self.options, &self.topics, &settings)?;
        let stand_alone = files.iter().all(|file| Kind::of(file) == Kind::Picture);
        let count = if stand_alone { workers::count_for(files.len()) } else { 1 };
        let mut sources =
            (1..count).map(|_| source.helper(&settings)).collect::<Result<Vec<_>>>()?;
        let out: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(create(path)?),
            None => Box::new(std::io::stdout()),
        };
        let mut run = Run {
            settings,
            around,
            attention: Attention::calibrated(calibration),
            held: None,
            out,
            progress,
            interrupted: Arc::default(),
        };
        for signal in [SIGINT, SIGTERM] {
            // A second signal kills, for a camera that blocks.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&run.interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&run.interrupted))?;
        }
        if stand_alone {
            sources.insert(0, source);
            let picture = |source: &mut Source, file: &PathBuf| source.open(file)?.items.collect();
            std::thread::scope(|scope| {
                run.pictures(workers::spread(scope, &files, sources, picture), &renders)
            })?;
        } else {
            for (file, render) in files.iter().zip(&renders) {
                if !run.file(source.open(file), render.as_deref())? {
                    break;
                }
            }
        }
        run.progress.finish()
    }

    /// Where each file's annotated copy goes.
    fn render_paths(&self, files: &[PathBuf]) -> Result<Vec<Option<PathBuf>>> {
        let Some(render) = &self.render else { return Ok(vec![None; files.len()]) };
        if files.iter().any(|file| Kind::of(file) == Kind::Recording) {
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

/// Marks the failures after which no other input is worth trying.
#[derive(Debug)]
struct OutputFailed;

impl std::fmt::Display for OutputFailed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("cannot write the output")
    }
}

struct Run {
    settings: Settings,
    around: Surroundings,

    attention: Attention,
    /// The newest line. It waits, so that the last one of a video can end the open looks.
    held: Option<Line>,
    out: Box<dyn Write>,
    progress: Progress,
    interrupted: Arc<AtomicBool>,
}

impl Run {
    fn pictures(
        &mut self,
        seen: impl Iterator<Item = Result<Vec<Perceived>>>,
        renders: &[Option<PathBuf>],
    ) -> Result<()> {
        for (items, render) in seen.zip(renders) {
            let frames = items
                .map(|items| Frames { items: Box::new(items.into_iter().map(Ok)), rate: None });
            if !self.file(frames, render.as_deref())? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether to go on with the next.
    fn file(&mut self, frames: Result<Frames>, render: Option<&Path>) -> Result<bool> {
        let result = frames.and_then(|frames| self.input(frames, render));
        self.end_sequence()?;
        match result {
            Err(error) if error.is::<OutputFailed>() => return Err(error),
            Err(error) => self.progress.failed(&error),
            Ok(()) => {}
        }
        Ok(!self.is_interrupted())
    }

    fn input(&mut self, Frames { items, rate }: Frames, render: Option<&Path>) -> Result<()> {
        let mut video =
            render.zip(rate).map(|(path, rate)| VideoWriter::new(path, rate)).transpose()?;
        for item in items {
            match item {
                _ if self.is_interrupted() => break,
                Err(error) => self.progress.failed(&error),
                Ok(Perceived { line, pixels }) => {
                    let line = self.attend(line)?;
                    if let Some((path, (frame, camera))) = render.zip(pixels) {
                        let drawn =
                            annotated(&frame, &camera, &line.report.faces, &self.around.targets)?;
                        video
                            .as_mut()
                            .map_or_else(|| drawn.write(path), |video| video.write(&drawn))?;
                    }
                    self.emit(Some(line))?;
                }
            }
        }
        Ok(())
    }

    fn attend(&mut self, mut line: Line) -> Result<Line> {
        // A recording may hold several videos.
        if self
            .held
            .as_ref()
            .is_some_and(|held| held.source != line.source || line.frame == Some(0))
        {
            self.end_sequence()?;
        }
        let FrameReport { time, faces, .. } = line.report;
        line.report = match line.still {
            true => self.attention.picture(faces, &self.around, &self.settings),
            false => self.attention.update(time, faces, &self.around, &self.settings),
        };
        Ok(line)
    }

    fn end_sequence(&mut self) -> Result<()> {
        let mut ends = self.attention.start_over();
        if let Some(last) = &mut self.held {
            last.report.events.append(&mut ends);
        }
        self.emit(None)
    }

    /// Writes the line that was held, and holds the next.
    fn emit(&mut self, next: Option<Line>) -> Result<()> {
        if let Some(line) = std::mem::replace(&mut self.held, next) {
            writeln!(self.out, "{}", serde_json::to_string(&line)?).context(OutputFailed)?;
            self.progress.frame_done();
        }
        Ok(())
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
