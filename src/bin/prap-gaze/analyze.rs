//! `prap-gaze analyze`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::batch::{BatchOptions, has_video_extension};
use crate::inputs::Kind;
use crate::line_writer::LineWriter;
use crate::progress::Progress;
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Analyze {
    #[command(flatten)]
    batch: BatchOptions,
    /// Write the JSON lines here instead of to standard output; for FILE.csv, a row for each face and frame
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Analyze {
    pub fn run(self) -> Result<()> {
        let prints_lines = self.output.is_none() && std::io::stdout().is_terminal();
        let progress = if prints_lines { Progress::without_bar() } else { Progress::start() };
        let batch = self.batch.prepare(self.output.as_slice(), false, progress)?;
        self.output.as_deref().map_or(Ok(()), refuse_recording)?;
        batch.run(&mut LineWriter::new(self.output))
    }
}

/// `--output *.png` makes the first picture the output.
pub fn refuse_recording(output: &Path) -> Result<()> {
    if matches!(Kind::of(output), Kind::Bag | Kind::Picture) || has_video_extension(output) {
        let name = output.display();
        return Err(anyhow!(
            "--output writes JSON Lines or CSV, but {name} is the name of a picture or a recording; \
             --render draws"
        )
        .context(WrongCall));
    }
    Ok(())
}
