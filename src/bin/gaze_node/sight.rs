//! What the worker keeps for one camera, and what it makes of that camera's images.

use anyhow::Context;
use prap_gaze::attention::{Attention, Surroundings, TargetFile};
use prap_gaze::camera::info::is_rectified;
use prap_gaze::camera::timeline::Timeline;
use prap_gaze::camera::{Camera, DepthImage, Frame};
use prap_gaze::faces::{FaceTracker, Shot};
use prap_gaze::report::{FaceReport, FrameReport};
use prap_gaze::settings::Settings;
use r2r::std_msgs::msg::Header;

use crate::health::Health;
use crate::mailbox::Arrival;
use crate::messages::OutputFrame;
use crate::scenery::Scenery;
use crate::tf::ImageFrames;
use crate::{log, stamp};

/// The last image that was processed.
#[derive(Default)]
pub struct Latest {
    pub header: Header,
    /// The node's clock at its arrival.
    pub clock: f64,
    pub report: FrameReport,
    pub around: Surroundings,
    pub output: OutputFrame,
    /// False before the first image, and while the camera is stalled or the node paused.
    pub is_current: bool,
}

/// An arrival in the library's terms.
pub struct Prepared {
    pub frame: Frame,
    pub camera: Camera,
    depth: Option<DepthImage>,
    time: f64,
}

impl Prepared {
    pub fn shot(&self) -> Shot<'_> {
        Shot {
            frame: &self.frame,
            camera: &self.camera,
            depth: self.depth.as_ref(),
            time: self.time,
        }
    }
}

pub struct Sight {
    topic: String,
    pub health: Health,
    timeline: Timeline,
    pub tracker: FaceTracker,
    pub scenery: Scenery,
    pub attention: Attention,
    pub latest: Latest,
}

impl Sight {
    pub fn new(index: usize, topic: String, health: Health, targets: &TargetFile) -> Self {
        Self {
            topic,
            health,
            timeline: Timeline::default(),
            tracker: FaceTracker::for_camera(index),
            scenery: Scenery::new(targets),
            attention: Attention::default(),
            latest: Latest::default(),
        }
    }

    /// `None` for an image that cannot be used.
    pub fn prepare(&mut self, arrival: &Arrival, settings: &Settings) -> Option<Prepared> {
        let Arrival { picture, info, depth, clock, .. } = arrival;
        self.health.lock().taken += 1;
        let frame = picture.frame().inspect_err(|error| self.skip(error)).ok()?;
        let (size, fov) = (frame.size(), settings.camera_fov_deg);
        let info = info.as_ref().context("no camera_info has arrived");
        let camera = info.and_then(|info| info.camera(size, is_rectified(&self.topic)));
        let uncalibrated = camera.as_ref().err().map(|cause| {
            format!("{cause}; assuming a field of view of {fov}° (camera_fov_deg), so distances are rough")
        });

        let ignore = |error| self.problem(&format!("depth is ignored: {error}"));
        let depth =
            depth.clone().and_then(|depth| DepthImage::new(depth, size).map_err(ignore).ok());

        let stamp = stamp::seconds(&picture.header.stamp);
        let (time, oddity) = self.timeline.time_of(stamp, *clock);
        let early = (stamp > clock + 1.0)
            .then_some("the stamps lie in the future of the node's clock; check use_sim_time");
        oddity
            .into_iter()
            .chain(early)
            .chain(uncalibrated.as_deref())
            .for_each(|text| self.problem(text));
        let mut health = self.health.lock();
        (health.refusal, health.uncalibrated, health.has_depth) =
            (None, uncalibrated, depth.is_some());
        health.frame_id.clone_from(&picture.header.frame_id);
        let camera = camera.unwrap_or_else(|_| Camera::with_field_of_view(size, fov));
        Some(Prepared { frame, camera, depth, time })
    }

    /// Decides an image's looks, and makes it the latest.
    pub fn attend(
        &mut self,
        arrival: &Arrival,
        prepared: &Prepared,
        faces: Vec<FaceReport>,
        frames: &ImageFrames,
        settings: &Settings,
    ) {
        let (header, clock) = (arrival.picture.header.clone(), arrival.clock);
        let around = self.scenery.for_image(frames, clock, settings);
        let output = frames.output(&settings.output_frame).unwrap_or_else(|error| {
            log::problem(format!("results stay in the camera's frame for now: {error}"));
            OutputFrame { header: header.clone(), ..Default::default() }
        });
        let report = self.attention.update(prepared.time, faces, &around, settings);
        self.latest = Latest { header, clock, report, around, output, is_current: true };
    }

    /// Leaves no face and no look, and in the report the events that end them.
    pub fn go_blind(&mut self) {
        self.latest.is_current = false;
        self.latest.report.faces.clear();
        self.latest.report.events = self.attention.end_all();
    }

    pub fn skip(&self, cause: &anyhow::Error) {
        let text = format!("an image is skipped: {cause:#}");
        self.problem(&text);
        self.health.lock().refusal = Some(text);
    }

    fn problem(&self, text: &str) {
        log::problem(format!("{}: {text}", self.topic));
    }
}
