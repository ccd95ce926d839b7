//! What the services and actions see of the worker.

use anyhow::{Result, bail};
use prap_gaze::attention::{Attention, Surroundings};
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::report::FrameReport;
use prap_gaze::settings::Settings;
use r2r::std_msgs::msg::Header;

use crate::messages::OutputFrame;
use crate::tf::Tf;

/// The last image that was processed.
#[derive(Default)]
pub struct Latest {
    pub header: Header,
    /// The node's clock at its arrival.
    pub clock: f64,
    pub report: FrameReport,
    pub around: Surroundings,
    pub output: OutputFrame,
    /// False before the first image and while the camera is stalled.
    pub is_current: bool,
}

pub struct Situation<'a> {
    pub clock: f64,
    pub latest: &'a Latest,
    /// Whether `latest` is new since the last call.
    pub new_frame: bool,
    pub stopping: bool,
    pub attention: &'a mut Attention,
    pub settings: &'a Settings,
    pub tf: &'a Tf,
    pub store: &'a CalibrationStore,
}

impl Situation<'_> {
    /// The id that a request gives, or if that is empty the only face in view.
    pub fn face_meant(&self, id: &str) -> Result<String> {
        match (id, self.latest.report.faces.as_slice()) {
            ("", _) if !self.latest.is_current => bail!("no images arrive"),
            ("", [only]) => Ok(only.id.clone()),
            ("", []) => bail!("no face is in view"),
            ("", faces) => bail!("{} faces are in view: give a face_id", faces.len()),
            (id, _) => Ok(id.to_owned()),
        }
    }
}
