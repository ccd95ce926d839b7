//! The node's logger, and warnings that are given once.

use std::collections::VecDeque;
use std::sync::OnceLock;

static NAME: OnceLock<String> = OnceLock::new();
/// A warning is repeated only after this many different ones.
const REMEMBERED: usize = 64;

pub fn use_name(name: &str) {
    NAME.get_or_init(|| name.to_owned());
}

pub fn name() -> &'static str {
    NAME.get().map_or("gaze_node", String::as_str)
}

#[derive(Default)]
pub struct Warnings(VecDeque<String>);

impl Warnings {
    pub fn once(&mut self, warning: String) {
        if !self.0.contains(&warning) {
            r2r::log_warn!(name(), "{warning}");
            self.0.truncate(REMEMBERED - 1);
            self.0.push_front(warning);
        }
    }
}
