//! Reading and writing videos and cameras through OpenCV.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use opencv::core::{Mat, Size};
use opencv::prelude::*;
use opencv::videoio::{self, VideoCapture};

use crate::camera::Frame;
use crate::camera::encoding::check_size;

/// For cameras and files that state none.
pub const USUAL_RATE: f64 = 30.0;

pub struct VideoReader {
    capture: VideoCapture,
    /// When a camera was opened; `None` for a file, which has its own times.
    opened: Option<Instant>,
    last_time: Option<f64>,
}

impl VideoReader {
    /// A file, a device such as `/dev/video0`, or a camera's number.
    pub fn open(path: &Path) -> Result<Self> {
        let number =
            path.to_str().and_then(|text| text.parse::<u32>().ok()).filter(|_| !path.exists());
        let path = number.map_or(path.to_owned(), |number| format!("/dev/video{number}").into());
        // FFmpeg would take a relative name with a colon in it for a URL.
        let whole =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let live = whole.starts_with("/dev") && !whole.is_file();
        let backend = if live { videoio::CAP_V4L2 } else { videoio::CAP_FFMPEG };
        let mut capture = VideoCapture::from_file(&whole, backend)?;
        ensure!(
            capture.is_opened()?,
            "cannot read {}: it is not a picture, a video or a camera",
            path.display()
        );
        if !live {
            let size = [videoio::CAP_PROP_FRAME_WIDTH, videoio::CAP_PROP_FRAME_HEIGHT];
            check_size(size.map(|side| capture.get(side).unwrap_or_default() as u64))
                .with_context(|| format!("cannot read {}", path.display()))?;
            // Phones store an upright video on its side. Not every OpenCV turns it by default.
            capture.set(videoio::CAP_PROP_ORIENTATION_AUTO, 1.0)?;
        }
        Ok(Self { capture, opened: live.then(Instant::now), last_time: None })
    }

    pub fn is_live(&self) -> bool {
        self.opened.is_some()
    }

    /// Frames a second.
    pub fn rate(&self) -> f64 {
        self.capture
            .get(videoio::CAP_PROP_FPS)
            .ok()
            .filter(|rate| (0.01..=1000.0).contains(rate))
            .unwrap_or(USUAL_RATE)
    }

    /// The next frame and its time in seconds, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<(f64, Frame)>> {
        let mut image = Mat::default();
        if !self.capture.read(&mut image)? {
            let end = self.last_time.context("it has no frame that can be decoded")?;
            // The stated length is an estimate in some containers, so allow it some slack.
            let length = self.capture.get(videoio::CAP_PROP_FRAME_COUNT)? / self.rate();
            let whole = end + 1.0 / self.rate() + 1.0 >= 0.9 * length;
            ensure!(whole, "it is cut short: it ends after {end:.1} of {length:.1} s");
            return Ok(None);
        }
        let stated = match self.opened {
            Some(opened) => opened.elapsed().as_secs_f64(),
            None => (self.capture.get(videoio::CAP_PROP_POS_MSEC)? * 1e3).round() / 1e6,
        };
        // OpenCV 4.6 gives the frames that it drains from the decoder at the end a time of zero.
        let time = self
            .last_time
            .filter(|last| stated <= *last)
            .map_or(stated, |last| last + 1.0 / self.rate());
        self.last_time = Some(time);
        Ok(Some((time, Frame::from_bgr(image)?)))
    }
}

/// Writes MPEG-4 video at the size of its first frame.
pub struct VideoWriter {
    path: PathBuf,
    rate: f64,
    writer: Option<videoio::VideoWriter>,
}

impl VideoWriter {
    pub fn new(path: &Path, rate: f64) -> Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, rate, writer: None })
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let (codec, [width, height]) =
                    (videoio::VideoWriter::fourcc('m', 'p', '4', 'v')?, frame.size());
                let (name, size) = (self.path.display(), Size::new(width as i32, height as i32));
                let writer = videoio::VideoWriter::new_with_backend(
                    &self.path,
                    videoio::CAP_FFMPEG,
                    codec,
                    self.rate,
                    size,
                    true,
                )?;
                ensure!(
                    writer.is_opened()?,
                    "cannot write the video {name}: its folder must exist, and it must end in .mp4, .mkv, .mov or .avi"
                );
                self.writer.insert(writer)
            }
        };
        Ok(writer.write(&frame.to_bgr()?)?)
    }
}
