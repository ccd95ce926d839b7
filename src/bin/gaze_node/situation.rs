//! What the services and actions see of the worker.

use anyhow::{Result, bail};
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::report::FaceReport;
use prap_gaze::settings::Settings;

use crate::sight::Sight;
use crate::tf::{ImageFrames, Tf};

pub struct Situation<'a> {
    pub clock: f64,
    pub sights: &'a mut [Sight],
    /// The camera whose latest image is new since the last call.
    pub fresh: Option<usize>,
    pub stopping: bool,
    pub settings: &'a Settings,
    pub tf: &'a Tf,
    pub store: &'a CalibrationStore,
}

impl Situation<'_> {
    /// The id that a request gives, or if that is empty the only face in view.
    pub fn face_meant(&self, id: &str) -> Result<String> {
        let faces: Vec<&FaceReport> =
            self.sights.iter().flat_map(|sight| &sight.latest.report.faces).collect();
        match (id, faces.as_slice()) {
            ("", _) if !self.has_images() => bail!("no images arrive"),
            ("", [only]) => Ok(only.id.clone()),
            ("", []) => bail!("no face is in view"),
            ("", faces) => bail!("{} faces are in view: give a face_id", faces.len()),
            (id, _) => Ok(id.to_owned()),
        }
    }

    /// The camera that knows a face, or else the first that runs.
    pub fn camera_of(&self, face: &str) -> usize {
        let knowing = self.sights.iter().position(|sight| sight.attention.knows(face));
        knowing
            .or_else(|| self.sights.iter().position(|sight| sight.latest.is_current))
            .unwrap_or(0)
    }

    pub fn has_images(&self) -> bool {
        self.sights.iter().any(|sight| sight.latest.is_current)
    }

    /// The tf tree at a camera's latest image.
    pub fn frames(&self, camera: usize) -> ImageFrames<'_> {
        let first = (camera > 0).then_some(self.sights[0].latest.header.frame_id.as_str());
        self.tf.for_image(&self.sights[camera].latest.header, first, self.settings)
    }
}
