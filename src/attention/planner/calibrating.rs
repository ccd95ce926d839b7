//! Takes one calibration look, from the frames to come or from a span in the past.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Point3;

use super::Cameras;
use crate::attention::blinks::LONGEST_BLINK;
use crate::attention::calibration::MIN_FRAMES;
use crate::attention::history::PastBelief;
use crate::attention::people::unknown;
use crate::attention::{CalibrationLook, GazeSample, LatestFrame};
use crate::settings::Settings;

/// Seconds for which the gaze must rest on the target.
const LOOK: f64 = 0.7;
/// Seconds after which a request that has seen no good look is given up.
const TIMEOUT: f64 = 3.0;

#[derive(Default)]
pub struct CalibrationRequest {
    /// Empty for the only face in view.
    pub face: String,
    /// A target or a part of the robot. Empty for the lens.
    pub target: String,
    /// The stamps of a look in the past. Without either, the look is still to come.
    pub start: Option<f64>,
    pub end: Option<f64>,
}

pub struct Calibrating {
    pub request: CalibrationRequest,
    /// The checksum of the weights in use.
    weights: u32,
    /// On the clock of the images' arrival.
    requested: f64,
    first_frame: Option<f64>,
    /// Why the look has not been taken yet.
    pub status: String,
}

#[derive(Debug)]
pub struct TakenLook {
    /// How many looks the face's calibration now has.
    pub looks: usize,
    pub miss_deg: f64,
    pub sigma_deg: f64,
}

type Frames = Vec<(GazeSample, Point3<f64>)>;

impl Calibrating {
    pub fn new(request: CalibrationRequest, weights: u32, clock: f64) -> Self {
        Self { request, weights, requested: clock, first_frame: None, status: String::new() }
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
        if self.request.start.or(self.request.end).is_some() {
            self.request.face = cameras.face_meant(&self.request.face)?;
            let frames = self.past_frames(cameras)?;
            return self.take(cameras, frames).map(Some);
        }
        let camera = cameras.camera_of(&cameras.face_meant(&self.request.face).unwrap_or_default());
        let latest = cameras.latest(camera);
        if new_frame != Some(camera) {
            let silence = clock - self.requested.max(latest.arrival);
            ensure!(silence <= settings.camera_timeout, "no images arrive");
            return Ok(None);
        }
        let time = latest.decision.time;
        let first_frame = *self.first_frame.get_or_insert(time);
        let frames = self.latest_frames(cameras, camera, first_frame);
        frames.and_then(|frames| self.take(cameras, frames)).map(Some).or_else(|cause| {
            self.status = format!("{cause:#}");
            (0.0..TIMEOUT).contains(&(time - first_frame)).then_some(None).ok_or(cause)
        })
    }

    /// The fewest of the latest frames that make a look, or why there are not enough yet.
    fn latest_frames(
        &mut self,
        cameras: &Cameras,
        camera: usize,
        first_frame: f64,
    ) -> Result<Frames> {
        self.request.face = cameras.face_meant(&self.request.face)?;
        let (id, LatestFrame { decision, scene, .. }) =
            (&self.request.face, cameras.latest(camera));
        let face = decision.faces.iter().find(|face| face.measured.id == *id);
        let face = face.with_context(|| format!("the face {id:?} is not in view"))?;
        let point_now = scene.point_named(&self.request.target)?;
        ensure!(face.ray.is_some(), "the eyes were closed or hidden");
        let (mut frames, mut later) = (Frames::new(), decision.time);
        for past in cameras.0[camera].people.history_of(id).rev() {
            let time = past.sample.time;
            if time < first_frame || later - time > LONGEST_BLINK {
                break;
            }
            later = time;
            frames.insert(
                0,
                (past.sample, past.point_named(&self.request.target).unwrap_or(point_now)),
            );
            if decision.time - time >= LOOK && frames.len() >= MIN_FRAMES {
                return Ok(frames);
            }
        }
        bail!("the look has not lasted {LOOK} s")
    }

    /// With the target where it was then, since it may have been moved or taken away.
    fn past_frames(&self, cameras: &Cameras) -> Result<Frames> {
        let CalibrationRequest { face, target, start, end } = &self.request;
        let camera = &cameras.0[cameras.camera_of(face)];
        ensure!(camera.people.knows(face), unknown(face));
        let span = camera.latest.span(*start, *end)?;
        let within = camera.people.history_of(face).filter(|past| span.contains(&past.sample.time));
        let beliefs: Vec<_> = within.collect();
        let seen = beliefs.len();
        ensure!(seen >= MIN_FRAMES, "the eyes were seen in only {seen} frames of that span");
        let place = |past: &&PastBelief| past.point_named(target);
        let usual = beliefs
            .iter()
            .find_map(place)
            .map_or_else(|| camera.latest.scene.point_named(target), Ok)?;
        Ok(beliefs.iter().map(|past| (past.sample, place(past).unwrap_or(usual))).collect())
    }

    fn take(&self, cameras: &mut Cameras, frames: Frames) -> Result<TakenLook> {
        let (last, _) = *frames.last().context("the look has no frames")?;
        let look = CalibrationLook::from_frames(
            &Vec::from_iter(frames.into_iter().map(Some)),
            self.weights,
        )?;
        let calibration = cameras.calibration_of(&self.request.face)?;
        *calibration = calibration.with(look)?;
        let sigma_deg = calibration.correct(&last).sigma_deg();
        Ok(TakenLook { looks: calibration.looks().len(), miss_deg: look.miss_deg(), sigma_deg })
    }
}
