//! The ROS thread. It owns the node, the subscriptions, the parameters and the diagnostics, and
//! leaves what arrives in the worker's mailbox.

use std::thread::Thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use r2r::{Clock, Node};

use crate::inputs::camera::CameraInput;
use crate::inputs::camera_topics::CameraTopics;
use crate::inputs::targets::{TargetInput, warn_of_refusal};
use crate::inputs::tf::{self, TfListener};
use crate::mailbox::Mailbox;
use crate::outputs::diagnostics::Diagnostics;
use crate::outputs::ros4hri::Ros4hri;
use crate::parameters::Parameters;
use crate::ros::log;
use crate::ros::parameter_services::ParameterServices;
use crate::ros::requests::Services;
use crate::ros::shared::Shared;

/// Data wakes the thread at once. This is how often it looks at the ROS graph, and how late it
/// may notice a signal.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub struct RosThread {
    pub clock: Shared<Clock>,
    pub parameters: Parameters,
    pub parameter_services: ParameterServices,
    pub services: Services,
    pub camera_topics: Vec<CameraTopics>,
    /// Empty while the node is paused.
    pub cameras: Vec<CameraInput>,
    pub targets: TargetInput,
    pub transforms: TfListener,
    pub diagnostics: Diagnostics,
    pub ros4hri: Shared<Ros4hri>,
    pub mailbox: Mailbox,
    pub last_watch: Option<Instant>,
}

impl RosThread {
    /// Waits for something to arrive, and deals with it.
    pub fn serve(&mut self, node: &mut Node, worker: &Thread) -> Result<()> {
        self.follow_pause(node)?;
        let has_requests = self.spin(node);
        let clock = self.clock.now();
        if self.post(node, clock)? || has_requests {
            worker.unpark();
        }
        if self.parameter_services.serve(&mut self.parameters, clock) {
            self.mailbox.lock().settings = Some(self.parameters.settings.clone());
        }
        if let Err(error) = self.watch(node, clock) {
            log::problem(format!("{error:#}"));
        }
        Ok(())
    }

    fn follow_pause(&mut self, node: &mut Node) -> Result<()> {
        let settings = &self.parameters.settings;
        if settings.paused {
            self.cameras.clear();
        } else if self.cameras.is_empty() {
            for topics in &self.camera_topics {
                self.cameras.push(CameraInput::subscribe(node, topics, settings)?);
            }
        }
        Ok(())
    }

    fn time_to_next_watch(&self) -> Duration {
        self.last_watch.map_or(Duration::ZERO, |last| WATCH_INTERVAL.saturating_sub(last.elapsed()))
    }

    /// Takes in all that has arrived, and returns whether that includes a request.
    fn spin(&mut self, node: &mut Node) -> bool {
        let (mut wait, mut has_requests) = (self.time_to_next_watch(), false);
        // A spin takes one message of each topic, and an image must not overtake its transforms.
        for _ in 0..=tf::QUEUE_DEPTH {
            node.spin_once(std::mem::take(&mut wait));
            let (transforms, requests) = (self.transforms.take(), self.services.receive());
            has_requests |= requests;
            let mut received = self.targets.receive() || requests || !transforms.is_empty();
            self.mailbox.lock().transforms.extend(transforms);
            for (index, camera) in self.cameras.iter_mut().enumerate() {
                received |= camera.receive(self.diagnostics.camera(index));
            }
            if !received {
                break;
            }
        }
        has_requests
    }

    /// Returns whether there is anything that the worker should wake for.
    fn post(&mut self, node: &Node, clock: f64) -> Result<bool> {
        let targets = self.targets.take(clock).inspect_err(warn_of_refusal).unwrap_or_default();
        let mut images = Vec::new();
        for (index, camera) in self.cameras.iter_mut().enumerate() {
            images.extend(camera.next_image(node, clock)?.map(|image| (index, image)));
        }
        let mut mail = self.mailbox.lock();
        mail.images.extend(images);
        mail.targets = targets.or(mail.targets.take());
        Ok(!mail.images.is_empty() || mail.targets.is_some())
    }

    fn watch(&mut self, node: &mut Node, clock: f64) -> Result<()> {
        if !self.time_to_next_watch().is_zero() {
            // The worker holds the lock while it publishes, and no image should wait for that.
            return self.ros4hri.try_lock().map_or(Ok(()), |mut hri| hri.advertise_faces(node));
        }
        self.last_watch = Some(Instant::now());
        let settings = &self.parameters.settings;
        settings.warnings().for_each(log::problem);
        let ros4hri = self.ros4hri.lock().watch(node, settings.ros4hri_enabled)?;
        for (index, camera) in self.cameras.iter_mut().enumerate() {
            self.diagnostics.camera(index).silence = camera.watch(node, clock, settings)?;
        }
        self.targets.follow_publishers(node)?;
        self.diagnostics.report_if_due(clock, settings, ros4hri)
    }
}
