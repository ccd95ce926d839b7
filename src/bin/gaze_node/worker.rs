//! Runs the pipeline on the images that it is handed, publishes the results, and answers planners.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use prap_gaze::draw::annotated;
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::perception::Perception;
use prap_gaze::settings::Settings;
use r2r::Clock;

use crate::mailbox::{Arrival, Mail, Mailbox};
use crate::outputs::Outputs;
use crate::parameters::Parameters;
use crate::ros4hri::Ros4hri;
use crate::services::Services;
use crate::shared::Shared;
use crate::sight::{Prepared, Sight};
use crate::situation::Situation;
use crate::tf::Tf;
use crate::{log, scenery};

/// Mail and requests wake the thread at once; this bounds how late it notices a time-out.
const IDLE_WAIT: Duration = Duration::from_millis(100);

pub struct Worker {
    pub clock: Shared<Clock>,
    pub parameters: Parameters,
    pub mailbox: Mailbox,
    pub perception: Perception,
    pub sights: Vec<Sight>,
    pub store: CalibrationStore,
    pub tf: Tf,
    pub outputs: Outputs,
    pub ros4hri: Shared<Ros4hri>,
    pub services: Services,
}

impl Worker {
    pub fn run(mut self) {
        loop {
            let Mail { images, targets, stop } = std::mem::take(&mut *self.mailbox.lock());
            let (clock, settings) = (self.clock.now(), self.parameters.current());
            if let Some((clock, message)) = targets {
                let received = self
                    .sights
                    .iter_mut()
                    .try_for_each(|sight| sight.scenery.receive(clock, &message));
                received.unwrap_or_else(|error| scenery::refuse(&error));
            }
            if !settings.paused && !images.is_empty() {
                self.process(&images, clock, &settings);
            }
            for index in 0..self.sights.len() {
                let latest = &self.sights[index].latest;
                // A camera that sends nothing readable is as good as stalled.
                let stalled = (clock - latest.clock).abs() > settings.camera_timeout;
                if latest.is_current && (stalled || stop || settings.paused) {
                    self.sights[index].go_blind();
                    survive(self.publish(index, None));
                }
            }
            self.serve(None, stop, clock, &settings);
            if stop {
                return;
            }
            std::thread::park_timeout(IDLE_WAIT);
        }
    }

    fn process(&mut self, images: &BTreeMap<usize, Arrival>, clock: f64, settings: &Settings) {
        let started = Instant::now();
        let prepare = |(index, arrival): (&usize, _)| {
            Some((*index, self.sights[*index].prepare(arrival, settings)?))
        };
        let prepared: BTreeMap<_, _> = images.iter().filter_map(prepare).collect();
        let sights = self.sights.iter_mut().enumerate();
        let mut shots: Vec<_> = sights
            .filter_map(|(index, sight)| Some((&mut sight.tracker, prepared.get(&index)?.shot())))
            .collect();
        // libtorch panics when a GPU runs out of memory, which may pass.
        let perceive =
            AssertUnwindSafe(|| self.perception.next_frames(&mut shots, settings.reach()));
        let faces = match catch_unwind(perceive)
            .unwrap_or_else(|_| Err(anyhow!("the network failed; see standard error")))
        {
            Ok(faces) => faces,
            Err(error) => {
                return prepared.keys().for_each(|index| self.sights[*index].skip(&error));
            }
        };
        for ((&index, prepared), faces) in prepared.iter().zip(faces) {
            let arrival = &images[&index];
            let first = (index > 0).then(|| self.sights[0].latest.header.frame_id.clone());
            let frames = self.tf.for_image(&arrival.picture.header, first.as_deref(), settings);
            self.sights[index].attend(arrival, prepared, faces, &frames, settings);
            survive(self.publish(index, Some(prepared)));
            let mut health = self.sights[index].health.lock();
            health.latencies.push(arrival.received.elapsed());
            health.work += started.elapsed();
            drop(health);
            self.serve(Some(index), false, clock, settings);
        }
    }

    /// A camera's latest results. Without an image, it has just gone blind.
    fn publish(&mut self, index: usize, image: Option<&Prepared>) -> Result<()> {
        let latest = &self.sights[index].latest;
        self.outputs.looks(&self.sights, index)?;
        if image.is_some() {
            self.outputs.faces(latest, index)?;
        }
        self.ros4hri.lock().publish(&self.sights, index, image)?;
        self.outputs.markers(&self.sights)?;
        let Some(Prepared { frame, camera, .. }) = image else { return Ok(()) };
        self.outputs.debug_image(&latest.header, index, || {
            annotated(frame, camera, &latest.report.faces, &latest.around.targets)
        })
    }

    fn serve(&mut self, fresh: Option<usize>, stopping: bool, clock: f64, settings: &Settings) {
        let (sights, tf, store) = (&mut self.sights, &self.tf, &self.store);
        survive(self.services.serve(&mut Situation {
            clock,
            sights,
            fresh,
            stopping,
            settings,
            tf,
            store,
        }));
    }
}

fn survive(published: Result<()>) {
    if let Err(error) = published {
        log::problem(format!("a message was not sent: {error:#}"));
    }
}
