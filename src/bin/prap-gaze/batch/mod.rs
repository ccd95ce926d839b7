//! Takes the inputs of `analyze` and `report` through the pipeline, to an [`Output`].

mod arguments;
mod footage;
mod renders;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use prap_gaze::attention::{Event, FrameDecision, Targets};
use prap_gaze::camera::Frame;
use prap_gaze::io::draw::annotated;
use prap_gaze::io::frame_count;
use prap_gaze::io::json_lines::FrameOrigin;
use prap_gaze::io::video::{VideoReader, VideoWriter};
use signal_hook::consts::{SIGINT, SIGTERM};

pub use arguments::BatchOptions;
use footage::Footage;
pub use footage::has_video_extension;
use renders::Shown;

use crate::inputs::Kind;
use crate::options::Options;
use crate::progress::Progress;
use crate::source::{AnalyzedFrame, Frames, Setup, Source};
use crate::workers::{self, Deliver};

/// The frames of later recordings that a worker may hold while an earlier one is being written:
/// half an hour's, at about 1 kB a face.
const RESULTS_AHEAD: usize = 54_000;

pub struct OutputFrame<'a> {
    pub origin: FrameOrigin,
    pub decision: FrameDecision,
    pub targets: &'a Targets,
    /// Recorded lines have none, unless it was asked for.
    pub image: Option<&'a Frame>,
}

/// Takes the frames of one recording after another. A picture is a recording of one frame.
pub trait Output {
    /// Comes before a recording's first frame, with the video that shows the recording.
    fn begin(&mut self, _first: &FrameOrigin, _time: f64, _video: Option<&Path>) -> Result<()> {
        Ok(())
    }

    fn push(&mut self, frame: OutputFrame) -> Result<()>;

    /// The recording is over, and these events end its open looks.
    fn end(&mut self, events: Vec<Event>) -> Result<()>;

    /// Not called if the inputs failed without giving a frame.
    fn finish(&mut self) -> Result<()>;
}

/// Marks the failures after which no other input is worth trying.
#[derive(Debug)]
struct OutputFailed;

impl std::fmt::Display for OutputFailed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("cannot write the output")
    }
}

pub struct Batch {
    options: Options,
    /// From `--video`.
    video: Option<PathBuf>,
    setup: Setup,
    files: Vec<PathBuf>,
    renders: HashMap<Shown, PathBuf>,
    needs_images: bool,
    progress: Progress,
}

impl Batch {
    pub fn run(mut self, output: &mut dyn Output) -> Result<()> {
        let files = std::mem::take(&mut self.files);
        let mut source = Source::for_inputs(&files, &self.options, self.setup.clone())?;
        let are_pictures = files.iter().all(|file| Kind::of(file) == Kind::Picture);
        let are_recordings = files.iter().all(|file| file.is_file() || file.is_dir())
            && files.iter().all(|file| matches!(Kind::of(file), Kind::Video | Kind::Bag));
        let (count, room) = match (are_pictures, are_recordings && !self.needs_images) {
            (true, _) => (workers::count_for_pictures(files.len()), 2),
            (_, true) => (workers::count_for(files.len()), RESULTS_AHEAD),
            _ => (1, 0),
        };
        let mut sources = (1..count).map(|_| source.helper()).collect::<Result<Vec<_>>>()?;
        let topic = self.setup.topics.topic.as_deref();
        self.progress.expect(|| files.iter().map(|file| count_frames(file, topic)).sum());
        let mut run = Run::new(self, output)?;
        if count == 1 {
            run.one_by_one(&files, &mut source)?;
        } else {
            sources.insert(0, source);
            run.side_by_side(&files, sources, room)?;
        }
        run.finish()
    }
}

/// `None` for a camera or a pipe, which is not opened for this.
fn count_frames(file: &Path, topic: Option<&str>) -> Option<u64> {
    match Kind::of(file) {
        Kind::Picture => Some(1),
        _ if !file.is_file() && !file.is_dir() => None,
        Kind::JsonLines => frame_count::of_lines(file),
        Kind::Bag => frame_count::of_bag(file, topic),
        Kind::Video => VideoReader::open(file).ok()?.frame_count(),
    }
}

/// Whether a frame belongs to the recording of the frame before it. JSON lines may hold several.
fn continues(previous_source: &str, frame: &FrameOrigin) -> bool {
    frame.source == previous_source && frame.frame > 0
}

/// What is open for the recording whose frames are coming.
struct Recording {
    source: String,
    footage: Option<Footage>,
    render: Option<PathBuf>,
    video: Option<VideoWriter>,
}

impl Recording {
    fn finish(self) -> Result<()> {
        self.video.map_or(Ok(()), VideoWriter::finish)
    }
}

/// What a worker delivers of one input.
enum Part {
    Frame(Box<Result<AnalyzedFrame>>),
    /// The events that end the looks which are still open.
    End(Vec<Event>),
}

fn until(
    interrupted: &AtomicBool,
    frames: &mut Frames,
) -> impl Iterator<Item = Result<AnalyzedFrame>> {
    std::iter::from_fn(|| if interrupted.load(Ordering::Relaxed) { None } else { frames.next() })
}

struct Run<'a> {
    batch: Batch,
    output: &'a mut dyn Output,
    has_frames: bool,
    interrupted: Arc<AtomicBool>,
}

impl<'a> Run<'a> {
    fn new(batch: Batch, output: &'a mut dyn Output) -> Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            // A second signal kills, for a camera that blocks.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { batch, output, has_frames: false, interrupted })
    }

