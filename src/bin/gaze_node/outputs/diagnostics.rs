//! `/diagnostics` (REP-107): one status for each camera, and one for the node.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::settings::Settings;
use r2r::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
use r2r::std_msgs::msg::Header;
use r2r::{Node, Publisher, QosProfile};

use crate::ros::{log, stamp};

const PERIOD: Duration = Duration::from_secs(1);
const OK: u8 = DiagnosticStatus::OK as u8;
const WARN: u8 = DiagnosticStatus::WARN as u8;
const ERROR: u8 = DiagnosticStatus::ERROR as u8;

/// What became of an image that the worker got to.
pub enum ImageOutcome {
    Skipped(String),
    Processed {
        /// From its arrival to its results, and the part of that which the worker spent on it.
        latency: Duration,
        work: Duration,
        frame_id: String,
        uncalibrated: Option<String>,
        has_depth: bool,
    },
}

#[derive(Default)]
pub struct CameraHealth {
    topic: String,
    /// Images since the start: those that arrived, and those that the worker got to.
    pub received: u64,
    taken: u64,
    /// Of the images that were processed since the last report.
    latencies: Vec<Duration>,
    work: Duration,
    frame_id: String,
    /// Why no image arrives, why the last was skipped, and why it had no calibration.
    pub silence: Option<String>,
    refusal: Option<String>,
    uncalibrated: Option<String>,
    has_depth: bool,
}

impl CameraHealth {
    fn count(&mut self, outcome: ImageOutcome) {
        self.taken += 1;
        match outcome {
            ImageOutcome::Skipped(cause) => self.refusal = Some(cause),
            ImageOutcome::Processed { latency, work, frame_id, uncalibrated, has_depth } => {
                self.latencies.push(latency);
                self.work += work;
                (self.frame_id, self.has_depth) = (frame_id, has_depth);
                (self.refusal, self.uncalibrated) = (None, uncalibrated);
            }
        }
    }
}

pub struct Diagnostics {
    publisher: Publisher<DiagnosticArray>,
    node_name: String,
    device: String,
    cameras: Vec<CameraHealth>,
    /// From the worker, with the camera's index.
    outcomes: Receiver<(usize, ImageOutcome)>,
    reported: Instant,
}

impl Diagnostics {
    pub fn advertise(
        node: &mut Node,
        device: String,
        image_topics: &[String],
        outcomes: Receiver<(usize, ImageOutcome)>,
    ) -> Result<Self> {
        Ok(Self {
            publisher: node.create_publisher("/diagnostics", QosProfile::default())?,
            node_name: node.fully_qualified_name()?.trim_start_matches('/').to_owned(),
            device,
            cameras: (image_topics.iter().cloned())
                .map(|topic| CameraHealth { topic, ..Default::default() })
                .collect(),
            outcomes,
            reported: Instant::now(),
        })
    }

    pub fn camera(&mut self, index: usize) -> &mut CameraHealth {
        &mut self.cameras[index]
    }

    pub fn report_if_due(&mut self, clock: f64, settings: &Settings, ros4hri: &str) -> Result<()> {
        let elapsed = self.reported.elapsed();
        if elapsed < PERIOD {
            return Ok(());
        }
        self.reported = Instant::now();
        for (index, outcome) in self.outcomes.try_iter() {
            self.cameras[index].count(outcome);
        }
        let camera = |health| self.camera_status(health, elapsed, settings.paused);
        let status = self
            .cameras
            .iter()
            .map(camera)
            .chain([self.pipeline_status(settings, ros4hri)])
            .collect();
        for health in &mut self.cameras {
            (health.latencies, health.work) = Default::default();
        }
        let header = Header { stamp: stamp::time(clock), ..Default::default() };
        Ok(self.publisher.publish(&DiagnosticArray { header, status })?)
    }

    fn camera_status(
        &self,
        health: &CameraHealth,
        elapsed: Duration,
        paused: bool,
    ) -> DiagnosticStatus {
        let (mut latencies, work) = (health.latencies.clone(), health.work);
        latencies.sort();
        let milliseconds = |time: Option<&Duration>| {
            time.map_or("none".into(), |time| format!("{:.2}", time.as_secs_f64() * 1e3))
        };
        let (level, message) =
            match (health.silence.as_ref().or(health.refusal.as_ref()), &health.uncalibrated) {
                _ if paused => (OK, "paused"),
                (Some(fault), _) => (ERROR, fault.as_str()),
                _ if health.taken == 0 => (WARN, "waiting for the first image"),
                (_, Some(assumption)) => (WARN, assumption.as_str()),
                _ => (OK, "running"),
            };
        let calibration = match health.uncalibrated {
            _ if health.taken == 0 => "none",
            Some(_) => "assumed",
            None => "camera_info",
        };
        let values = [
            ("rate_hz", format!("{:.1}", latencies.len() as f64 / elapsed.as_secs_f64())),
            ("latency_ms", milliseconds(latencies.get(latencies.len() / 2))),
            ("max_latency_ms", milliseconds(latencies.last())),
            ("work_ms", milliseconds(work.checked_div(latencies.len() as u32).as_ref())),
            ("received_frames", health.received.to_string()),
            ("dropped_frames", health.received.saturating_sub(health.taken).to_string()),
            ("calibration", calibration.into()),
            ("distance_from", if health.has_depth { "depth" } else { "face size" }.into()),
        ];
        DiagnosticStatus {
            hardware_id: health.frame_id.clone(),
            ..self.status(&format!("camera {}", health.topic), level, message, values)
        }
    }

    fn pipeline_status(&self, settings: &Settings, ros4hri: &str) -> DiagnosticStatus {
        let problems = log::present_problems();
        let (level, message) = match problems.last() {
            Some(newest) => (WARN, newest.as_str()),
            None => (OK, if settings.paused { "paused" } else { "running" }),
        };
        let model = if settings.model.is_empty() { "packaged" } else { &settings.model };
        let values =
            [("device", self.device.clone()), ("model", model.into()), ("ros4hri", ros4hri.into())];
        let values =
            values.into_iter().chain(problems.iter().map(|text| ("problem", text.clone())));
        DiagnosticStatus {
            hardware_id: self.device.clone(),
            ..self.status("pipeline", level, message, values)
        }
    }

    fn status(
        &self,
        part: &str,
        level: u8,
        message: &str,
        values: impl IntoIterator<Item = (&'static str, String)>,
    ) -> DiagnosticStatus {
        DiagnosticStatus {
            level,
            name: format!("{}: {part}", self.node_name),
            message: message.into(),
            hardware_id: String::new(),
            values: values
                .into_iter()
                .map(|(key, value)| KeyValue { key: key.into(), value })
                .collect(),
        }
    }
}
