//! Which object one face looks at, and when that look becomes a pick.

use nalgebra::Vector3;

use super::{ENTER, FaceFrame, Look, STAY};
use crate::attention::belief::Belief;
use crate::attention::filter::rests;
use crate::attention::history::{PastBelief, mean_probabilities};
use crate::attention::person::Observation;
use crate::attention::{Event, EventKind, Target};
use crate::settings::Settings;
use crate::support::recent::Recent;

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
    /// The frames that span the last `pick.dwell` seconds, each with the offset from the direction
    /// of the object to that of the gaze, so that the object may move.
    recent: Recent<(PastBelief, Vector3<f64>)>,
    /// When the gaze last failed to rest.
    moved: f64,
    outcome: Option<Event>,
}

/// At most one of the looks has started; others wait for their dwell.
#[derive(Default)]
pub struct ObjectLooks(Vec<ObjectLook>);

impl ObjectLooks {
    /// Returns the pick or the ambiguity, new or not, of the look that this frame shows.
    pub fn update(
        &mut self,
        now: &FaceFrame,
        Observation { belief, direction }: &Observation,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) -> Option<Event> {
        let shown = self.shown(belief, now.time);
        let name = shown.map(|(target, _)| &target.name);
        let is_shown = |look: &ObjectLook| Some(&look.target.name) == name;
        self.end_if(now, events, |look| {
            !is_shown(look) && look.look.miss(now, settings.pick_release)
        });
        let (target, probability) = shown?;
        let current = self.0.iter_mut().find(|look| is_shown(look))?;

        current.target = target.clone();
        current.look.confirm(now.time, probability);
        let offset = direction - (target.centre() - now.position).normalize();
        let frame = (PastBelief::of(now.time, belief), now.fixed_from_camera * offset);
        current.recent.push(now.time, frame, settings.pick_dwell);
        let mut decided = Vec::new();
        let starts = !current.look.started && current.look.has_lasted(settings.pick_dwell / 3.0);
        if starts {
            current.look.started = true;
            decided.push(current.event(EventKind::ObjectLookStarted, now));
        }
        if !current.rests(now) {
            current.moved = now.time;
        }
        // Wandering eyes pass for resting now and then, but not for many frames in a row.
        let settled = now.time - current.moved > settings.pick_dwell / 4.0;
        if settled && current.look.has_lasted(settings.pick_dwell) {
            decided.extend(current.decide(now, settings));
        }
        let outcome = current.outcome.clone();
        self.end_if(now, events, |look| starts && !is_shown(look));
        events.append(&mut decided);
        outcome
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
            recent: Recent::default(),
            moved: f64::MIN,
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

    fn rests(&self, now: &FaceFrame) -> bool {
        let offsets: Vec<_> = self.recent.iter().map(|(_, offset)| *offset).collect();
        rests(&offsets, ROAMING * self.target.angular_radius_deg(&now.position))
    }

    /// A pick, once; or before that a word that it is ambiguous, once.
    fn decide(&mut self, now: &FaceFrame, settings: &Settings) -> Option<Event> {
        if self.outcome.as_ref().is_some_and(|event| event.kind == EventKind::ObjectPicked) {
            return None;
        }

        let beliefs = self.recent.iter().map(|(belief, _)| belief);
        let means = mean_probabilities(beliefs.clone());
        let objects: f64 = means.iter().map(|(_, mean)| mean).sum();
        let robot = beliefs.clone().map(|belief| belief.robot).sum::<f64>() / beliefs.len() as f64;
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
