//! `/diagnostics` (REP-107): one status for each camera, and one for the node.

use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::settings::Settings;
use r2r::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
use r2r::std_msgs::msg::Header;
use r2r::{Node, Publisher, QosProfile};

use crate::health::Health;
use crate::{log, stamp};

const PERIOD: Duration = Duration::from_secs(1);
const OK: u8 = DiagnosticStatus::OK as u8;
const WARN: u8 = DiagnosticStatus::WARN as u8;
const ERROR: u8 = DiagnosticStatus::ERROR as u8;

pub struct Diagnostics {
    publisher: Publisher<DiagnosticArray>,
    node_name: String,
    device: String,
    /// Each with its image topic.
    cameras: Vec<(String, Health)>,
    reported: Instant,
}

impl Diagnostics {
    pub fn advertise(
        node: &mut Node,
        device: String,
        cameras: Vec<(String, Health)>,
    ) -> Result<Self> {
        Ok(Self {
            publisher: node.create_publisher("/diagnostics", QosProfile::default())?,
            node_name: node.fully_qualified_name()?.trim_start_matches('/').to_owned(),
            device,
            cameras,
            reported: Instant::now(),
        })
    }

    pub fn report_if_due(&mut self, clock: f64, settings: &Settings, ros4hri: &str) -> Result<()> {
        let elapsed = self.reported.elapsed();
        if elapsed < PERIOD {
            return Ok(());
        }
        self.reported = Instant::now();
        let camera = |(topic, health): &(String, Health)| {
            self.camera(topic, health, elapsed, settings.paused)
        };
        let status =
            self.cameras.iter().map(camera).chain([self.pipeline(settings, ros4hri)]).collect();
        let header = Header { stamp: stamp::time(clock), ..Default::default() };
        Ok(self.publisher.publish(&DiagnosticArray { header, status })?)
    }

    fn camera(
        &self,
        topic: &str,
        health: &Health,
        elapsed: Duration,
        paused: bool,
    ) -> DiagnosticStatus {
        let mut health = health.lock();
        let (mut latencies, work) =
            (std::mem::take(&mut health.latencies), std::mem::take(&mut health.work));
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
            ..self.status(&format!("camera {topic}"), level, message, values)
        }
    }

    fn pipeline(&self, settings: &Settings, ros4hri: &str) -> DiagnosticStatus {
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
