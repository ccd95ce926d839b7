//! Takes an input of any kind through the pipeline, frame by frame.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use prap_gaze::attention::{
    Calibration, CameraAttention, Event, FrameDecision, FrameMeasurement, TargetFile, Targets,
};
use prap_gaze::camera::{CameraSource, Frame};
use prap_gaze::faces::IdSeed;
use prap_gaze::geometry::{Header, TfTree};
use prap_gaze::io::bag::BagReader;
use prap_gaze::io::json_lines::{self, FrameOrigin};
use prap_gaze::io::video::{USUAL_RATE, VideoReader};
use prap_gaze::pipeline::{self, CameraPipeline, InputImage, Perception, ProcessedImage};
use prap_gaze::settings::Settings;

use crate::inputs::Kind;
use crate::options::{NO_CAMERA, Options, assumed_camera};

#[derive(Clone, clap::Args)]
pub struct BagTopics {
    /// The image topic, in a rosbag2 recording with several
    #[arg(long, value_name = "TOPIC")]
    topic: Option<String>,
    /// The topic with aligned depth, in a rosbag2 recording
    #[arg(long, value_name = "TOPIC")]
    depth: Option<String>,
}

/// What every input of one command is processed with.
#[derive(Clone)]
pub struct Setup {
    pub settings: Settings,
    pub targets: TargetFile,
    pub calibration: Calibration,
    pub topics: BagTopics,
}

pub struct Source {
    setup: Setup,
    /// From `--camera` or `--fov`. It wins over a bag's own.
    given_camera: Option<CameraSource>,
    /// Not loaded if all inputs are JSON lines.
    perception: Option<Perception>,
    /// The warnings that have been printed. `None` for a helper, which prints none.
    warned: Option<HashSet<String>>,
}

enum Input {
    Image(Box<InputImage>),
    Recorded(FrameMeasurement),
}

type Inputs<'a> = Box<dyn Iterator<Item = Result<(FrameOrigin, Input)>> + 'a>;

pub struct AnalyzedFrame {
    pub origin: FrameOrigin,
    pub decision: FrameDecision,
    pub targets: Targets,
    /// JSON lines have none.
    pub image: Option<ProcessedImage>,
    /// If a new video begins here, the events that end the looks of the one before.
    pub earlier_ends: Vec<Event>,
}

/// The frames of one input. An error in JSON lines or in a bag spoils one frame, and one in a video
/// is its last item.
pub struct Frames<'a> {
    source: &'a mut Source,
    inputs: Inputs<'a>,
    stops_at_error: bool,
    pipeline: [CameraPipeline; 1],
    /// The name of the video that the last frame was from.
    video: Option<String>,
    /// Frames a second, unless the input is a picture or JSON lines.
    pub rate: Option<f64>,
}

impl Source {
    pub fn for_inputs(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &Options,
        setup: Setup,
    ) -> Result<Self> {
        let (mut given_camera, mut perception) = (None, None);
        if inputs.into_iter().any(|input| Kind::of(input.as_ref()) != Kind::JsonLines) {
            given_camera =
                options.gives_camera().then(|| options.camera(&setup.settings)).transpose()?;
            eprintln!("{}", perception.insert(Perception::load(&setup.settings)?).summary());
        }
        Ok(Self { setup, given_camera, perception, warned: Some(HashSet::new()) })
    }

    /// Another like this one, for another thread.
    pub fn helper(&self) -> Result<Self> {
        let (setup, given_camera) = (self.setup.clone(), self.given_camera.clone());
        let perception = Some(Perception::load(&setup.settings)?);
        Ok(Self { setup, given_camera, perception, warned: None })
    }

