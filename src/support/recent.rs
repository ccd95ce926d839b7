//! The frames of the last so many seconds.

use std::collections::VecDeque;

/// Oldest first, each with its time.
pub struct Recent<T>(VecDeque<(f64, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Recent<T> {
    /// Adds a frame in place of any that is as late, and keeps the fewest that still span `seconds`.
    pub fn push(&mut self, time: f64, frame: T, seconds: f64) {
        self.0.retain(|(then, _)| *then < time);
        self.0.push_back((time, frame));
        while self.0.get(1).is_some_and(|(next, _)| time - next >= seconds) {
            self.0.pop_front();
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.0.iter().map(|(_, frame)| frame)
    }
}
