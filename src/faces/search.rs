//! When and where the detector looks. The schedule follows the stamps, so the same frames give the
//! same faces.

use super::changes::Change;
use super::window::Window;
use crate::settings::Settings;

/// The width of the detector's box on an adult, in metres.
const FACE_WIDTH: f64 = 0.14;
/// A narrow face at `distance.max` must be found too.
const NARROW_FACE_WIDTH: f64 = 0.12;
/// Below this, in pixels, there are no landmarks to be had.
const SMALLEST_FACE: f64 = 20.0;
/// Seconds for one pass over the windows with near faces, and over all others. With a frame's
/// interval added they stay under 0.3 s and 1 s.
const NEAR_PERIOD: f64 = 0.25;
const FAR_PERIOD: f64 = 0.9;
/// A window in which nothing has changed is searched in only one of so many passes.
const PASSES_WHILE_STILL: usize = 3;
/// Seconds for one pass over the rotated windows, which matter only until a face is found.
const PROBE_PERIOD: f64 = 1.8;

/// How far from the camera faces are searched for, in metres.
#[derive(Clone, Copy, Debug)]
pub struct SearchRange {
    /// Up to here a new face is found quickly.
    pub near: f64,
    pub far: f64,
}

impl SearchRange {
    pub fn of(settings: &Settings) -> Self {
        Self { near: settings.robot_max_distance, far: settings.max_distance }
    }
}

/// The search between two frames.
pub struct Search {
    near: Vec<Window>,
    far: Vec<Window>,
    whole: Window,
    /// The last frame's time. Without one, everything is due.
    since: Option<f64>,
    time: f64,
}

impl Search {
    pub fn new(
        size: [u32; 2],
        focal: f64,
        range: SearchRange,
        since: Option<f64>,
        time: f64,
    ) -> Self {
        let smallest = (focal * NARROW_FACE_WIDTH / range.far).max(SMALLEST_FACE);
        let smallest_near =
            if range.near < range.far { focal * FACE_WIDTH / range.near } else { smallest };
        let near = Window::fewest_covering(size, smallest_near.max(smallest));
        let mut far = Window::covering(size, smallest);
        let whole = far.remove(0);
        far.retain(|window| !near.contains(window));
        far.push(whole.zoomed_out());
        Self { near, far, whole, since, time }
    }

    /// The same search, with all windows due.
    pub fn at_once(self) -> Self {
        Self { since: None, ..self }
    }

    /// The windows to search in this frame. With `hurry`, all those for near faces are among them.
    pub fn due(&self, hurry: bool, changes: &[Change]) -> Vec<Window> {
        let near = match hurry {
            true => self.near.clone(),
            false => self.worth_a_look(&self.near, NEAR_PERIOD, 0.5, changes),
        };
        [near, self.worth_a_look(&self.far, FAR_PERIOD, 0.25, changes)].concat()
    }

    /// The windows take turns, spread over the period to keep each frame quick. One that has not
    /// changed since its last turn mostly passes.
    fn worth_a_look(
        &self,
        all: &[Window],
        period: f64,
        phase: f64,
        changes: &[Change],
    ) -> Vec<Window> {
        let last_turn = self.since.unwrap_or(f64::MIN) - period;
        let is_due = |index: &usize| {
            let phase = (*index as f64 + phase) / all.len() as f64;
            let (passes, own_pass) =
                (PASSES_WHILE_STILL as f64, (index % PASSES_WHILE_STILL) as f64);
            let is_new =
                |change: &Change| change.time >= last_turn && all[*index].contains(&change.place);
            self.is_due(period * passes, (phase + own_pass) / passes)
                || (self.is_due(period, phase) && changes.iter().any(is_new))
        };
        (0..all.len()).filter(is_due).map(|index| all[index]).collect()
    }

    /// Windows in which to try these other quarter turns, for a camera that is not upright.
    pub fn probes(&self, turns: &[u8]) -> Vec<(Window, u8)> {
        let mut probes: Vec<_> = turns.iter().map(|turn| (self.whole, *turn)).collect();
        // Smaller faces get one window and one turn a period.
        let tiles: Vec<_> =
            self.near.iter().chain(&self.far).filter(|tile| **tile != self.whole).collect();
        let round = (self.time / PROBE_PERIOD).floor().abs() as usize;
        if let Some(turn) = turns.get(round % turns.len().max(1)) {
            probes.push((*tiles[round / turns.len() % tiles.len()], *turn));
        }
        let phase = |index: usize| (index as f64 + 0.7) / probes.len() as f64;
        let due = (0..probes.len()).filter(|index| self.is_due(PROBE_PERIOD, phase(*index)));
        due.map(|index| probes[index]).collect()
    }

    /// Whether a first search should skip this window once it has a face. That is the window for a
    /// face which fills the whole image.
    pub fn is_last_resort(&self, window: Window) -> bool {
        self.since.is_none() && window == self.whole.zoomed_out()
    }

    pub fn is_near_search_due(&self) -> bool {
        self.is_due(NEAR_PERIOD, 0.2)
    }

    pub fn is_far_search_due(&self) -> bool {
        self.is_due(FAR_PERIOD, 0.1)
    }

    fn is_due(&self, period: f64, phase: f64) -> bool {
        let round = |time: f64| (time / period - phase).floor();
        self.since.is_none_or(|since| round(since) != round(self.time))
    }
}
