//! What reading and writing both need of FFmpeg: opening a path, and a chain of filters.

use std::path::Path;

use anyhow::{Context, Result};
use ffmpeg_next::util::error::EAGAIN;
use ffmpeg_next::{Error, ffi, filter, frame, log};

/// The frames that pass through [`Filters`] have their `pts` in microseconds.
pub const TICKS_A_SECOND: f64 = 1e6;

/// Calls one of FFmpeg's functions that open a file.
pub fn open_with<T>(path: &Path, open: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    // Its log would add lines about macroblocks to our own messages.
    log::set_level(log::Level::Quiet);
    // A relative name with a colon in it would be taken for a URL.
    let path = std::path::absolute(path)?;
    if path.to_str().is_some() {
        return open(&path);
    }
    // The bindings panic at a name that is not UTF-8, so they get a link to it.
    let folder = tempfile::tempdir()?;
    let link = folder.path().join(&*path.file_name().unwrap_or_default().to_string_lossy());
    std::os::unix::fs::symlink(&path, &link)?;
    open(&link)
}

/// Whether a decoder, an encoder or a filter gave something. False if it needs input or has ended.
pub fn received(result: Result<(), Error>) -> Result<bool, Error> {
    match result {
        Err(Error::Eof | Error::Other { errno: EAGAIN }) => Ok(false),
        other => other.map(|()| true),
    }
}

/// A chain of filters for frames of one size and pixel format.
pub struct Filters {
    graph: filter::Graph,
    input: String,
    chain: String,
}

impl Filters {
    /// For frames like `example`. The chain is written as for `ffmpeg -vf`.
    pub fn new(example: &frame::Video, chain: &str) -> Result<Self> {
        let (mut graph, input) = (filter::Graph::new(), describe(example));
        for (filter, name, options) in [("buffer", "in", input.as_str()), ("buffersink", "out", "")]
        {
            graph.add(&filter::find(filter).context("FFmpeg has no filters")?, name, options)?;
        }
        let connected = graph.output("in", 0)?.input("out", 0)?.parse(chain);
        (connected.and_then(|()| graph.validate()))
            .with_context(|| format!("FFmpeg cannot apply {chain} to its frames"))?;
        Ok(Self { graph, input, chain: chain.to_owned() })
    }

    /// Whether [`Self::new`] would make the same.
    pub fn fits(&self, frame: &frame::Video, chain: &str) -> bool {
        self.input == describe(frame) && self.chain == chain
    }

    /// Takes a frame, or `None` at the end, and returns the frames that are ready, with their times.
    pub fn apply(&mut self, frame: Option<frame::Video>) -> Result<Vec<(f64, frame::Video)>> {
        let mut input = self.graph.get("in").context("the filters have no input")?;
        match frame {
            Some(frame) => input.source().add(&frame)?,
            None => input.source().flush()?,
        }
        let mut output = self.graph.get("out").context("the filters have no output")?;
        let (mut ready, mut next) = (Vec::new(), frame::Video::empty());
        while received(output.sink().frame(&mut next))? {
            let unit = output.sink().time_base();
            let time = next.pts().unwrap_or_default() as f64 * f64::from(unit.numerator())
                / f64::from(unit.denominator());
            ready.push((time, std::mem::replace(&mut next, frame::Video::empty())));
        }
        Ok(ready)
    }
}

fn describe(frame: &frame::Video) -> String {
    let (width, height) = (frame.width(), frame.height());
    let format = ffi::AVPixelFormat::from(frame.format()) as i32;
    format!("video_size={width}x{height}:pix_fmt={format}:time_base=1/{TICKS_A_SECOND}")
}
