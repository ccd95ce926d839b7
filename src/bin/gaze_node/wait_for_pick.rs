//! The action `gaze/wait_for_pick`.

use std::collections::HashMap;

use prap_gaze::attention::Surroundings;
use prap_gaze::report::{Event, EventKind, FaceReport};
use r2r::prap_gaze::action::WaitForPick::{Action, Feedback, Goal, Result as Outcome};

use crate::action_server::{Step, Task};
use crate::sight::{Latest, Sight};
use crate::situation::Situation;
use crate::{messages, stamp};

/// Seconds for which targets that were sent just before the goal may still be on their way.
const TARGETS_DUE: f64 = 1.0;

pub struct Waiting {
    goal: Goal,
    /// On the node's clock.
    deadline: f64,
    /// The time of each camera's first frame since the goal.
    first_frames: HashMap<usize, f64>,
    has_had_targets: bool,
    ambiguity: Option<Event>,
}

impl Task for Waiting {
    type Action = Action;

    fn start(goal: Goal, now: &Situation) -> Self {
        let deadline = stamp::deadline(now.clock, &goal.timeout);
        Self {
            goal,
            deadline,
            first_frames: HashMap::new(),
            has_had_targets: false,
            ambiguity: None,
        }
    }

    fn step(&mut self, now: &mut Situation) -> Step<Self> {
        let step = now.fresh.map_or(Step::Going(None), |camera| self.see_frame(now, camera));
        if matches!(step, Step::Going(_)) && now.clock >= self.deadline {
            let cause =
                if now.has_images() { "nothing was picked in time" } else { "no images arrive" };
            return Step::Aborted(self.outcome("timed_out", cause));
        }
        step
    }

    fn interrupted(&self, canceled: bool) -> Outcome {
        if canceled {
            self.outcome("canceled", "")
        } else {
            self.outcome("failed", "the node stops")
        }
    }
}

impl Waiting {
    fn see_frame(&mut self, now: &Situation, camera: usize) -> Step<Self> {
        let Latest { report, around: Surroundings { targets, .. }, output, .. } =
            &now.sights[camera].latest;
        let first_frame =
            self.first_frames.get(&camera).map_or(report.time, |first| first.min(report.time));
        self.first_frames.insert(camera, first_frame);
        let waited = report.time - first_frame;
        self.has_had_targets |= targets.iter().any(|target| self.offers(&target.name));
        if !self.has_had_targets && waited > TARGETS_DUE && !self.goal.targets.is_empty() {
            let cause = format!("none of {:?} is a target", self.goal.targets);
            return Step::Aborted(self.outcome("failed", &cause));
        }

        let asked = self.goal.face_id.clone();
        let is_asked = |face: &&FaceReport| asked.is_empty() || face.id == asked;
        // A look that was decided before the goal counts once it has lasted another dwell.
        let counts =
            |event: &&Event| event.time >= first_frame || waited >= now.settings.pick_dwell;
        for event in report
            .faces
            .iter()
            .filter(is_asked)
            .filter_map(|face| face.outcome.as_ref())
            .filter(counts)
        {
            let picked = event.target.as_ref().filter(|name| self.offers(name));
            if let Some(target) = picked.and_then(|name| targets.named(name).ok()) {
                return Step::Succeeded(Outcome {
                    outcome: "picked".into(),
                    target: target.name.clone(),
                    target_pose: output.stamped(&target.pose),
                    face_id: event.face.clone(),
                    probability: event.probability as f32,
                    ..Default::default()
                });
            }
            if event.kind == EventKind::PickAmbiguous
                && event.candidates.iter().any(|name| self.offers(name))
            {
                self.ambiguity = Some(event.clone());
            }
        }
        if self.ambiguity.is_some() && self.goal.end_if_ambiguous {
            return Step::Aborted(self.outcome("ambiguous", "the gaze fits more than one thing"));
        }
        let offered = |(face, targets)| {
            let mut attention = messages::attention(face, targets);
            attention.targets.retain(|target| self.offers(&target.name));
            attention
        };
        let faces = now.sights.iter().flat_map(|Sight { latest, .. }| {
            latest.report.faces.iter().filter(is_asked).map(|face| (face, &latest.around.targets))
        });
        Step::Going(Some(Feedback { faces: faces.map(offered).collect() }))
    }

    fn offers(&self, name: &String) -> bool {
        self.goal.targets.is_empty() || self.goal.targets.contains(name)
    }

    fn outcome(&self, outcome: &str, message: &str) -> Outcome {
        let mut result =
            Outcome { outcome: outcome.into(), message: message.into(), ..Default::default() };
        if let Some(event) = &self.ambiguity {
            (result.face_id, result.probability) = (event.face.clone(), event.probability as f32);
            result.candidates =
                event.candidates.iter().filter(|name| self.offers(name)).cloned().collect();
        }
        result
    }
}
