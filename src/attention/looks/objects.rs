//! Which object one face looks at, and when that look becomes a pick.

use std::collections::VecDeque;

use super::{ENTER, FaceFrame, Gap, Look, STAY};
use crate::attention::belief::Belief;
use crate::attention::fixation::{GazeTrace, LEAD_IN, TimedDirection};
use crate::attention::history::{PastBelief, mean_probabilities};
use crate::attention::{Event, EventKind, GazeSample, Target};
use crate::settings::Settings;

/// A look stays with its object until another is this many times as likely.
const SWITCH_ODDS: f64 = 3.0;
/// Resting eyes roam over this share of an object's angular radius.
const ROAMING: f64 = 0.6;

/// Whether the likeliest object, with the probability `lead`, may be picked.
pub fn is_clear(lead: f64, any_object: f64, robot: f64, settings: &Settings) -> bool {
    any_object > ENTER && lead >= settings.pick_confidence * (any_object + robot)
}

struct ObjectLook {
    look: Look,
    target: Target,
    /// The frames of the last `pick.dwell`. Their directions are relative to the object's, so that
    /// eyes which follow a moving object rest.
    trace: GazeTrace<PastBelief>,
    /// Whether the latest gaze was on it.
    is_shown: bool,
    outcome: Option<Event>,
}

/// At most one of the looks has started; others wait for their dwell.
#[derive(Default)]
pub struct ObjectLooks(Vec<ObjectLook>);

impl ObjectLooks {
    /// Moves the looks on by one sample, which a suspected blink may have held back until now.
    pub fn update(
        &mut self,
        now: &FaceFrame,
        past: &PastBelief,
        belief: &Belief,
        earlier: &VecDeque<PastBelief>,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        let (sample, time) = (&past.sample, past.sample.time);
        let shown = self.shown(belief, time);
        for look in &mut self.0 {
            if look.look.frames == 0 {
                // A new look needs to know how the gaze came to it.
                let first = earlier.partition_point(|past| past.sample.time < time - LEAD_IN);
                earlier.range(first..).for_each(|past| look.follow(past, settings));
            }
            look.is_shown = shown.is_some_and(|(target, _)| target.name == look.target.name);
            if let Some((target, probability)) = shown.filter(|_| look.is_shown) {
                look.target = target.clone();
                look.look.confirm(time, probability);
            }
            // Also while the gaze is elsewhere, so that looking away and back is no rest.
            look.follow(past, settings);
        }
        self.end_if(now, events, |look| {
            !look.is_shown && look.look.miss(time, Gap::Elsewhere, settings.pick_release)
        });
        let Some(current) = self.0.iter_mut().find(|look| look.is_shown) else { return };

        let mut decided = Vec::new();
        let starts = !current.look.started && current.look.has_lasted(settings.pick_dwell / 3.0);
        if starts {
            current.look.started = true;
            decided.push(current.event(EventKind::ObjectLookStarted, now));
        }
        let roaming_deg = ROAMING * current.target.angular_radius_deg(&sample.origin);
        if current.look.has_lasted(settings.pick_dwell) && !current.has_picked() {
            decided.extend(current.decide(now, roaming_deg, settings));
        }
        self.end_if(now, events, |look| starts && !look.is_shown);
        events.append(&mut decided);
    }

    /// Moves the looks on by one frame that shows no gaze.
    pub fn miss(
        &mut self,
        now: &FaceFrame,
        gap: Gap,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        self.end_if(now, events, |look| look.look.miss(now.time, gap, settings.pick_release));
    }

    /// The gaze has been elsewhere, so every dwell starts again.
    pub fn restart_dwells(&mut self) {
        self.0.iter_mut().for_each(|look| look.trace = GazeTrace::default());
    }

    /// The pick or the ambiguity, new or not, of the look that the latest gaze was on.
    pub fn outcome(&self) -> Option<&Event> {
        self.0.iter().find(|look| look.is_shown)?.outcome.as_ref()
    }

    /// The object whose look this frame shows. A new one gets a look that waits for its dwell.
    fn shown<'a>(&mut self, belief: &Belief<'a>, time: f64) -> Option<(&'a Target, f64)> {
        let &(leader, lead) = belief.objects.first()?;
        let going_on = self.0.iter().find_map(|look| {
            let same = belief.objects.iter().find(|(target, _)| target.name == look.target.name)?;
            let needed = if look.look.started { STAY } else { ENTER };
            (belief.any_object() > needed && same.1 * SWITCH_ODDS >= lead).then_some(*same)
        });
        if going_on.is_some() || belief.any_object() <= ENTER {
            return going_on;
        }
        self.0.push(ObjectLook {
            look: Look::new(time),
            target: leader.clone(),
            trace: GazeTrace::default(),
            is_shown: true,
            outcome: None,
        });
        Some((leader, lead))
    }

    pub fn end(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        self.end_if(now, events, |_| true);
    }

    fn end_if(
        &mut self,
        now: &FaceFrame,
        events: &mut Vec<Event>,
        over: impl FnMut(&mut ObjectLook) -> bool,
    ) {
        let ended = self.0.extract_if(.., over).filter(|look| look.look.started);
        events.extend(ended.map(|look| look.event(EventKind::ObjectLookEnded, now)));
    }

    /// The object of the look that has started.
    pub fn target(&self) -> Option<&str> {
        self.0.iter().find(|look| look.look.started).map(|look| look.target.name.as_str())
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }
}

impl ObjectLook {
    fn event(&self, kind: EventKind, now: &FaceFrame) -> Event {
        Event {
            target: Some(self.target.name.clone()),
            target_pose: Some(self.target.pose),
            ..self.look.event(kind, now)
        }
    }

    fn follow(&mut self, past: &PastBelief, settings: &Settings) {
        let GazeSample { origin, ray, fixed_from_camera, .. } = past.sample;
        let centre = past.point_named(&self.target.name).unwrap_or(self.target.centre());
        let direction = fixed_from_camera * (ray.direction - (centre - origin).normalize());
        if !self.has_picked() {
            let point = TimedDirection::new(&past.sample, direction);
            self.trace.push(point, past.clone(), settings.pick_dwell);
        }
    }

    fn has_picked(&self) -> bool {
        self.outcome.as_ref().is_some_and(|event| event.kind == EventKind::ObjectPicked)
    }

    /// If the gaze rests: a pick, or else the look's one `pick_ambiguous`.
    fn decide(&mut self, now: &FaceFrame, roaming_deg: f64, settings: &Settings) -> Option<Event> {
        let beliefs = self.trace.rest(roaming_deg)?.iter();
        let means = mean_probabilities(beliefs.clone());
        let objects: f64 = means.iter().map(|(_, mean)| mean).sum();
        let robot = beliefs.clone().map(PastBelief::robot).sum::<f64>() / beliefs.len() as f64;
        let &(best, lead) = means.first()?;

        let event = if best == self.target.name && is_clear(lead, objects, robot, settings) {
            Event { probability: lead, ..self.event(EventKind::ObjectPicked, now) }
        } else if self.outcome.is_none() {
            let doubt = (1.0 - settings.pick_confidence) / 4.0;
            let likely = means.iter().filter(|(_, mean)| *mean >= doubt * lead);
            let candidates = likely.map(|(name, _)| (*name).to_owned()).collect();
            Event {
                probability: objects,
                candidates,
                ..self.look.event(EventKind::PickAmbiguous, now)
            }
        } else {
            return None;
        };
        self.outcome = Some(event.clone());
        Some(event)
    }
}
