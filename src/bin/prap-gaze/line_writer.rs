//! Writes `analyze`'s JSON lines, or the rows of its table.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use prap_gaze::attention::{Event, FrameDecision};
use prap_gaze::io::frame_table::FrameTable;
use prap_gaze::io::json_lines::{self, FrameOrigin};

use crate::batch::{Output, OutputFrame};
use crate::inputs::create;

enum Format {
    JsonLines(Box<dyn Write>),
    Csv(Box<FrameTable<Box<dyn Write>>>),
}

/// Holds each frame back until the next, so that a video's last line can end its open looks.
pub struct LineWriter {
    /// `None` for standard output.
    path: Option<PathBuf>,
    /// Opened only when there is something to write, so that a mistyped input destroys no file.
    format: Option<Format>,
    held: Option<(FrameOrigin, FrameDecision)>,
}

impl LineWriter {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self { path, format: None, held: None }
    }

    fn open(&mut self) -> Result<&mut Format> {
        let is_csv = |path: &Path| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("csv"));
        let file = |path| create(path).map(|file| Box::new(file) as Box<dyn Write>);
        let format = match (self.format.take(), &self.path) {
            (Some(format), _) => format,
            (_, Some(path)) if is_csv(path) => Format::Csv(
                FrameTable::new(file(path)?).with_context(|| path.display().to_string())?.into(),
            ),
            (_, Some(path)) => Format::JsonLines(file(path)?),
            (_, None) => Format::JsonLines(Box::new(std::io::stdout())),
        };
        Ok(self.format.insert(format))
    }
}

impl Output for LineWriter {
    fn push(&mut self, frame: OutputFrame) -> Result<()> {
        self.end(Vec::new())?;
        self.held = Some((frame.origin, frame.decision));
        Ok(())
    }

    fn end(&mut self, events: Vec<Event>) -> Result<()> {
        let Some((origin, mut decision)) = self.held.take() else { return Ok(()) };
        decision.events.extend(events);
        let written = match self.open()? {
            Format::JsonLines(out) => {
                writeln!(out, "{}", json_lines::line(&origin, &decision)?).map_err(Into::into)
            }
            Format::Csv(table) => table.write(&origin, &decision),
        };
        let path = self.path.as_deref().unwrap_or("standard output".as_ref());
        written.with_context(|| path.display().to_string())
    }

    fn finish(&mut self) -> Result<()> {
        self.open().map(drop)
    }
}
