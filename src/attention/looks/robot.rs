//! Whether one face looks at the robot.

use super::{FaceFrame, Gap, Look, ROBOT_ENTER, ROBOT_STAY};
use crate::attention::{Event, EventKind};
use crate::settings::Settings;

#[derive(Default)]
pub struct RobotLook(Option<Look>);

impl RobotLook {
    /// `time` is that of the sample, which a suspected blink may have held back until now.
    pub fn update(
        &mut self,
        now: &FaceFrame,
        time: f64,
        probability: f64,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        if probability > if self.since().is_some() { ROBOT_STAY } else { ROBOT_ENTER } {
            let look = self.0.get_or_insert_with(|| Look::new(time));
            look.confirm(time, probability);
            if !look.started && look.has_lasted(settings.robot_dwell) {
                look.started = true;
                events.push(look.event(EventKind::RobotLookStarted, now));
            }
        } else {
            self.miss(now, time, Gap::Elsewhere, settings, events);
        }
    }

    pub fn miss(
        &mut self,
        now: &FaceFrame,
        time: f64,
        gap: Gap,
        settings: &Settings,
        events: &mut Vec<Event>,
    ) {
        if self.0.as_mut().is_some_and(|look| look.miss(time, gap, settings.robot_release)) {
            self.end(now, events);
        }
    }

    pub fn end(&mut self, now: &FaceFrame, events: &mut Vec<Event>) {
        let started = self.0.take().filter(|look| look.started);
        events.extend(started.map(|look| look.event(EventKind::RobotLookEnded, now)));
    }

    /// When the look began, if it has started.
    pub fn since(&self) -> Option<f64> {
        self.0.as_ref().filter(|look| look.started).map(|look| look.since)
    }
}
