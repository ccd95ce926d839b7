//! Progress and failures on standard error.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    frames: u64,
    failures: u64,
    started: Instant,
    shown: Instant,
}

impl Progress {
    pub fn start() -> Self {
        Self { frames: 0, failures: 0, started: Instant::now(), shown: Instant::now() }
    }

    pub fn frame_done(&mut self) {
        self.frames += 1;
        if self.shown.elapsed() > INTERVAL {
            self.show();
        }
    }

    /// Names a failure that does not stop the other inputs.
    pub fn failed(&mut self, error: &anyhow::Error) {
        eprintln!("error: {error:#}");
        self.failures += 1;
    }

    pub fn finish(mut self) -> Result<()> {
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
