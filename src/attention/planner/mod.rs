//! What planners ask of attention: wait for a pick, resolve a reference, take a calibration look.
//! Each question covers all cameras.

mod calibrating;
mod pick_wait;
mod resolve;

use anyhow::{Result, bail};
use nalgebra::Point3;

pub use calibrating::{Calibrating, CalibrationRequest, TakenLook};
pub use pick_wait::{PickProgress, PickRequest, PickWait};
pub use resolve::{Resolution, TargetQuery};

use super::{Calibration, CameraAttention, FaceDecision, LatestFrame};

/// Seconds of hysteresis between cameras, so that two people who began to look together do not
/// alternate as the looker.
const LOOKER_HYSTERESIS: f64 = 0.2;

/// The attention of every camera, by index.
pub struct Cameras<'a>(pub Vec<&'a mut CameraAttention>);

impl Cameras<'_> {
    pub fn latest(&self, camera: usize) -> &LatestFrame {
        &self.0[camera].latest
    }

    /// The faces in view, each with its frame.
    pub fn faces(&self) -> impl Iterator<Item = (&FaceDecision, &LatestFrame)> {
        let frames = self.0.iter().map(|camera| &camera.latest);
        frames.flat_map(|frame| frame.decision.faces.iter().map(move |face| (face, frame)))
    }

    pub fn any_is_live(&self) -> bool {
        self.0.iter().any(|camera| camera.latest.is_live)
    }

    /// The id that a request gives or, if that is empty, the id of the only face in view.
    pub fn face_meant(&self, id: &str) -> Result<String> {
        let faces: Vec<_> = self.faces().collect();
        match (id, faces.as_slice()) {
            ("", _) if !self.any_is_live() => bail!("no images arrive"),
            ("", [(only, _)]) => Ok(only.measured.id.clone()),
            ("", []) => bail!("no face is in view"),
            ("", faces) => bail!("{} faces are in view: give a face_id", faces.len()),
            (id, _) => Ok(id.to_owned()),
        }
    }

    /// The camera that knows a face, or else the first that is live.
    pub fn camera_of(&self, face: &str) -> usize {
        let knowing = self.0.iter().position(|camera| camera.people.knows(face));
        knowing.or_else(|| self.0.iter().position(|camera| camera.latest.is_live)).unwrap_or(0)
    }

    pub fn calibration_of(&mut self, face: &str) -> Result<&mut Calibration> {
        let camera = self.camera_of(face);
        self.0[camera].people.calibration_of(face)
    }

    /// Whoever has looked at the robot longest: their camera, and their eyes in its frame.
    pub fn looker(&self) -> Option<(usize, Point3<f64>)> {
        let cameras = self.0.iter().enumerate();
        let lookers = cameras.filter_map(|(index, camera)| Some((index, camera.people.looker()?)));
        let longest = lookers.reduce(|best, next| {
            let ((_, (best_seconds, _)), (_, (next_seconds, _))) = (best, next);
            if next_seconds > best_seconds + LOOKER_HYSTERESIS { next } else { best }
        });
        longest.map(|(camera, (_, eyes))| (camera, eyes))
    }
}
