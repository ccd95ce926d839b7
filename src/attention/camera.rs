//! One camera's attention, with its targets and its latest frame.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::history::MEMORY;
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
    /// The span between two stamps on the camera's timeline, which differs from the stamps once
    /// those have been stuck. It ends at this frame unless it has an end, and lasts a second unless
    /// it has a start.
    pub(super) fn span(&self, start: Option<f64>, end: Option<f64>) -> Result<RangeInclusive<f64>> {
        ensure!(end.is_some() || self.is_live, "no images arrive");
        ensure!(
            start.zip(end).is_none_or(|(start, end)| start <= end),
            "the span ends before it starts"
        );
        let now = self.decision.time;
        let offset = now - self.header.time().unwrap_or(self.arrival);
        let end = end.map_or(now, |stamp| stamp + offset);
        let start = start.map_or(end - 1.0, |stamp| stamp + offset);
        let (age, lead) = (now - end, start - now);
        ensure!(age <= MEMORY, "the span ended {age:.0} s ago, and gaze is kept for {MEMORY} s");
        ensure!(lead <= 1.0, "the span starts {lead:.0} s after the last image's stamp");
        Ok(start..=end.max(start))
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
        let (mut scene, warnings) = self.targets.scene(frames, arrival, settings);
        let decision = self.people.update(measured, &mut scene, settings);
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
