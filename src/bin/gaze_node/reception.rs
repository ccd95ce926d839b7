//! The ROS thread: takes in what arrives, hands it to the worker, and reports on the node.

use std::thread::Thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::settings::Settings;
use r2r::{Clock, Node};

use crate::camera_input::CameraInput;
use crate::camera_topics::CameraTopics;
use crate::diagnostics::Diagnostics;
use crate::health::Health;
use crate::log;
use crate::mailbox::Mailbox;
use crate::parameter_services::ParameterServices;
use crate::parameters::Parameters;
use crate::ros4hri::Ros4hri;
use crate::scenery;
use crate::shared::Shared;
use crate::subscription::DEPTH;
use crate::target_input::TargetInput;
use crate::tf::TfListener;

/// Data wakes the thread at once. This is how often it looks at the ROS graph, and how late it
/// may notice a signal.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub struct Reception {
    pub clock: Shared<Clock>,
    pub parameters: Parameters,
    pub parameter_services: ParameterServices,
    pub cameras: Vec<(CameraTopics, Health)>,
    /// Empty while the node is paused.
    pub inputs: Vec<CameraInput>,
    pub targets: TargetInput,
    pub transforms: TfListener,
    pub diagnostics: Diagnostics,
    pub ros4hri: Shared<Ros4hri>,
    pub mailbox: Mailbox,
    pub watched: Option<Instant>,
}

impl Reception {
    /// Waits for something to arrive, and deals with it.
    pub fn serve(&mut self, node: &mut Node, worker: &Thread) -> Result<()> {
        self.follow_pause(node, &self.parameters.current())?;
        let mut wait = self
            .watched
            .map_or(Duration::ZERO, |last| WATCH_INTERVAL.saturating_sub(last.elapsed()));
        // A spin takes one message of each topic, and a newer one may be waiting behind it.
        for _ in 0..=DEPTH {
            node.spin_once(std::mem::take(&mut wait));
            self.transforms.take();
            let images = self.inputs.iter_mut().map(|input| u32::from(input.receive()));
            if images
                .chain(self.targets.inlets().into_iter().map(|inlet| inlet.receive()))
                .sum::<u32>()
                == 0
            {
                break;
            }
        }
        let clock = self.clock.now();
        if self.post(node, clock)? {
            worker.unpark();
        }
        self.parameter_services.serve(clock);
        let (settings, due) = (
            self.parameters.current(),
            self.watched.is_none_or(|last| last.elapsed() >= WATCH_INTERVAL),
        );
        if let Err(error) = self.watch(node, clock, &settings, due) {
            log::problem(format!("{error:#}"));
        }
        Ok(())
    }

    fn follow_pause(&mut self, node: &mut Node, settings: &Settings) -> Result<()> {
        if settings.paused {
            self.inputs.clear();
        } else if self.inputs.is_empty() {
            for (topics, health) in &self.cameras {
                self.inputs.push(CameraInput::subscribe(node, topics, settings, health.clone())?);
            }
        }
        Ok(())
    }

    /// Returns whether there was anything for the worker.
    fn post(&mut self, node: &Node, clock: f64) -> Result<bool> {
        let targets = self.targets.take().inspect_err(scenery::refuse).unwrap_or_default();
        let mut images = Vec::new();
        for (index, input) in self.inputs.iter_mut().enumerate() {
            images.extend(input.arrival(node, clock)?.map(|arrival| (index, arrival)));
        }
        let mut mail = self.mailbox.lock();
        mail.images.extend(images);
        mail.targets = targets.map(|set| (clock, set)).or(mail.targets.take());
        Ok(!mail.images.is_empty() || mail.targets.is_some())
    }

    fn watch(&mut self, node: &mut Node, clock: f64, settings: &Settings, due: bool) -> Result<()> {
        // The worker holds it while it publishes, and no image should wait for that.
        let Some(mut ros4hri) =
            (if due { Some(self.ros4hri.lock()) } else { self.ros4hri.try_lock() })
        else {
            return Ok(());
        };
        if !due {
            return ros4hri.advertise_faces(node);
        }
        self.watched = Some(Instant::now());
        let state = ros4hri.watch(node, settings.ros4hri_enabled)?;
        drop(ros4hri);
        self.inputs.iter_mut().try_for_each(|input| input.watch(node, clock, settings))?;
        self.targets.inlets().into_iter().try_for_each(|inlet| inlet.follow_publishers(node))?;
        self.diagnostics.report_if_due(clock, settings, state)
    }
}