    fn one_by_one(&mut self, files: &[PathBuf], source: &mut Source) -> Result<()> {
        let interrupted = Arc::clone(&self.interrupted);
        for input @ (_, file) in files.iter().enumerate() {
            let written = source.open(file).and_then(|mut frames| {
                let rate = frames.rate;
                let written = self.write(input, until(&interrupted, &mut frames), rate);
                self.output.end(frames.end()).context(OutputFailed).and(written)
            });
            if !self.goes_on_after(written)? {
                break;
            }
        }
        Ok(())
    }

    /// Gives the same output as [`Self::one_by_one`], but renders no video.
    fn side_by_side(&mut self, files: &[PathBuf], sources: Vec<Source>, room: usize) -> Result<()> {
        let (interrupted, needs_images) = (Arc::clone(&self.interrupted), self.batch.needs_images);
        let analyze = |source: &mut Source, file: &PathBuf, deliver: Deliver<Part>| {
            let frame = |frame: Result<AnalyzedFrame>| {
                let kept = frame.map(|all| if needs_images { all } else { all.without_images() });
                deliver(Part::Frame(kept.into()))
            };
            match source.open(file) {
                Ok(mut frames) => {
                    until(&interrupted, &mut frames).all(frame) && deliver(Part::End(frames.end()))
                }
                Err(error) => frame(Err(error)),
            };
        };
        std::thread::scope(|scope| {
            let analyzed = workers::spread(scope, files, sources, room, analyze);
            for (parts, input) in analyzed.zip(files.iter().enumerate()) {
                let mut ends = Vec::new();
                let mut frames = parts.filter_map(|part| match part {
                    Part::Frame(frame) => Some(*frame),
                    Part::End(events) => {
                        ends = events;
                        None
                    }
                });
                let written = self.write(input, &mut frames, None);
                if !written.as_ref().is_err_and(|error| error.is::<OutputFailed>()) {
                    frames.for_each(drop);
                }
                let written = self.output.end(ends).context(OutputFailed).and(written);
                if !self.goes_on_after(written)? {
                    break;
                }
            }
            Ok(())
        })
    }

    fn finish(self) -> Result<()> {
        if self.has_frames || !self.batch.progress.has_failures() {
            self.output.finish()?;
        }
        self.batch.progress.finish()
    }

    /// One input's failure is reported and does not stop the others, unless the output has failed.
    fn goes_on_after(&mut self, written: Result<()>) -> Result<bool> {
        match written {
            Err(error) if error.is::<OutputFailed>() => return Err(error),
            Err(error) => self.batch.progress.failed(&error),
            Ok(()) => {}
        }
        Ok(!self.interrupted.load(Ordering::Relaxed))
    }

    fn write(
        &mut self,
        input: (usize, &PathBuf),
        frames: impl Iterator<Item = Result<AnalyzedFrame>>,
        rate: Option<f64>,
    ) -> Result<()> {
        let mut open: Option<Recording> = None;
        for frame in frames {
            let written = match frame {
                Ok(mut frame) => {
                    let origin = &frame.origin;
                    let recording = match open.take() {
                        Some(open) if continues(&open.source, origin) => open,
                        over => {
                            over.map_or(Ok(()), Recording::finish)?;
                            self.begin(input, &mut frame, rate)?
                        }
                    };
                    self.write_frame(open.insert(recording), frame)?;
                    Ok(())
                }
                Err(error) => Err(error),
            };
            self.goes_on_after(written)?;
        }
        open.map_or(Ok(()), Recording::finish)
    }

    fn begin(
        &mut self,
        (index, input): (usize, &PathBuf),
        first: &mut AnalyzedFrame,
        rate: Option<f64>,
    ) -> Result<Recording> {
        self.output.end(std::mem::take(&mut first.earlier_ends)).context(OutputFailed)?;
        let Batch { options, video, setup, renders, needs_images, .. } = &self.batch;
        let source = first.origin.source.clone();
        let shown = footage::locate(input, &source, video.as_deref());
        let render = renders.get(&(index, shown.clone())).cloned();
        let is_video =
            has_video_extension(&shown) || (Kind::of(&shown) == Kind::Video && shown.is_file());
        let footage = (*needs_images && first.image.is_none())
            .then(|| Footage::open(&shown, options, setup))
            .transpose()?;
        let rate = rate.or(footage.as_ref().and_then(|footage| footage.rate));
        let video = render.as_ref().zip(rate).map(|(path, rate)| VideoWriter::new(path, rate));
        let linked = if is_video { Some(&*shown) } else { render.as_deref() };
        self.output.begin(&first.origin, first.decision.time, linked).context(OutputFailed)?;
        Ok(Recording { source, footage, render, video: video.transpose()? })
    }

    fn write_frame(&mut self, recording: &mut Recording, frame: AnalyzedFrame) -> Result<()> {
        let AnalyzedFrame { origin, decision, targets, image, .. } = frame;
        let image = match &mut recording.footage {
            Some(footage) => Some(footage.image(origin.frame)?),
            None => image.map(|image| (image.frame, image.camera)),
        };
        if let Some((path, (frame, camera))) = recording.render.as_ref().zip(image.as_ref()) {
            let drawn = annotated(frame, camera, &decision.faces, &targets)?;
            recording
                .video
                .as_mut()
                .map_or_else(|| drawn.write(path), |video| video.write_at(decision.time, &drawn))?;
        }
        self.batch.progress.frame_done();
        self.has_frames = true;
        let (targets, image) = (&targets, image.as_ref().map(|(frame, _)| frame));
        self.output.push(OutputFrame { origin, decision, targets, image }).context(OutputFailed)
    }
}
