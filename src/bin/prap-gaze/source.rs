//! The faces in each frame of an input, whatever its kind.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use prap_gaze::camera::{Camera, CameraSource, Frame};
use prap_gaze::perception::Perception;
use prap_gaze::report::FrameReport;
use prap_gaze::settings::Settings;
use prap_gaze::video::VideoReader;
use serde::{Deserialize, Serialize};

use crate::inputs::Kind;
use crate::options::Options;

/// One line of `analyze`'s output.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub source: Option<String>,
    pub frame: Option<u64>,
    /// Marks a picture that stands alone, so that it is read back as one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub still: bool,
    #[serde(flatten)]
    pub report: FrameReport,
}

/// A frame before attention has seen it. A recording has no pixels.
pub struct Perceived {
    pub line: Line,
    pub pixels: Option<(Frame, Camera)>,
}

pub struct Frames<'a> {
    /// An error in a recording spoils one line; in a video it is the last item.
    pub items: Box<dyn Iterator<Item = Result<Perceived>> + 'a>,
    /// Frames a second, for a video.
    pub rate: Option<f64>,
}

pub struct Source {
    /// Not loaded if all inputs are recordings.
    vision: Option<Vision>,
}

struct Vision {
    camera: CameraSource,
    perception: Perception,
    max_distance: f64,
}

impl Source {
    pub fn for_inputs(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self> {
        if inputs.into_iter().all(|input| Kind::of(input.as_ref()) == Kind::Recording) {
            return Ok(Self { vision: None });
        }
        let (camera, perception) = (options.camera(settings)?, Perception::load(settings)?);
        eprintln!("{}", perception.summary());
        Ok(Self {
            vision: Some(Vision { camera, perception, max_distance: settings.max_distance }),
        })
    }

    pub fn open<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        match (Kind::of(path), &mut self.vision) {
            (Kind::Picture, Some(vision)) => {
                let mut seen = vision.see(path, 0, 0.0, Frame::read(path)?)?;
                seen.line.still = true;
                Ok(Frames { items: Box::new([Ok(seen)].into_iter()), rate: None })
            }
            (Kind::Video, Some(vision)) => vision.video(path),
            _ => recording(path),
        }
    }
}

impl Vision {
    fn see(&mut self, path: &Path, index: u64, time: f64, frame: Frame) -> Result<Perceived> {
        let source = path.display().to_string();
        if index == 0 {
            self.perception.restart();
        }
        let camera = self.camera.for_size(frame.size()).with_context(|| source.clone())?;
        let faces = self.perception.next_frame(&frame, &camera, time, self.max_distance)?;
        let report = FrameReport { time, faces, events: Vec::new() };
        let line = Line { source: Some(source), frame: Some(index), still: false, report };
        Ok(Perceived { line, pixels: Some((frame, camera)) })
    }

    fn video<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        let mut reader = VideoReader::open(path)?;
        let (rate, mut failed) = (Some(reader.rate()), false);
        let next = move |index: u64| {
            if failed {
                return None;
            }
            let read = reader.read().with_context(|| format!("cannot read {}", path.display()));
            let seen =
                read.transpose()?.and_then(|(time, frame)| self.see(path, index, time, frame));
            failed = seen.is_err();
            Some(seen)
        };
        Ok(Frames { items: Box::new((0..).map_while(next)), rate })
    }
}

fn recording(path: &Path) -> Result<Frames<'_>> {
    let file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut failed = false;
    let lines = BufReader::new(file)
        .lines()
        .take_while(move |text| !std::mem::replace(&mut failed, text.is_err()));
    let parse = move |(text, index): (std::io::Result<String>, u64)| {
        let parse = || -> Result<Option<Perceived>> {
            let text = text?;
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                return Ok(None);
            }
            let mut line: Line = serde_json::from_str(text)?;
            line.source.get_or_insert_with(|| path.display().to_string());
            line.frame.get_or_insert(index);
            Ok(Some(Perceived { line, pixels: None }))
        };
        parse()
            .with_context(|| format!("cannot read line {} of {}", index + 1, path.display()))
            .transpose()
    };
    Ok(Frames { items: Box::new(lines.zip(0..).filter_map(parse)), rate: None })
}
