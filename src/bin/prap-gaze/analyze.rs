//! `prap-gaze analyze`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use prap_gaze::attention::{Attention, Targets, judge_picture};
use prap_gaze::camera::{CameraSource, Frame};
use prap_gaze::draw::annotated;
use prap_gaze::perception::Perception;
use prap_gaze::report::FrameReport;
use prap_gaze::settings::Settings;
use prap_gaze::video::{VideoReader, VideoWriter};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::inputs::{Kind, create, expand, refuse_overwriting};
use crate::options::{Options, WrongCall};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Analyze {
    /// Pictures, folders of pictures, videos, cameras, or JSON Lines that analyze wrote
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// A YAML file of the objects that can be picked
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    /// Write the JSON lines here instead of to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the annotated picture or video; for several inputs, a folder for them
    #[arg(long, value_name = "FILE")]
    render: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    source: Option<String>,
    frame: Option<u64>,
    /// Marks a picture that stands alone, so that it is read back as one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    still: bool,
    #[serde(flatten)]
    report: FrameReport,
}

impl Analyze {
    pub fn run(self) -> Result<()> {
        let settings = self.options.settings()?;
        let targets = self
            .targets
            .as_deref()
            .map_or_else(|| Targets::from_parameter(&settings.targets_file), Targets::from_file)?;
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

        let mut vision = None;
        if files.iter().any(|file| Kind::of(file) != Kind::Recording) {
            let (camera, perception) =
                (self.options.camera(&settings)?, Perception::load(&settings)?);
            eprintln!("{}", perception.summary());
            vision = Some(Vision { camera, perception });
        }
        let out: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(create(path)?),
            None => Box::new(std::io::stdout()),
        };
        let mut run = Run {
            settings,
            targets,
            attention: Attention::default(),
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
        for (file, render) in files.iter().zip(&renders) {
            let result = match (Kind::of(file), &mut vision) {
                (Kind::Picture, Some(vision)) => run.picture(vision, file, render.as_deref()),
                (Kind::Video, Some(vision)) => run.video(vision, file, render.as_deref()),
                _ => run.recording(file),
            };
            run.end_sequence()?;
            match result {
                Err(error) if error.is::<OutputFailed>() => return Err(error),
                Err(error) => run.progress.failed(&error),
                Ok(()) => {}
            }
            if run.is_interrupted() {
                break;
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
        if self.inputs.len() == 1 && !self.inputs[0].is_dir() && !render.is_dir() {
            return Ok(vec![Some(render.clone())]);
        }
        let mut taken = std::collections::HashSet::new();
        let in_folder = |file: &PathBuf| {
            let path = render.join(file.file_name().unwrap_or_default());
            let path =
                if Kind::of(file) == Kind::Video { path.with_extension("mp4") } else { path };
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

struct Vision {
    camera: CameraSource,
    perception: Perception,
}

struct Run {
    settings: Settings,
    targets: Targets,
    attention: Attention,
    /// The newest line. It waits, so that the last one of a video can end the open looks.
    held: Option<Line>,
    out: Box<dyn Write>,
    progress: Progress,
    interrupted: Arc<AtomicBool>,
}

impl Run {
    fn picture(&mut self, vision: &mut Vision, path: &Path, render: Option<&Path>) -> Result<()> {
        let frame = Frame::read(path)?;
        let camera =
            vision.camera.for_size(frame.size()).with_context(|| path.display().to_string())?;
        let faces = vision.perception.picture(&frame, &camera, self.settings.max_distance)?;
        let report = judge_picture(faces, &self.targets, &self.settings);
        if let Some(render) = render {
            annotated(&frame, &camera, &report.faces, &self.targets)?.write(render)?;
        }
        self.emit(Some(Line {
            source: Some(path.display().to_string()),
            frame: Some(0),
            still: true,
            report,
        }))
    }

    fn video(&mut self, vision: &mut Vision, path: &Path, render: Option<&Path>) -> Result<()> {
        let mut reader = VideoReader::open(path)?;
        let mut writer =
            render.map(|render| VideoWriter::new(render, reader.rate())).transpose()?;
        let source = path.display().to_string();
        vision.perception.restart();
        for index in 0.. {
            let next = reader.read().with_context(|| format!("cannot read {source}"))?;
            let Some((time, frame)) = next.filter(|_| !self.is_interrupted()) else { break };
            let camera = vision.camera.for_size(frame.size()).with_context(|| source.clone())?;
            let faces =
                vision.perception.next_frame(&frame, &camera, time, self.settings.max_distance)?;
            let report = self.attention.update(time, faces, &self.targets, &self.settings);
            if let Some(writer) = &mut writer {
                writer.write(&annotated(&frame, &camera, &report.faces, &self.targets)?)?;
            }
            self.emit(Some(Line {
                source: Some(source.clone()),
                frame: Some(index),
                still: false,
                report,
            }))?;
        }
        Ok(())
    }

    fn recording(&mut self, path: &Path) -> Result<()> {
        let file =
            std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        for (index, text) in BufReader::new(file).lines().enumerate() {
            let place = || format!("cannot read line {} of {}", index + 1, path.display());
            let text = text.with_context(place)?;
            let text = text.trim_start_matches('\u{feff}').trim();
            if self.is_interrupted() {
                break;
            } else if text.is_empty() {
                continue;
            }
            let mut line: Line = match serde_json::from_str(text).with_context(place) {
                Ok(line) => line,
                Err(error) => {
                    self.progress.failed(&error);
                    continue;
                }
            };
            line.source.get_or_insert_with(|| path.display().to_string());
            line.frame.get_or_insert(index as u64);
            if self
                .held
                .as_ref()
                .is_some_and(|held| held.source != line.source || line.frame == Some(0))
            {
                self.end_sequence()?;
            }
            let FrameReport { time, faces, .. } = line.report;
            line.report = match line.still {
                true => judge_picture(faces, &self.targets, &self.settings),
                false => self.attention.update(time, faces, &self.targets, &self.settings),
            };
            self.emit(Some(line))?;
        }
        Ok(())
    }

    fn end_sequence(&mut self) -> Result<()> {
        let mut ends = self.attention.end_all();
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
