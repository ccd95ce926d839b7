//! Takes an input of any kind through the pipeline, frame by frame.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use prap_gaze::attention::{
    Calibration, CameraAttention, DetectionTracker, Event, FrameDecision, FrameMeasurement,
    TargetFile, Targets,
};
use prap_gaze::camera::{Camera, CameraSource, Frame};
use prap_gaze::faces::IdSeed;
use prap_gaze::geometry::{Header, TfTree};
use prap_gaze::io::bag::{BagMessage, BagReader, SceneMessage, TargetTopics, Transform};
use prap_gaze::io::json_lines::{self, FrameOrigin};
use prap_gaze::io::video::{USUAL_RATE, VideoReader};
use prap_gaze::pipeline::{self, CameraPipeline, InputImage, Perception, ProcessedImage};
use prap_gaze::settings::Settings;

use crate::inputs::Kind;
use crate::options::{NO_CAMERA, Options, assumed_camera};
use crate::workers;

#[derive(Clone, clap::Args)]
pub struct BagTopics {
    /// The image topic, in a rosbag2 recording with several
    #[arg(long, value_name = "TOPIC")]
    pub topic: Option<String>,
    /// The topic with aligned depth, in a rosbag2 recording
    #[arg(long, value_name = "TOPIC")]
    depth: Option<String>,
    /// The topic with targets or detections in a rosbag2 recording, if it is not the node's own
    #[arg(long, value_name = "TOPIC")]
    pub targets_topic: Option<String>,
}

/// What every input of one command is processed with.
#[derive(Clone)]
pub struct Setup {
    pub settings: Settings,
    pub targets: TargetFile,
    pub calibration: Calibration,
    pub topics: BagTopics,
    pub target_topics: TargetTopics,
}

impl Setup {
    /// For inputs without tf: refuses targets that need it, and leaves out all else that does.
    pub fn leave_out_tf(&mut self) -> Result<()> {
        const REASON: &str = "but tf is read only where rosbag2 recordings alone are analysed";
        let (frame, parts) = (&self.targets.frame, &mut self.settings.robot_parts);
        ensure!(frame.is_empty(), "the targets are in the frame {frame:?}, {REASON}");
        for (name, part) in parts.iter().filter(|(_, part)| !part.frame.is_empty()) {
            eprintln!(
                "ignored: the robot's part {name} is in the frame {:?}, {REASON}",
                part.frame
            );
        }
        parts.retain(|_, part| part.frame.is_empty());
        self.settings.fixed_frame.clear();
        Ok(())
    }
}

pub struct Source {
    setup: Setup,
    /// From `--camera` or `--fov`. It wins over a bag's own.
    given_camera: Option<CameraSource>,
    /// Not loaded if all inputs are JSON lines.
    perception: Option<Perception>,
    /// The warnings that have been printed, by this source or its copies on other threads.
    warned: Arc<Mutex<HashSet<String>>>,
}

enum Input {
    Image(Box<InputImage>),
    Recorded(FrameMeasurement),
    /// From a rosbag2 recording, between its images.
    Scene(SceneMessage),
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

impl AnalyzedFrame {
    /// Without the image and the landmarks, which take nearly all its memory.
    pub fn without_images(mut self) -> Self {
        self.decision.faces.iter_mut().for_each(|face| face.measured.landmarks = None);
        Self { image: None, ..self }
    }
}

/// The frames of one input. An error in JSON lines or in a bag spoils one frame, and one in a video
/// is its last item.
pub struct Frames<'a> {
    source: &'a mut Source,
    inputs: Inputs<'a>,
    stops_at_error: bool,
    pipeline: [CameraPipeline; 1],
    tf: TfTree,
    detections: DetectionTracker,
    /// The name of the video that the last frame was from.
    video: Option<String>,
    /// A video's size before its pixels were made square.
    stored_size: Option<[u32; 2]>,
    /// Frames a second, unless the input is a picture or JSON lines.
    pub rate: Option<f64>,
}

impl Source {
    pub fn for_inputs(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &Options,
        mut setup: Setup,
    ) -> Result<Self> {
        let kinds = Vec::from_iter(inputs.into_iter().map(|input| Kind::of(input.as_ref())));
        if kinds.iter().any(|kind| *kind != Kind::Bag) {
            setup.leave_out_tf()?;
        }
        let (mut given_camera, mut perception) = (None, None);
        if kinds.iter().any(|kind| *kind != Kind::JsonLines) {
            given_camera =
                options.gives_camera().then(|| options.camera(&setup.settings)).transpose()?;
            eprintln!("{}", perception.insert(Perception::load(&setup.settings)?).summary());
        }
        Ok(Self { setup, given_camera, perception, warned: Arc::default() })
    }

