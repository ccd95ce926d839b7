//! Progress and failures on standard error: a bar on a terminal, and otherwise a line now and then.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const INTERVAL: Duration = Duration::from_secs(5);
/// Work that is over sooner gets no bar.
const BAR_DELAY: Duration = Duration::from_secs(1);
const BAR: &str = "{wide_bar} {pos}/{len} frames, {eta} left";
const COUNTER: &str = "{spinner} {pos} frames in {elapsed}";

pub struct Progress {
    bar: Option<ProgressBar>,
    frames: u64,
    failures: u64,
    started: Instant,
    shown: Instant,
}

impl Progress {
    pub fn start() -> Self {
        let has_terminal = !ProgressDrawTarget::stderr().is_hidden();
        let bar = has_terminal.then(|| ProgressBar::hidden().with_finish(ProgressFinish::AndClear));
        Self { bar, ..Self::without_bar() }
    }

    /// For work that prints its results to the same terminal.
    pub fn without_bar() -> Self {
        Self { bar: None, frames: 0, failures: 0, started: Instant::now(), shown: Instant::now() }
    }

    /// Adds to the frames that are to come. They are counted only if there is a bar.
    pub fn expect(&mut self, count: impl FnOnce() -> Option<u64>) {
        if let Some(bar) = &self.bar
            && let Some(count) = count()
        {
            bar.set_length(self.frames + count);
            bar.reset_eta();
        }
    }

    pub fn frame_done(&mut self) {
        self.frames += 1;
        match &self.bar {
            Some(bar) => {
                if bar.is_hidden() && self.started.elapsed() > BAR_DELAY {
                    let template = if bar.length().is_some() { BAR } else { COUNTER };
                    bar.set_style(ProgressStyle::with_template(template).unwrap_or(bar.style()));
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                bar.inc(1);
            }
            None if self.shown.elapsed() > INTERVAL => self.show(),
            None => {}
        }
    }

    /// Names a failure that does not stop the other inputs.
    pub fn failed(&mut self, error: &anyhow::Error) {
        let print = || eprintln!("error: {error:#}");
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
        self.failures += 1;
    }

    pub fn has_failures(&self) -> bool {
        self.failures > 0
    }

    pub fn finish(mut self) -> Result<()> {
        self.bar = None;
        self.show();
        ensure!(self.failures == 0, "{} of the inputs failed", self.failures);
        Ok(())
    }

    fn show(&mut self) {
        let rate = self.frames as f64 / self.started.elapsed().as_secs_f64();
        eprintln!("{} frames, {rate:.0} a second", self.frames);
        self.shown = Instant::now();
    }
}
