//! The action `gaze/calibrate` and the service `gaze/manage_calibration`.

use anyhow::{Result, bail};
use prap_gaze::attention::Calibration;
use prap_gaze::attention::planner::{Calibrating, CalibrationRequest};
use r2r::prap_gaze::action::Calibrate::{Action, Feedback, Goal, Result as Outcome};
use r2r::prap_gaze::srv::ManageCalibration::{Request, Response};

use super::Context;
use crate::ros::action_server::{Interruption, Step, Task};
use crate::ros::stamp;

impl Task for Calibrating {
    type Action = Action;
    type Context<'a> = Context<'a>;

    fn start(goal: Goal, context: &Context) -> Self {
        let (start, end) = (stamp::of(&goal.start), stamp::of(&goal.end));
        let request = CalibrationRequest { face: goal.face_id, target: goal.target, start, end };
        Self::new(request, context.store.weights, context.clock)
    }

    fn step(&mut self, context: &mut Context) -> Step<Self> {
        let Context { cameras, new_frame, clock, settings, .. } = context;
        match self.step(cameras, *new_frame, *clock, settings) {
            Ok(Some(look)) => Step::Succeeded(Outcome {
                accepted: true,
                message: String::new(),
                face_id: self.request.face.clone(),
                looks: look.looks as u32,
                miss_deg: look.miss_deg as f32,
                sigma_deg: look.sigma_deg as f32,
            }),
            Ok(None) => Step::Going(new_frame.map(|_| Feedback { status: self.status.clone() })),
            Err(error) => Step::Aborted(refusal(self, &format!("{error:#}"))),
        }
    }

    fn interrupted(&self, cause: Interruption) -> Outcome {
        refusal(self, cause.text())
    }
}

fn refusal(task: &Calibrating, cause: &str) -> Outcome {
    Outcome { message: cause.into(), face_id: task.request.face.clone(), ..Default::default() }
}

pub fn manage(request: &Request, Context { cameras, store, .. }: &mut Context) -> Response {
    let Request { operation, face_id, name, overwrite } = request;
    let mut manage = || -> Result<String> {
        let calibration =
            cameras.face_meant(face_id).and_then(|face| cameras.calibration_of(&face));
        match operation.as_str() {
            "save" => return Ok(store.save(name, calibration?, *overwrite)?.display().to_string()),
            "load" => *calibration? = store.load(name)?,
            "forget" => *calibration? = Calibration::default(),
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
