//! `prap-gaze report`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use prap_gaze::attention::Event;
use prap_gaze::io::json_lines::FrameOrigin;
use prap_gaze::io::report;
use prap_gaze::io::study::Study;

use crate::batch::{BatchOptions, Output, OutputFrame};
use crate::line_writer::LineWriter;
use crate::progress::Progress;
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    batch: BatchOptions,
    /// The folder for frames.csv, looks.csv, people.csv, the ELAN files and report.html
    #[arg(long, value_name = "FOLDER")]
    output: PathBuf,
    /// Show a small picture of each person in report.html
    #[arg(long)]
    faces: bool,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let Self { batch, output: folder, faces } = self;
        if folder.exists() && !folder.is_dir() {
            return Err(anyhow!("--output names a folder, but {} is a file", folder.display())
                .context(WrongCall));
        }
        let batch = batch.prepare(&report::replaced_files(&folder), faces, Progress::start())?;

        let frames = LineWriter::new(Some(folder.join(report::FRAMES)));
        batch.run(&mut ReportWriter { folder, frames, study: Study::default(), faces })
    }
}

struct ReportWriter {
    folder: PathBuf,
    frames: LineWriter,
    study: Study,
    faces: bool,
}

impl ReportWriter {
    fn create_folder(&self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))
    }
}

impl Output for ReportWriter {
    fn begin(&mut self, origin: &FrameOrigin, time: f64, video: Option<&Path>) -> Result<()> {
        self.study.begin(origin, time, video.map(Path::to_owned));
        self.create_folder()
    }

    fn push(&mut self, frame: OutputFrame) -> Result<()> {
        let image = frame.image.filter(|_| self.faces);
        self.study.add(&frame.origin, &frame.decision, frame.targets, image)?;
        self.frames.push(frame)
    }

    fn end(&mut self, events: Vec<Event>) -> Result<()> {
        self.study.end(&events);
        self.frames.end(events)
    }

    fn finish(&mut self) -> Result<()> {
        self.create_folder()?;
        self.frames.finish()?;
        report::write(&self.study, &self.folder)
    }
}
