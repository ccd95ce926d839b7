//! The action `gaze/calibrate` and the service `gaze/manage_calibration`.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Point3;
use prap_gaze::gaze::{Calibration, KnownLook};
use prap_gaze::recent::Recent;
use prap_gaze::report::FaceReport;
use r2r::prap_gaze::action::Calibrate::{Action, Feedback, Goal, Result as Outcome};
use r2r::prap_gaze::srv::ManageCalibration::{Request, Response};

use crate::action_server::{Step, Task};
use crate::sight::Latest;
use crate::situation::Situation;

/// Seconds for which the gaze must rest on the target.
const LOOK: f64 = 0.7;
/// Seconds after which a goal that has seen no good look is given up.
const PATIENCE: f64 = 3.0;

pub struct Calibrating {
    goal: Goal,
    /// On the node's clock.
    started: f64,
    first_frame: Option<f64>,
    /// The frames that span the last [`LOOK`]: the face and where its target was.
    recent: Recent<(FaceReport, Point3<f64>)>,
}

impl Task for Calibrating {
    type Action = Action;

    fn start(goal: Goal, now: &Situation) -> Self {
        Self { goal, started: now.clock, first_frame: None, recent: Recent::default() }
    }

    fn step(&mut self, now: &mut Situation) -> Step<Self> {
        let meant = now.face_meant(&self.goal.face_id).unwrap_or_default();
        let camera = now.camera_of(&meant);
        let latest = &now.sights[camera].latest;
        if now.fresh != Some(camera) {
            let silent = now.clock - self.started.max(latest.clock) > now.settings.camera_timeout;
            return if silent {
                Step::Aborted(self.refused("no images arrive"))
            } else {
                Step::Going(None)
            };
        }
        let time = latest.report.time;
        let waited = time - *self.first_frame.get_or_insert(time);
        match self.see_frame(now, camera) {
            Ok(outcome) => Step::Succeeded(outcome),
            Err(error) if (0.0..PATIENCE).contains(&waited) => {
                Step::Going(Some(Feedback { status: format!("{error:#}") }))
            }
            Err(error) => Step::Aborted(self.refused(&format!("{error:#}"))),
        }
    }

    fn interrupted(&self, canceled: bool) -> Outcome {
        self.refused(if canceled { "canceled" } else { "the node stops" })
    }
}

impl Calibrating {
    /// Takes the look, or says why not yet.
    fn see_frame(&mut self, now: &mut Situation, camera: usize) -> Result<Outcome> {
        self.goal.face_id = now.face_meant(&self.goal.face_id)?;
        let Latest { report, around, .. } = &now.sights[camera].latest;
        let id = &self.goal.face_id;
        let face = report.faces.iter().find(|face| face.id == *id);
        let face = face.with_context(|| format!("the face {id:?} is not in view"))?;
        self.recent.push(report.time, (face.clone(), around.point_named(&self.goal.target)?), LOOK);
        ensure!(self.recent.span() >= LOOK, "the look has not lasted {LOOK} s");

        let frames: Vec<_> = self.recent.iter().cloned().collect();
        let look = KnownLook::from_frames(&frames, now.store.weights)?;
        let calibration = calibration_of(now, id)?;
        *calibration = calibration.with(look)?;
        let aim = frames.iter().rev().find_map(|(face, _)| calibration.correct(face));
        Ok(Outcome {
            accepted: true,
            message: String::new(),
            face_id: id.clone(),
            looks: calibration.looks().len() as u32,
            miss_deg: look.miss_deg() as f32,
            sigma_deg: aim.map_or(f32::NAN, |aim| aim.sigma_deg() as f32),
        })
    }

    fn refused(&self, cause: &str) -> Outcome {
        Outcome { message: cause.into(), face_id: self.goal.face_id.clone(), ..Default::default() }
    }
}

fn calibration_of<'a>(now: &'a mut Situation, face: &str) -> Result<&'a mut Calibration> {
    now.sights[now.camera_of(face)].attention.calibration_of(face)
}

pub fn manage(request: &Request, now: &mut Situation) -> Response {
    let Request { operation, face_id, name, overwrite } = request;
    let mut manage = || -> Result<String> {
        let (store, face) = (now.store, now.face_meant(face_id));
        match operation.as_str() {
            "save" => {
                let path = store.save(name, calibration_of(now, &face?)?, *overwrite)?;
                return Ok(path.display().to_string());
            }
            "load" => *calibration_of(now, &face?)? = store.load(name)?,
            "forget" => *calibration_of(now, &face?)? = Calibration::default(),
            "delete" => store.delete(name)?,
            other => bail!("the operation is {other:?}, but must be save, load, forget or delete"),
        }
        Ok(String::new())
    };
    let result = manage();
    Response {
        success: result.is_ok(),
        message: result.unwrap_or_else(|error| format!("{error:#}")),
    }
}