    pub fn open<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        let (kind, about) = (Kind::of(path), move || format!("cannot read {}", path.display()));
        let numbered = move |(image, frame): (Result<InputImage>, u64)| {
            let (source, still) = (path.display().to_string(), kind == Kind::Picture);
            Ok((
                FrameOrigin { source, frame, still },
                Input::Image(image.with_context(about)?.into()),
            ))
        };
        let (inputs, rate): (Inputs, _) = match kind {
            Kind::JsonLines => {
                let lines = json_lines::read(path)?;
                let input = |(origin, measured)| (origin, Input::Recorded(measured));
                (Box::new(lines.map(move |line| line.map(input))), None)
            }
            Kind::Picture => {
                let image =
                    InputImage { still: true, ..without_metadata((0.0, Frame::read(path)?)) };
                (Box::new([numbered((Ok(image), 0))].into_iter()), None)
            }
            Kind::Bag => {
                let BagTopics { topic, depth } = &self.setup.topics;
                let bag = BagReader::open(path, topic.as_deref(), depth.as_deref())
                    .with_context(about)?;
                let rate = bag.rate.unwrap_or(USUAL_RATE);
                (Box::new(bag.zip(0..).map(numbered)), Some(rate))
            }
            Kind::Video => {
                let mut video = VideoReader::open(path)?;
                let rate = video.rate();
                let frames = std::iter::from_fn(move || video.read().transpose());
                let images = frames.map(|frame| frame.map(without_metadata));
                (Box::new(images.zip(0..).map(numbered)), Some(rate))
            }
        };
        let (pipeline, stops_at_error) = (self.new_pipeline(), kind == Kind::Video);
        Ok(Frames { source: self, inputs, stops_at_error, pipeline, video: None, rate })
    }

    fn new_pipeline(&self) -> [CameraPipeline; 1] {
        let Setup { targets, calibration, .. } = &self.setup;
        [CameraPipeline::new(
            IdSeed::FirstImage,
            CameraAttention::new(targets.clone().into(), calibration.clone()),
        )]
    }

    fn warn(&mut self, warning: String) {
        if self.warned.as_mut().is_some_and(|warned| warned.insert(warning.clone())) {
            eprintln!("{warning}");
        }
    }
}

fn without_metadata((time, frame): (f64, Frame)) -> InputImage {
    let header = Header { frame_id: String::new(), stamp: time };
    InputImage {
        frame,
        header,
        arrival: time,
        camera: Err(anyhow!(NO_CAMERA)),
        depth: None,
        still: false,
    }
}

impl Frames<'_> {
    /// Ends the looks that are still open.
    pub fn end(&mut self) -> Vec<Event> {
        self.pipeline[0].attention.people.end_all()
    }

    fn analyze(&mut self, origin: FrameOrigin, input: Input) -> Result<AnalyzedFrame> {
        let mut earlier_ends = Vec::new();
        // JSON lines may hold several videos.
        let previous = self.video.replace(origin.source.clone());
        if previous.is_some_and(|previous| previous != origin.source || origin.frame == 0) {
            earlier_ends = self.end();
            self.pipeline = self.source.new_pipeline();
        }
        let image = match input {
            Input::Image(image) => {
                Some(self.process(*image).with_context(|| origin.source.clone())?)
            }
            Input::Recorded(measured) => {
                let (tf, header, settings) =
                    (TfTree::default(), Header::default(), &self.source.setup.settings);
                let frames = pipeline::camera_frames(&tf, &header, (0, ""), settings);
                self.pipeline[0].attention.update(measured, 0.0, &frames, settings);
                None
            }
        };
        let latest = &mut self.pipeline[0].attention.latest;
        let (decision, targets) =
            (std::mem::take(&mut latest.decision), latest.scene.targets.clone());
        Ok(AnalyzedFrame { origin, decision, targets, image, earlier_ends })
    }

    fn process(&mut self, mut image: InputImage) -> Result<ProcessedImage> {
        let Source { setup: Setup { settings, .. }, given_camera, perception, .. } = self.source;
        if let Some(camera) = given_camera {
            image.camera = Ok(camera.for_size(image.frame.size())?);
        }
        let perception = perception.as_mut().context("the models are not loaded")?;
        let (images, tf) = ([(0, image)].into(), TfTree::default());
        let mut processed =
            pipeline::process(perception, &mut self.pipeline, images, &tf, settings)?;
        let image = processed.remove(&0).context("the image was not processed")?;
        let assumed = image.uncalibrated.as_ref();
        let assumed =
            assumed.map(|cause| assumed_camera(&cause.to_string(), settings.camera_fov_deg));
        for warning in assumed.into_iter().chain(image.input_warnings.iter().cloned()) {
            self.source.warn(warning);
        }
        Ok(image)
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<AnalyzedFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = self.inputs.next()?.and_then(|(origin, input)| self.analyze(origin, input));
        if frame.is_err() && self.stops_at_error {
            self.inputs = Box::new(std::iter::empty());
        }
        Some(frame)
    }
}
