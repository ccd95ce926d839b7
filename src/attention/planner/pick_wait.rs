//! Waits until somebody picks one of the offered objects.

use std::collections::{BTreeMap, HashMap};

use super::Cameras;
use crate::attention::{Event, EventKind, FaceDecision, LatestFrame, NoPick, Target};
use crate::settings::Settings;

/// Seconds for which targets that were sent just before the request may still be on their way.
const TARGETS_DUE: f64 = 1.0;

/// Seconds for which the face may be missing, as it is for a moment after a camera has stalled.
const FACE_DUE: f64 = 0.5;

pub struct PickRequest {
    /// Only this face may pick. Empty for anybody.
    pub face: String,
    /// Only these may be picked. Empty for any target.
    pub targets: Vec<String>,
    /// On the clock of the images' arrival.
    pub deadline: f64,
    pub end_if_ambiguous: bool,
}

#[derive(Debug, PartialEq)]
pub enum PickProgress {
    Waiting,
    /// The target's pose is that of the camera's latest frame.
    Picked {
        face: String,
        probability: f64,
        target: Target,
        camera: usize,
    },
    Ambiguous,
    TimedOut,
    Failed(String),
}

pub struct PickWait {
    request: PickRequest,
    /// The time of each camera's first frame since the request.
    first_frames: HashMap<usize, f64>,
    has_had_targets: bool,
    face_missing_since: Option<f64>,
    /// The last ambiguous look, with only the offered objects as its candidates.
    pub ambiguity: Option<Event>,
    /// Why nothing has been picked yet, and for how many frames each reason has held.
    pub reason: NoPick,
    frames_by_reason: BTreeMap<NoPick, u64>,
}

impl PickWait {
    pub fn new(request: PickRequest) -> Self {
        let (first_frames, reason, frames_by_reason) = Default::default();
        Self {
            request,
            first_frames,
            has_had_targets: false,
            face_missing_since: None,
            ambiguity: None,
            reason,
            frames_by_reason,
        }
    }

    /// `new_frame` is the camera whose latest frame has not been shown to this yet.
    pub fn step(
        &mut self,
        cameras: &Cameras,
        new_frame: Option<usize>,
        clock: f64,
        settings: &Settings,
    ) -> PickProgress {
        let progress = new_frame.map_or(PickProgress::Waiting, |camera| {
            self.see_frame(cameras.latest(camera), camera, settings)
        });
        let faces = cameras.faces().filter(|(face, _)| self.may_pick(face));
        let without_face = if cameras.any_is_live() { NoPick::NoFace } else { NoPick::NoImages };
        self.reason = faces.map(|(face, _)| self.reason_of(face)).max().unwrap_or(without_face);
        if new_frame.is_some() {
            *self.frames_by_reason.entry(self.reason).or_default() += 1;
        }
        let face = &self.request.face;
        let is_there = face.is_empty()
            || !cameras.any_is_live()
            || cameras.present().any(|(id, ..)| id == face);
        let missing_since =
            if is_there { clock } else { *self.face_missing_since.get_or_insert(clock) };
        self.face_missing_since.take_if(|_| is_there);
        match progress {
            PickProgress::Waiting if clock - missing_since > FACE_DUE => {
                PickProgress::Failed(format!("the face {face:?} has left, or is not known"))
            }
            PickProgress::Waiting if clock >= self.request.deadline => PickProgress::TimedOut,
            progress => progress,
        }
    }

    /// The reason that has held for the most frames, unless the images have stopped.
    pub fn main_reason(&self) -> NoPick {
        let commonest = self.frames_by_reason.iter().max_by_key(|(_, frames)| **frames);
        commonest
            .filter(|_| self.reason != NoPick::NoImages)
            .map_or(self.reason, |(reason, _)| *reason)
    }

    fn reason_of(&self, face: &FaceDecision) -> NoPick {
        match &face.outcome {
            Some(Event { target: Some(name), .. }) if self.offers(name) => NoPick::NoRest,
            Some(event) if event.candidates.iter().any(|name| self.offers(name)) => {
                NoPick::Ambiguous
            }
            Some(_) => NoPick::NotOffered,
            None => face.no_pick,
        }
    }

    pub fn offers(&self, name: &String) -> bool {
        self.request.targets.is_empty() || self.request.targets.contains(name)
    }

    pub fn may_pick(&self, face: &FaceDecision) -> bool {
        self.request.face.is_empty() || face.measured.id == self.request.face
    }

    fn see_frame(
        &mut self,
        frame: &LatestFrame,
        camera: usize,
        settings: &Settings,
    ) -> PickProgress {
        let (time, targets) = (frame.decision.time, &frame.scene.targets);
        let first_frame = self.first_frames.get(&camera).map_or(time, |first| first.min(time));
        self.first_frames.insert(camera, first_frame);
        let waited = time - first_frame;
        self.has_had_targets |= targets.objects().any(|target| self.offers(&target.name));
        if !self.has_had_targets && waited > TARGETS_DUE && !self.request.targets.is_empty() {
            return PickProgress::Failed(format!("none of {:?} is a target", self.request.targets));
        }

        // A look that was decided before the request counts once it has lasted another dwell.
        let counts = |event: &Event| event.time >= first_frame || waited >= settings.pick_dwell;
        let faces = frame.decision.faces.iter().filter(|face| self.may_pick(face));
        let outcomes: Vec<_> =
            faces.filter_map(|face| face.outcome.clone()).filter(counts).collect();
        for mut event in outcomes {
            let picked = event.target.as_ref().filter(|name| self.offers(name));
            if let Some(target) = picked.and_then(|name| targets.named(name).ok()) {
                let Event { face, probability, .. } = event;
                return PickProgress::Picked { face, probability, target: target.clone(), camera };
            }
            event.candidates.retain(|name| self.offers(name));
            if event.kind == EventKind::PickAmbiguous && !event.candidates.is_empty() {
                self.ambiguity = Some(event);
            }
        }
        match self.ambiguity.is_some() && self.request.end_if_ambiguous {
            true => PickProgress::Ambiguous,
            false => PickProgress::Waiting,
        }
    }
}
