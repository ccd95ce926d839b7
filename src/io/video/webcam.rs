//! A Video4Linux camera.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use opencv::core::Mat;
use opencv::prelude::*;
use opencv::videoio::{CAP_PROP_FPS, CAP_V4L2, VideoCapture};

use super::{USUAL_RATE, plausible_rate};
use crate::camera::Frame;

pub struct Webcam {
    capture: VideoCapture,
    opened: Instant,
}

impl Webcam {
    pub fn open(device: &Path) -> Result<Self> {
        let capture = VideoCapture::from_file(device, CAP_V4L2)?;
        ensure!(capture.is_opened()?, "it is not a picture, a video or a camera");
        Ok(Self { capture, opened: Instant::now() })
    }

    pub fn rate(&self) -> f64 {
        self.capture.get(CAP_PROP_FPS).ok().and_then(plausible_rate).unwrap_or(USUAL_RATE)
    }

    /// The next frame, and the seconds since the camera was opened.
    pub fn read(&mut self) -> Result<(f64, Frame)> {
        let mut image = Mat::default();
        ensure!(self.capture.read(&mut image)?, "the camera sends no frames: check its cable");
        Ok((self.opened.elapsed().as_secs_f64(), Frame::from_bgr(image)?))
    }
}
