//! The time that this thread has spent in each stage of the pipeline, for `prap-gaze bench`.

use std::cell::RefCell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Search,
    Landmarks,
    HeadPose,
    Normalization,
    Network,
    Attention,
}

thread_local!(static SPENT: RefCell<[Duration; Stage::ALL.len()]> = RefCell::default());

/// Counts until it is dropped.
pub struct Running(Stage, Instant);

impl Stage {
    pub const ALL: [(Self, &str); 6] = [
        (Self::Search, "search"),
        (Self::Landmarks, "landmarks"),
        (Self::HeadPose, "head pose"),
        (Self::Normalization, "normalisation"),
        (Self::Network, "gaze network"),
        (Self::Attention, "attention"),
    ];

    pub fn start(self) -> Running {
        Running(self, Instant::now())
    }

    /// Since the last call.
    pub fn take(self) -> Duration {
        SPENT.with_borrow_mut(|spent| std::mem::take(&mut spent[self as usize]))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        SPENT.with_borrow_mut(|spent| spent[self.0 as usize] += self.1.elapsed());
    }
}
