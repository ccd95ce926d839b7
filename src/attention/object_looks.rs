//! Which object one face looks at, and when that look becomes a pick.

use std::collections::{BTreeMap, VecDeque};

use nalgebra::Vector3;

use super::belief::Belief;
use super::look::{ENTER, Look, Moment, STAY};
use super::targets::Target;
use crate::report::{Event, EventKind};
use crate::settings::Settings;

/// An object is picked only with this share of the probability of all known things.
pub const CLEAR_SHARE: f64 = 0.85;
/// A look stays with its object until another is this many times as likely.
const SWITCH_ODDS: f64 = 3.0;
/// Gaze rests if the halves of a dwell are within this many degrees of each other.
const REST_DEG: f64 = 3.0;
const MAX_CANDIDATES: usize = 16;

struct Sample {
    time: f64,
    /// From the direction of the object to that of the gaze, so that the object may move.
    offset: Vector3<f64>,
    robot: f64,
    objects: Vec<(String, f64)>,
}

struct ObjectLook {
    look: Look,
    target: Target,
    /// The frames of the last `pick.dwell` seconds.
    recent: VecDeque<Sample>,
    outcome: Option<EventKind>,
}

/// At most one of the looks has started; others wait for their dwell.
#[derive(Default)]
pub struct ObjectLooks(Vec<ObjectLook>);

impl ObjectLooks {
    pub fn update(
        &mut self,
        now: &Moment,
        direction: &Vector3<f64>,
        belief: &Belief,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        let shown = self.shown(belief, now.time);
        let name = shown.map(|(target, _)| &target.name);
        let is_shown = |look: &ObjectLook| Some(&look.target.name) == name;
        self.end_if(now, events, |look| {
            !is_shown(look) && look.look.is_over(now, settings.pick_release)
        });
        let Some((target, probability)) = shown else { return };
        let Some(current) = self.0.iter_mut().find(|look| is_shown(look)) else { return };

        current.target = target.clone();
        current.look.confirm(now.time, probability);
        current.recent.retain(|sample| now.time - sample.time <= settings.pick_dwell);
        current.recent.push_back(Sample {
            time: now.time,
            offset: direction - (target.centre() - now.position).normalize(),
            robot: belief.robot,
            objects: belief
                .objects
                .iter()
                .take(MAX_CANDIDATES)
                .map(|(object, p)| (object.name.clone(), *p))
                .collect(),
        });
        let mut decided = Vec::new();
        let starts = !current.look.started && current.look.has_lasted(settings.pick_dwell / 3.0);
        if starts {
            current.look.started = true;
            decided.push(current.event(EventKind::ObjectLookStarted, now));
        }
        if current.look.has_lasted(settings.pick_dwell) && current.rests() {
            decided.extend(current.decide(now));
        }
        self.end_if(now, events, |look| starts && !is_shown(look));
        events.append(&mut decided);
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
            recent: VecDeque::new(),
            outcome: None,
        });
        Some((leader, lead))
    }

    pub fn end(&mut self, now: &Moment, events: &mut Vec<Event>) {
        self.end_if(now, events, |_| true);
    }

    fn end_if(
        &mut self,
        now: &Moment,
        events: &mut Vec<Event>,
        over: impl Fn(&ObjectLook) -> bool,
    ) {
        let ended = self.0.extract_if(.., |look| over(look)).filter(|look| look.look.started);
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
    fn event(&self, kind: EventKind, now: &Moment) -> Event {
        Event {
            target: Some(self.target.name.clone()),
            target_pose: Some(self.target.camera_from_target),
            ..self.look.event(kind, now)
        }
    }

    /// False while the gaze only sweeps over the object.
    fn rests(&self) -> bool {
        let half = self.recent.len() / 2;
        let pairs = self.recent.iter().zip(self.recent.iter().rev()).take(half);
        let drift: Vector3<f64> = pairs.map(|(early, late)| late.offset - early.offset).sum();
        drift.norm() <= half as f64 * REST_DEG.to_radians()
    }

    /// A pick, once; or before that a word that it is ambiguous, once.
    fn decide(&mut self, now: &Moment) -> Option<Event> {
        if self.outcome == Some(EventKind::ObjectPicked) {
            return None;
        }
        // Means, not products: a person's offset is the same in every frame and does not cancel.
        let frames = self.recent.len() as f64;
        let mut means = BTreeMap::<&str, f64>::new();
        for (name, probability) in self.recent.iter().flat_map(|sample| &sample.objects) {
            *means.entry(name).or_default() += probability / frames;
        }
        let mut means: Vec<_> = means.into_iter().collect();
        means.sort_by(|a, b| b.1.total_cmp(&a.1));
        let objects: f64 = means.iter().map(|(_, mean)| mean).sum();
        let robot = self.recent.iter().map(|sample| sample.robot / frames).sum::<f64>();
        let &(best, lead) = means.first().filter(|_| objects > ENTER)?;

        let event = if best == self.target.name && lead >= CLEAR_SHARE * (objects + robot) {
            Event { probability: lead, ..self.event(EventKind::ObjectPicked, now) }
        } else if self.outcome.is_none() {
            let likely = means.iter().filter(|(_, mean)| *mean >= 0.05 * lead);
            let candidates = likely.map(|(name, _)| (*name).to_owned()).collect();
            Event {
                probability: objects,
                candidates,
                ..self.look.event(EventKind::PickAmbiguous, now)
            }
        } else {
            return None;
        };
        self.outcome = Some(event.kind);
        Some(event)
    }
}
