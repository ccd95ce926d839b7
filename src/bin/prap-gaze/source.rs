//! The faces in each frame of an input, whatever its kind.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use prap_gaze::bag::{BagImage, BagReader};
use prap_gaze::camera::{Camera, CameraSource, Frame};
use prap_gaze::faces::{FaceTracker, Reach, Shot};
use prap_gaze::perception::Perception;
use prap_gaze::report::FrameReport;
use prap_gaze::settings::Settings;
use prap_gaze::video::{USUAL_RATE, VideoReader};
use serde::{Deserialize, Serialize};

use crate::inputs::Kind;
use crate::options::{NO_CAMERA, Options, warn_of_assumption};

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
    /// An error in a recording or a bag spoils one item; in a video it is the last item.
    pub items: Box<dyn Iterator<Item = Result<Perceived>> + 'a>,
    /// Frames a second, for a video.
    pub rate: Option<f64>,
}

#[derive(Clone, clap::Args)]
pub struct BagTopics {
    /// The image topic, in a rosbag2 recording with several
    #[arg(long, value_name = "TOPIC")]
    topic: Option<String>,
    /// The topic with aligned depth, in a rosbag2 recording
    #[arg(long, value_name = "TOPIC")]
    depth: Option<String>,
}

pub struct Source {
    /// Not loaded if all inputs are recordings.
    vision: Option<Vision>,
}

struct Vision {
    camera: CameraSource,
    /// Whether the user gave the camera, which then wins over a bag's own.
    is_given: bool,
    /// Whether it has been said that the camera is only assumed.
    has_warned: bool,
    topics: BagTopics,
    perception: Perception,
    tracker: FaceTracker,
    reach: Reach,
}

impl Source {
    pub fn for_inputs(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &Options,
        topics: &BagTopics,
        settings: &Settings,
    ) -> Result<Self> {
        if inputs.into_iter().all(|input| Kind::of(input.as_ref()) == Kind::Recording) {
            return Ok(Self { vision: None });
        }
        let vision = Vision {
            camera: options.camera(settings)?,
            is_given: options.gives_camera(),
            has_warned: false,
            topics: topics.clone(),
            perception: Perception::load(settings)?,
            tracker: FaceTracker::for_camera(0),
            reach: settings.reach(),
        };
        eprintln!("{}", vision.perception.summary());
        Ok(Self { vision: Some(vision) })
    }

    /// Another like this one, which repeats none of its messages.
    pub fn helper(&self, settings: &Settings) -> Result<Self> {
        let like = |vision: &Vision| -> Result<Vision> {
            Ok(Vision {
                camera: vision.camera.clone(),
                has_warned: true,
                topics: vision.topics.clone(),
                perception: Perception::load(settings)?,
                tracker: FaceTracker::for_camera(0),
                ..*vision
            })
        };
        Ok(Self { vision: self.vision.as_ref().map(like).transpose()? })
    }

    pub fn open<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        let Some(vision) = self.vision.as_mut().filter(|_| Kind::of(path) != Kind::Recording)
        else {
            return recording(path);
        };
        vision.tracker = FaceTracker::for_camera(0);
        match Kind::of(path) {
            Kind::Picture => {
                let mut seen = vision.see(path, 0, bare(0.0, Frame::read(path)?))?;
                seen.line.still = true;
                Ok(Frames { items: Box::new([Ok(seen)].into_iter()), rate: None })
            }
            Kind::Bag => vision.bag(path),
            _ => vision.video(path),
        }
    }
}

fn bare(time: f64, frame: Frame) -> BagImage {
    BagImage { time, frame, camera: Err(anyhow!(NO_CAMERA)), depth: None }
}

impl Vision {
    fn see(&mut self, path: &Path, index: u64, image: BagImage) -> Result<Perceived> {
        let (BagImage { time, frame, camera, depth }, source) = (image, path.display().to_string());
        let camera = match camera {
            Ok(own) if !self.is_given => own,
            other => {
                if let Err(cause) = other
                    && !self.is_given
                    && !std::mem::replace(&mut self.has_warned, true)
                {
                    warn_of_assumption(&cause.to_string(), &self.camera);
                }
                self.camera.for_size(frame.size()).with_context(|| source.clone())?
            }
        };
        let shot = Shot { frame: &frame, camera: &camera, depth: depth.as_ref(), time };
        let faces = self.perception.next_frame(&mut self.tracker, shot, self.reach)?;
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
            let seen = read
                .transpose()?
                .and_then(|(time, frame)| self.see(path, index, bare(time, frame)));
            failed = seen.is_err();
            Some(seen)
        };
        Ok(Frames { items: Box::new((0..).map_while(next)), rate })
    }

    fn bag<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        let about = move || format!("cannot read {}", path.display());
        let reader =
            BagReader::open(path, self.topics.topic.as_deref(), self.topics.depth.as_deref())
                .with_context(about)?;
        let rate = Some(reader.rate.unwrap_or(USUAL_RATE));
        let see = move |(image, index): (Result<_>, u64)| {
            self.see(path, index, image.with_context(about)?)
        };
        Ok(Frames { items: Box::new(reader.zip(0..).map(see)), rate })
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
