//! The images that recorded lines were made from.

use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, ensure};
use prap_gaze::camera::{Camera, CameraSource, Frame};
use prap_gaze::io::bag::{BagMessage, BagReader, TargetTopics};
use prap_gaze::io::json_lines;
use prap_gaze::io::video::{USUAL_RATE, VideoReader};

use super::continues;
use crate::inputs::Kind;
use crate::options::{NO_CAMERA, Options, assumed_camera};
use crate::source::{Setup, camera_for};
use crate::wrong_call::WrongCall;

const VIDEO_EXTENSIONS: [&str; 19] = [
    "mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "mts", "m2ts", "ts", "wmv", "flv",
    "ogv", "3gp", "gif", "mjpeg", "h264", "h265",
];

pub fn has_video_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    VIDEO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The file that a frame's `source` stands for. `video` is what `--video` names.
pub fn locate(input: &Path, source: &str, video: Option<&Path>) -> PathBuf {
    if Kind::of(input) != Kind::JsonLines {
        return input.to_owned();
    }
    let named = Path::new(source);
    // The lines may have been made in another folder, or moved together with their video.
    let beside = || input.with_file_name(named.file_name().unwrap_or_default());
    let found = || if !named.exists() && beside().exists() { beside() } else { named.to_owned() };
    video.map_or_else(found, Path::to_owned)
}

/// The file that shows each recording in one input.
pub fn files_of(input: &Path, video: Option<&Path>) -> Result<Vec<PathBuf>> {
    if Kind::of(input) != Kind::JsonLines {
        return Ok(vec![input.to_owned()]);
    }
    // What cannot be read is named later, when the lines are processed.
    let lines = json_lines::read(input).into_iter().flatten().flatten();
    let mut sources: Vec<String> = Vec::new();
    for (origin, _) in lines {
        if !sources.last().is_some_and(|previous| continues(previous, &origin)) {
            sources.push(origin.source);
        }
    }
    let files: Vec<_> = sources.iter().map(|source| locate(input, source, video)).collect();
    let fault = if files.iter().any(|file| Kind::of(file) == Kind::JsonLines) {
        "do not name their pictures: give their video with --video"
    } else if video.is_some() && files.len() > 1 {
        "are of several videos, and --video names one"
    } else {
        return Ok(files);
    };
    Err(anyhow!("the lines of {} {fault}", input.display()).context(WrongCall))
}

/// With its camera, if a bag holds one.
type Image = (Frame, Option<Camera>);

pub struct Footage {
    path: PathBuf,
    images: Box<dyn Iterator<Item = Result<Image>>>,
    next_frame: u64,
    /// From the options. Lines do not say which camera they were made with.
    camera: CameraSource,
    /// If not, a bag's own camera wins.
    is_camera_given: bool,
    /// A video's size before its pixels were made square.
    stored_size: Option<[u32; 2]>,
    /// Frames a second, unless it is a picture.
    pub rate: Option<f64>,
}

impl Footage {
    pub fn open(path: &Path, options: &Options, setup: &Setup) -> Result<Self> {
        // A camera would show the present, and not what was recorded.
        ensure!(
            path.is_file() || path.is_dir(),
            "cannot find {}, which the lines were made from: give it with --video",
            path.display()
        );
        let mut stored_size = None;
        let (images, rate): (Box<dyn Iterator<Item = _>>, _) = match Kind::of(path) {
            Kind::Picture => (Box::new([Ok((Frame::read(path)?, None))].into_iter()), None),
            Kind::Bag => {
                let bag =
                    BagReader::open(path, setup.topics.topic.as_deref(), None, TargetTopics::None)
                        .with_context(|| format!("cannot read {}", path.display()))?;
                let rate = bag.rate.unwrap_or(USUAL_RATE);
                let image = |message| match message {
                    BagMessage::Image(image) => Some((image.frame, image.camera.ok())),
                    BagMessage::Scene(_) => None,
                };
                (
                    Box::new(bag.filter_map(move |message| message.map(image).transpose())),
                    Some(rate),
                )
            }
            _ => {
                let mut video = VideoReader::open(path)?;
                let rate = video.rate();
                stored_size = video.stored_size();
                let frames = std::iter::from_fn(move || video.read().transpose());
                (Box::new(frames.map(|frame| Ok((frame?.1, None)))), Some(rate))
            }
        };
        let (camera, is_camera_given) = (options.camera(&setup.settings)?, options.gives_camera());
        if !is_camera_given && Kind::of(path) != Kind::Bag {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                eprintln!("{}", assumed_camera(NO_CAMERA, setup.settings.camera_fov_deg))
            });
        }
        Ok(Self {
            path: path.to_owned(),
            images,
            next_frame: 0,
            camera,
            is_camera_given,
            stored_size,
            rate,
        })
    }

    /// Frames are counted from 0, and asked for in order.
    pub fn image(&mut self, frame: u64) -> Result<(Frame, Camera)> {
        let mut read = || {
            let skipped =
                frame.checked_sub(self.next_frame).context("the lines are out of order")?;
            self.next_frame = frame.saturating_add(1);
            let (image, own) = self
                .images
                .nth(skipped.try_into()?)
                .context("it has fewer frames than the lines")??;
            let camera = own
                .filter(|_| !self.is_camera_given)
                .map_or_else(|| camera_for(&self.camera, image.size(), self.stored_size), Ok)?;
            anyhow::Ok((image, camera))
        };
        read().with_context(|| format!("cannot read frame {frame} of {}", self.path.display()))
    }
}
