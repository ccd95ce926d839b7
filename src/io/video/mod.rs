//! Video files, through FFmpeg's libraries, and webcams, through OpenCV.

mod decoder;
mod ffmpeg;
mod file;
mod webcam;
mod writer;

use std::path::Path;

use anyhow::{Context, Result};

use file::VideoFile;
use webcam::Webcam;
pub use writer::VideoWriter;

use crate::camera::Frame;

/// Frames a second, for cameras and files that state no rate.
pub const USUAL_RATE: f64 = 30.0;

/// `None` for the zeros and time bases that stand where a rate is not known.
pub(super) fn plausible_rate(rate: f64) -> Option<f64> {
    (0.01..=1000.0).contains(&rate).then_some(rate)
}

pub struct VideoReader(Input);

enum Input {
    File(Box<VideoFile>),
    Webcam(Webcam),
}

impl VideoReader {
    /// A file, a device such as `/dev/video0`, or a camera's number.
    pub fn open(path: &Path) -> Result<Self> {
        let number =
            path.to_str().and_then(|text| text.parse::<u32>().ok()).filter(|_| !path.exists());
        let path = number.map_or(path.to_owned(), |number| format!("/dev/video{number}").into());
        let open = || -> Result<_> {
            let whole = path.canonicalize()?;
            Ok(match whole.starts_with("/dev") && !whole.is_file() {
                true => Input::Webcam(Webcam::open(&whole)?),
                false => Input::File(VideoFile::open(&whole)?.into()),
            })
        };
        open().map(Self).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn is_live(&self) -> bool {
        matches!(self.0, Input::Webcam(_))
    }

    /// Frames a second.
    pub fn rate(&self) -> f64 {
        match &self.0 {
            Input::File(file) => file.decoder.rate(),
            Input::Webcam(webcam) => webcam.rate(),
        }
    }

    /// Whether the file states neither times nor a rate, so that [`USUAL_RATE`] gives its times.
    pub fn times_are_assumed(&self) -> bool {
        matches!(&self.0, Input::File(file) if file.decoder.times_are_assumed())
    }

    /// The size of a file's upright frames before their pixels are made square.
    pub fn stored_size(&self) -> Option<[u32; 2]> {
        let Input::File(file) = &self.0 else { return None };
        file.stored_size()
    }

    /// An estimate, for a file that states its length.
    pub fn frame_count(&self) -> Option<u64> {
        let Input::File(file) = &self.0 else { return None };
        file.decoder.frame_count()
    }

    /// The next frame and its time in seconds from the first, or `None` at the end. Damaged frames
    /// are skipped, and an error in place of the end says where they were.
    pub fn read(&mut self) -> Result<Option<(f64, Frame)>> {
        match &mut self.0 {
            Input::File(file) => file.read(),
            Input::Webcam(webcam) => webcam.read().map(Some),
        }
    }
}
