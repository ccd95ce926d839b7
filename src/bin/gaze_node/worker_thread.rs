//! The worker's thread, which loads the models before it runs them. cuDNN keeps its plans for each
//! thread, so a warm-up on any other thread would be lost.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{Builder, JoinHandle};

use anyhow::{Context, Result};
use prap_gaze::pipeline::Perception;
use prap_gaze::settings::Settings;

use crate::worker::Worker;

pub const CRASHED: &str = "the pipeline crashed";

pub struct WorkerThread {
    handle: JoinHandle<()>,
    worker: Sender<Worker>,
}

impl WorkerThread {
    /// Returns once the thread has loaded the models. It then waits for [`Self::run`].
    pub fn load(settings: Arc<Settings>) -> Result<(Self, Perception)> {
        let ((models, loaded), (worker, given)) = (channel(), channel::<Worker>());
        let handle = Builder::new().name("pipeline".into()).spawn(move || {
            if models.send(Perception::load(&settings)).is_ok()
                && let Ok(worker) = given.recv()
            {
                worker.run();
            }
        })?;
        Ok((Self { handle, worker }, loaded.recv().context(CRASHED)??))
    }

    pub fn run(self, worker: Worker) -> Result<JoinHandle<()>> {
        self.worker.send(worker).ok().context(CRASHED)?;
        Ok(self.handle)
    }
}
