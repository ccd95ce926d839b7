//! Takes one calibration look from the frames to come.

use anyhow::{Context, Result, ensure};
use nalgebra::Point3;

use super::Cameras;
use crate::attention::{CalibrationLook, FaceMeasurement, LatestFrame};
use crate::settings::Settings;
use crate::support::recent::Recent;

/// Seconds for which the gaze must rest on the target.
const LOOK: f64 = 0.7;
/// Seconds after which a request that has seen no good look is given up.
const TIMEOUT: f64 = 3.0;

pub struct Calibrating {
    /// Empty until the only face in view has been chosen.
    pub face: String,
    target: String,
    /// The checksum of the weights in use.
    weights: u32,
    /// On the clock of the images' arrival.
    requested: f64,
    first_frame: Option<f64>,
    /// The face and the target's position in the frames of the last [`LOOK`] seconds.
    recent: Recent<(FaceMeasurement, Point3<f64>)>,
    /// Why the look has not been taken yet.
    pub status: String,
}

#[derive(Debug)]
pub struct TakenLook {
    /// How many looks the face's calibration now has.
    pub looks: usize,
    pub miss_deg: f64,
    pub sigma_deg: Option<f64>,
}

impl Calibrating {
    pub fn new(face: String, target: String, weights: u32, clock: f64) -> Self {
        let (recent, status) = Default::default();
        Self { face, target, weights, requested: clock, first_frame: None, recent, status }
    }

    /// `new_frame` is the camera whose latest frame has not been shown to this yet. Returns `None`
    /// to go on, and an error to give up.
    pub fn step(
        &mut self,
        cameras: &mut Cameras,
        new_frame: Option<usize>,
        clock: f64,
        settings: &Settings,
    ) -> Result<Option<TakenLook>> {
        let camera = cameras.camera_of(&cameras.face_meant(&self.face).unwrap_or_default());
        let latest = cameras.latest(camera);
        if new_frame != Some(camera) {
            let silence = clock - self.requested.max(latest.arrival);
            ensure!(silence <= settings.camera_timeout, "no images arrive");
            return Ok(None);
        }
        let time = latest.decision.time;
        let waited = time - *self.first_frame.get_or_insert(time);
        self.take(cameras, camera).map(Some).or_else(|cause| {
            self.status = format!("{cause:#}");
            (0.0..TIMEOUT).contains(&waited).then_some(None).ok_or(cause)
        })
    }

    /// Takes the look, or says why not yet.
    fn take(&mut self, cameras: &mut Cameras, camera: usize) -> Result<TakenLook> {
        self.face = cameras.face_meant(&self.face)?;
        let LatestFrame { decision, scene, .. } = cameras.latest(camera);
        let face = decision.faces.iter().find(|face| face.measured.id == self.face);
        let face = face.with_context(|| format!("the face {:?} is not in view", self.face))?;
        let point = scene.point_named(&self.target)?;
        self.recent.push(decision.time, (face.measured.clone(), point), LOOK);
        ensure!(self.recent.span() >= LOOK, "the look has not lasted {LOOK} s");

        let frames: Vec<_> = self.recent.iter().cloned().collect();
        let look = CalibrationLook::from_frames(&frames, self.weights)?;
        let calibration = cameras.calibration_of(&self.face)?;
        *calibration = calibration.with(look)?;
        let ray = frames.iter().rev().find_map(|(face, _)| calibration.correct(face));
        Ok(TakenLook {
            looks: calibration.looks().len(),
            miss_deg: look.miss_deg(),
            sigma_deg: ray.map(|ray| ray.sigma_deg()),
        })
    }
}
