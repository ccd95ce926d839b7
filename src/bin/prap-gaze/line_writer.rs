//! Writes `analyze`'s JSON lines.

use std::io::Write;

use anyhow::{Context, Result};
use prap_gaze::attention::{Event, FrameDecision};
use prap_gaze::io::json_lines::{self, FrameOrigin};

/// Marks the failures after which no other input is worth trying.
#[derive(Debug)]
pub struct OutputFailed;

impl std::fmt::Display for OutputFailed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("cannot write the output")
    }
}

/// Holds each line back until the next, so that a video's last line can end its open looks.
pub struct LineWriter {
    out: Box<dyn Write>,
    held: Option<(FrameOrigin, FrameDecision)>,
}

impl LineWriter {
    pub fn new(out: Box<dyn Write>) -> Self {
        Self { out, held: None }
    }

    pub fn push(&mut self, origin: FrameOrigin, decision: FrameDecision) -> Result<()> {
        self.flush(Vec::new())?;
        self.held = Some((origin, decision));
        Ok(())
    }

    /// Writes the line that is held, with these events added.
    pub fn flush(&mut self, ends: Vec<Event>) -> Result<()> {
        let Some((origin, mut decision)) = self.held.take() else { return Ok(()) };
        decision.events.extend(ends);
        writeln!(self.out, "{}", json_lines::line(&origin, &decision)?).context(OutputFailed)
    }
}
