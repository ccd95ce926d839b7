//! The action `gaze/wait_for_pick`.

use prap_gaze::attention::NoPick;
use prap_gaze::attention::planner::{PickProgress, PickRequest, PickWait};
use r2r::prap_gaze::action::WaitForPick::{Action, Feedback, Goal, Result as Outcome};

use super::Context;
use crate::outputs::messages;
use crate::ros::action_server::{Interruption, Step, Task};
use crate::ros::stamp;

impl Task for PickWait {
    type Action = Action;
    type Context<'a> = Context<'a>;

    fn start(
        Goal { face_id, targets, timeout, end_if_ambiguous }: Goal,
        context: &Context,
    ) -> Self {
        let deadline = stamp::deadline(context.clock, &timeout);
        Self::new(PickRequest { face: face_id, targets, deadline, end_if_ambiguous })
    }

    fn step(&mut self, context: &mut Context) -> Step<Self> {
        match self.step(&context.cameras, context.new_frame, context.clock, context.settings) {
            PickProgress::Waiting => {
                Step::Going(context.new_frame.map(|_| feedback(self, context)))
            }
            PickProgress::Picked { face, probability, target, camera } => {
                Step::Succeeded(Outcome {
                    outcome: "picked".into(),
                    target_pose: context.output_frames[camera].stamped(&target.pose),
                    target: target.name,
                    face_id: face,
                    probability: probability as f32,
                    ..Default::default()
                })
            }
            PickProgress::Ambiguous => {
                let outcome = no_pick(self, "ambiguous", "the gaze fits more than one thing");
                Step::Aborted(Outcome { reason: NoPick::Ambiguous.text().into(), ..outcome })
            }
            PickProgress::TimedOut => {
                let message = match self.main_reason() {
                    NoPick::NoImages => "no images arrive".to_owned(),
                    reason => format!("nothing was picked in time: {}", reason.text()),
                };
                Step::Aborted(no_pick(self, "timed_out", &message))
            }
            PickProgress::Failed(cause) => Step::Aborted(no_pick(self, "failed", &cause)),
        }
    }

    fn interrupted(&self, cause: Interruption) -> Outcome {
        if cause == Interruption::Canceled {
            no_pick(self, "canceled", "")
        } else {
            no_pick(self, "failed", cause.text())
        }
    }
}

fn feedback(wait: &PickWait, context: &Context) -> Feedback {
    let faces =
        context.cameras.faces().filter(|(face, _)| wait.may_pick(face)).map(|(face, frame)| {
            let mut attention = messages::attention(face, &frame.scene.targets);
            attention.targets.retain(|target| wait.offers(&target.name));
            attention
        });
    Feedback { faces: faces.collect(), reason: wait.reason.text().into() }
}

fn no_pick(wait: &PickWait, outcome: &str, message: &str) -> Outcome {
    let mut result = Outcome {
        outcome: outcome.into(),
        message: message.into(),
        reason: wait.main_reason().text().into(),
        ..Default::default()
    };
    if let Some(event) = wait.ambiguity.clone() {
        (result.face_id, result.candidates) = (event.face, event.candidates);
        result.probability = event.probability as f32;
    }
    result
}