    /// Another like this one, for another thread.
    pub fn helper(&self) -> Result<Self> {
        let (setup, given_camera) = (self.setup.clone(), self.given_camera.clone());
        let perception = Some(Perception::load(&setup.settings)?);
        Ok(Self { setup, given_camera, perception, warned: self.warned.clone() })
    }

    pub fn open<'a>(&'a mut self, path: &'a Path) -> Result<Frames<'a>> {
        let (kind, about) = (Kind::of(path), move || format!("cannot read {}", path.display()));
        let mut frames = 0;
        let mut numbered = move |input: Result<Input>| {
            let (source, still) = (path.display().to_string(), kind == Kind::Picture);
            let origin = FrameOrigin { source, frame: frames, still };
            frames += u64::from(!matches!(input, Ok(Input::Scene(_))));
            Ok((origin, input.with_context(about)?))
        };
        let mut stored_size = None;
        let (inputs, rate): (Inputs, _) = match kind {
            Kind::JsonLines => {
                let lines = json_lines::read(path)?;
                let input = |(origin, measured)| (origin, Input::Recorded(measured));
                (Box::new(lines.map(move |line| line.map(input))), None)
            }
            Kind::Picture => {
                let image =
                    InputImage { still: true, ..without_metadata((0.0, Frame::read(path)?)) };
                (Box::new([numbered(Ok(Input::Image(image.into())))].into_iter()), None)
            }
            Kind::Bag => {
                let BagTopics { topic, depth, .. } = &self.setup.topics;
                let targets = self.setup.target_topics.clone();
                let bag = BagReader::open(path, topic.as_deref(), depth.as_deref(), targets)
                    .with_context(about)?;
                let rate = bag.rate.unwrap_or(USUAL_RATE);
                let input = |message| match message {
                    BagMessage::Image(image) => Input::Image(image),
                    BagMessage::Scene(change) => Input::Scene(change),
                };
                (Box::new(bag.map(move |message| numbered(message.map(input)))), Some(rate))
            }
            Kind::Video => {
                let mut video = VideoReader::open(path)?;
                let rate = video.rate();
                stored_size = video.stored_size();
                if video.times_are_assumed() {
                    self.warn(format!(
                        "{} states no times: assuming {rate} frames a second; \
                         `ffmpeg -r RATE -i FILE -c copy FILE.mp4` sets another rate",
                        path.display()
                    ));
                }
                let is_live = video.is_live();
                let frames = std::iter::from_fn(move || video.read().transpose());
                // A camera's frames would grow old in the queue.
                let frames: Box<dyn Iterator<Item = _>> =
                    if is_live { Box::new(frames) } else { Box::new(workers::ahead(frames)) };
                let images = frames.map(|frame| Ok(Input::Image(without_metadata(frame?).into())));
                (Box::new(images.map(numbered)), Some(rate))
            }
        };
        let (pipeline, stops_at_error) = (self.new_pipeline(), kind == Kind::Video);
        Ok(Frames {
            source: self,
            inputs,
            stops_at_error,
            pipeline,
            tf: TfTree::default(),
            detections: Default::default(),
            video: None,
            stored_size,
            rate,
        })
    }

    fn new_pipeline(&self) -> [CameraPipeline; 1] {
        let Setup { targets, calibration, .. } = &self.setup;
        [CameraPipeline::new(
            IdSeed::FirstImage,
            CameraAttention::new(targets.clone().into(), calibration.clone()),
        )]
    }

    fn explain_distance_limits(&self, input: &str, distances: &[f64]) {
        let Settings { min_distance, max_distance, .. } = self.setup.settings;
        for distance in distances {
            let (side, parameter, limit) = match *distance {
                metres if metres < min_distance => ("nearer", "distance.min", min_distance),
                metres if metres > max_distance => ("farther", "distance.max", max_distance),
                _ => continue,
            };
            self.warn(format!(
                "{input}: a face {side} than {limit} m is left out; check the field of view, or \
                 change the limit with --set {parameter}=METRES"
            ));
        }
    }

