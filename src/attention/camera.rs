//! One camera's attention, with its targets and its latest frame.

use super::scene::TargetPlacement;
use super::{Attention, Calibration, FrameDecision, FrameMeasurement, Scene, TargetSet};
use crate::geometry::{CameraFrames, Header};
use crate::settings::Settings;

/// The last frame that was decided.
#[derive(Default)]
pub struct LatestFrame {
    pub header: Header,
    /// The clock at the image's arrival.
    pub arrival: f64,
    pub decision: FrameDecision,
    pub scene: Scene,
    /// False before the first image, and after [`CameraAttention::interrupt`].
    pub is_live: bool,
}

impl LatestFrame {
    /// A stamp as a time on the camera's timeline. The two differ once stamps have repeated.
    pub fn time_of(&self, stamp: f64) -> f64 {
        stamp + (self.decision.time - self.header.time().unwrap_or(self.arrival))
    }
}

pub struct CameraAttention {
    pub people: Attention,
    pub targets: TargetPlacement,
    pub latest: LatestFrame,
}

impl CameraAttention {
    /// Every face starts with `calibration`.
    pub fn new(targets: TargetSet, calibration: Calibration) -> Self {
        Self {
            people: Attention::calibrated(calibration),
            targets: TargetPlacement::new(targets),
            latest: LatestFrame::default(),
        }
    }

    /// Decides the next frame and makes it the latest. Returns warnings about tf.
    pub fn update(
        &mut self,
        measured: FrameMeasurement,
        arrival: f64,
        frames: &CameraFrames,
        settings: &Settings,
    ) -> Vec<String> {
        let (scene, warnings) = self.targets.scene(frames, arrival, settings);
        let decision = self.people.update(measured, &scene, settings);
        let header = frames.image.clone();
        self.latest = LatestFrame { header, arrival, decision, scene, is_live: true };
        warnings
    }

    /// Whether frames have come, but none for `camera_timeout`.
    pub fn has_stalled(&self, clock: f64, settings: &Settings) -> bool {
        // In either direction, because a simulated clock may start again.
        self.latest.is_live && (clock - self.latest.arrival).abs() > settings.camera_timeout
    }

    /// No more frames come for now. The latest frame is left with no face, and with the events
    /// that end all looks.
    pub fn interrupt(&mut self) {
        self.latest.is_live = false;
        self.latest.decision.faces.clear();
        self.latest.decision.events = self.people.end_all();
    }
}
