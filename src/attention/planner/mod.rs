//! What planners ask of attention: wait for a pick, resolve a reference, take a calibration look.
//! Each question covers all cameras.

mod calibrating;
mod pick_wait;
mod resolve;

use anyhow::{Result, bail};

pub use calibrating::{Calibrating, CalibrationRequest, TakenLook};
pub use pick_wait::{PickProgress, PickRequest, PickWait};
pub use resolve::{Resolution, TargetQuery};

use super::{Calibration, CameraAttention, FaceDecision, LatestFrame, Liveness, Looker};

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
        let faces: Vec<_> = self.faces().filter(|(face, _)| !face.is_picture()).collect();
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

    /// Whoever has looked at the robot longest, with their camera. A face that has shown life wins
    /// over one that may be a picture.
    pub fn looker(&self) -> Option<(usize, Looker)> {
        let rank = |looker: &Looker, lead: f64| (looker.is_person, looker.seconds + lead);
        let longest_of = |(index, camera): (usize, &&mut CameraAttention)| {
            let lookers = camera.people.lookers();
            Some((
                index,
                lookers.reduce(
                    |best, next| if rank(&next, 0.0) >= rank(&best, 0.0) { next } else { best },
                )?,
            ))
        };
        let lookers = self.0.iter().enumerate().filter_map(longest_of);
        lookers.reduce(|best, next| {
            if rank(&next.1, 0.0) > rank(&best.1, LOOKER_HYSTERESIS) { next } else { best }
        })
    }

    /// See [`Attention::present`](super::Attention::present).
    pub fn present(&self) -> impl Iterator<Item = (&str, Liveness, bool)> {
        self.0.iter().flat_map(|camera| camera.people.present())
    }
}