    fn warn(&self, warning: String) {
        if self.warned.lock().is_ok_and(|mut warned| warned.insert(warning.clone())) {
            eprintln!("{warning}");
        }
    }
}

/// A calibration of an anamorphic video may be of its pixels as they are stored.
pub fn camera_for(
    camera: &CameraSource,
    size: [u32; 2],
    stored: Option<[u32; 2]>,
) -> Result<Camera> {
    camera.for_size(size).or_else(|error| match stored.map(|stored| camera.for_size(stored)) {
        Some(Ok(stored)) => Ok(stored.stretched_to(size)),
        _ => Err(error),
    })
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

    /// What the node would refuse is a warning here too.
    fn change_scene(&mut self, change: SceneMessage) {
        let targets = match change {
            SceneMessage::Transforms(transforms) => {
                for Transform { parent, child, time, parent_from_child } in transforms {
                    if let Err(error) = self.tf.insert(&parent, &child, time, parent_from_child) {
                        self.source.warn(format!("a transform is ignored: {error}"));
                    }
                }
                return;
            }
            SceneMessage::Targets(targets) => Ok(targets),
            SceneMessage::Detections(boxes, time) => {
                self.detections.update(boxes, time, &self.tf, &self.source.setup.settings)
            }
        };
        match targets {
            Ok(targets) => self.pipeline[0].attention.targets.replace(targets),
            Err(error) => self.source.warn(format!("new targets are refused: {error:#}")),
        }
    }

    /// `None` for an input that is no frame.
    fn analyze(&mut self, origin: FrameOrigin, input: Input) -> Result<Option<AnalyzedFrame>> {
        let mut earlier_ends = Vec::new();
        let (image, distances) = match input {
            Input::Image(image) => {
                let image = self.process(*image).with_context(|| origin.source.clone())?;
                let distances = image.face_distances.clone();
                (Some(image), distances)
            }
            Input::Scene(change) => {
                self.change_scene(change);
                return Ok(None);
            }
            Input::Recorded(measured) => {
                // JSON lines may hold several videos.
                let previous = self.video.replace(origin.source.clone());
                if previous.is_some_and(|previous| previous != origin.source || origin.frame == 0) {
                    earlier_ends = self.end();
                    self.pipeline = self.source.new_pipeline();
                }
                let distances = measured.faces.iter().map(|face| face.distance()).collect();
                let (header, settings) = (Header::default(), &self.source.setup.settings);
                let frames = pipeline::camera_frames(&self.tf, &header, (0, ""), settings);
                self.pipeline[0].attention.update(measured, 0.0, &frames, settings);
                (None, distances)
            }
        };
        let latest = &mut self.pipeline[0].attention.latest;
        let (decision, targets) =
            (std::mem::take(&mut latest.decision), latest.scene.targets.clone());
        if decision.faces.len() < distances.len() {
            self.source.explain_distance_limits(&origin.source, &distances);
        }
        Ok(Some(AnalyzedFrame { origin, decision, targets, image, earlier_ends }))
    }

    fn process(&mut self, mut image: InputImage) -> Result<ProcessedImage> {
        let Source { setup: Setup { settings, .. }, given_camera, perception, .. } = self.source;
        if let Some(camera) = given_camera {
            image.camera = Ok(camera_for(camera, image.frame.size(), self.stored_size)?);
        }
        let perception = perception.as_mut().context("the models are not loaded")?;
        let images = [(0, image)].into();
        let mut processed =
            pipeline::process(perception, &mut self.pipeline, images, &self.tf, settings)?;
        let image = processed.remove(&0).context("the image was not processed")?;
        let assumed = image.uncalibrated.as_ref();
        let assumed =
            assumed.map(|cause| assumed_camera(&cause.to_string(), settings.camera_fov_deg));
        let warnings = image.input_warnings.iter().chain(&image.tf_warnings).cloned();
        for warning in assumed.into_iter().chain(warnings) {
            self.source.warn(warning);
        }
        Ok(image)
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<AnalyzedFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = loop {
            let frame = self.inputs.next()?.and_then(|(origin, input)| self.analyze(origin, input));
            if let Some(frame) = frame.transpose() {
                break frame;
            }
        };
        if frame.is_err() && self.stops_at_error {
            self.inputs = Box::new(std::iter::empty());
        }
        Some(frame)
    }
}
