//! The worker thread. It owns the pipelines and the tf tree, processes the images in its mailbox,
//! publishes the results, and answers planners between frames.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::attention::DetectionTracker;
use prap_gaze::attention::planner::Cameras;
use prap_gaze::geometry::TfTree;
use prap_gaze::io::CalibrationStore;
use prap_gaze::pipeline::{self, CameraPipeline, Perception, ProcessedImage};
use prap_gaze::settings::Settings;
use r2r::Clock;

use crate::inputs::received_image::ReceivedImage;
use crate::inputs::targets::{TargetMessage, warn_of_refusal};
use crate::inputs::tf::Transform;
use crate::mailbox::{Mail, Mailbox};
use crate::outputs::CameraResults;
use crate::outputs::diagnostics::ImageOutcome;
use crate::outputs::gaze_topics::GazeTopics;
use crate::outputs::messages::{self, OutputFrame};
use crate::outputs::ros4hri::Ros4hri;
use crate::planner::{Context, PlannerServices};
use crate::ros::shared::Shared;
use crate::ros::{log, stamp};

/// Mail and requests wake the thread at once. This bounds how late it notices a timeout.
const IDLE_WAIT: Duration = Duration::from_millis(100);

/// The vectors have one entry for each camera.
pub struct Worker {
    pub clock: Shared<Clock>,
    pub mailbox: Mailbox,
    pub settings: Arc<Settings>,
    pub tf: TfTree,
    pub detections: DetectionTracker,
    pub perception: Perception,
    pub store: CalibrationStore,
    pub image_topics: Vec<String>,
    pub pipelines: Vec<CameraPipeline>,
    pub output_frames: Vec<OutputFrame>,
    pub topics: GazeTopics,
    pub ros4hri: Shared<Ros4hri>,
    pub services: PlannerServices,
    /// To the diagnostics, with the camera's index.
    pub outcomes: Sender<(usize, ImageOutcome)>,
}

impl Worker {
    pub fn run(mut self) {
        loop {
            let (images, stop) = self.read_mail();
            let clock = self.clock.now();
            if !self.settings.paused && !images.is_empty() {
                self.process(images, clock);
            }
            for index in 0..self.pipelines.len() {
                let attention = &mut self.pipelines[index].attention;
                let halted = attention.latest.is_live && (stop || self.settings.paused);
                // A camera that sends nothing readable has stalled too.
                if halted || attention.has_stalled(clock, &self.settings) {
                    attention.interrupt();
                    log_failure(self.publish(index, None));
                }
            }
            self.serve(None, stop, clock);
            if stop {
                return;
            }
            std::thread::park_timeout(IDLE_WAIT);
        }
    }

    /// Takes in targets, transforms and settings. Returns the images, and whether to stop.
    fn read_mail(&mut self) -> (BTreeMap<usize, ReceivedImage>, bool) {
        let Mail { images, targets, transforms, settings, stop } =
            std::mem::take(&mut *self.mailbox.lock());
        if let Some(settings) = settings {
            self.settings = settings;
        }
        for Transform { parent, child, time, parent_from_child, may_be_late } in transforms {
            if may_be_late && time.is_some_and(|time| self.tf.is_far_back(&child, time)) {
                continue;
            }
            if let Err(error) = self.tf.insert(&parent, &child, time, parent_from_child) {
                log::problem(format!("a transform is ignored: {error}"));
            }
        }
        let targets = targets.and_then(|message| match message {
            TargetMessage::Targets(set) => Some(set),
            TargetMessage::Detections(boxes, clock) => self
                .detections
                .update(boxes, clock, &self.tf, &self.settings)
                .inspect_err(warn_of_refusal)
                .ok(),
        });
        for (targets, pipeline) in targets.iter().cycle().zip(&mut self.pipelines) {
            pipeline.attention.targets.replace(targets.clone());
        }
        (images, stop)
    }

    fn process(&mut self, received: BTreeMap<usize, ReceivedImage>, clock: f64) {
        let started = Instant::now();
        let decode = |(&index, image): (&usize, &ReceivedImage)| {
            let input = image.decode(&self.image_topics[index]);
            Some((index, input.inspect_err(|error| self.skip(index, error)).ok()?))
        };
        let inputs: BTreeMap<_, _> = received.iter().filter_map(decode).collect();
        let indices: Vec<_> = inputs.keys().copied().collect();
        let (perception, pipelines) = (&mut self.perception, &mut self.pipelines);
        let processed =
            match pipeline::process(perception, pipelines, inputs, &self.tf, &self.settings) {
                Ok(processed) => processed,
                Err(error) => {
                    return indices.into_iter().for_each(|index| self.skip(index, &error));
                }
            };
        for &index in processed.keys() {
            let (header, frame) = (&received[&index].message.header, &self.settings.output_frame);
            self.output_frames[index] = OutputFrame::new(header, frame, &self.tf);
        }
        for (index, image) in processed {
            let uncalibrated = self.warn_of(index, &received[&index], &image);
            log_failure(self.publish(index, Some(&image)));
            self.report(
                index,
                ImageOutcome::Processed {
                    latency: received[&index].received.elapsed(),
                    work: started.elapsed(),
                    frame_id: received[&index].message.header.frame_id.clone(),
                    uncalibrated,
                    has_depth: image.depth.is_some(),
                },
            );
            self.serve(Some(index), false, clock);
        }
    }

    /// Logs what was wrong with an image. Returns the warning about its calibration, if any.
    fn warn_of(
        &self,
        index: usize,
        received: &ReceivedImage,
        image: &ProcessedImage,
    ) -> Option<String> {
        let fov = self.settings.camera_fov_deg;
        let uncalibrated = image.uncalibrated.as_ref().map(|cause| {
            format!("{cause}; assuming a field of view of {fov}° (camera_fov_deg), so distances are rough")
        });
        let early = (stamp::seconds(&received.message.header.stamp) > received.clock + 1.0)
            .then(|| "the stamps lie in the future of the node's clock; check use_sim_time".into());
        for warning in image.input_warnings.iter().chain(&early).chain(&uncalibrated) {
            log::problem(format!("{}: {warning}", self.image_topics[index]));
        }
        image.tf_warnings.iter().cloned().for_each(log::problem);
        uncalibrated
    }

    fn skip(&self, index: usize, cause: &anyhow::Error) {
        let text = format!("an image is skipped: {cause:#}");
        log::problem(format!("{}: {text}", self.image_topics[index]));
        self.report(index, ImageOutcome::Skipped(text));
    }

    fn report(&self, index: usize, outcome: ImageOutcome) {
        // It fails only when the ROS thread has gone, and the node is stopping.
        let _ = self.outcomes.send((index, outcome));
    }

    /// Publishes a camera's latest results. `image` is `None` when the camera has just stopped.
    fn publish(&mut self, index: usize, image: Option<&ProcessedImage>) -> Result<()> {
        let cameras = cameras(&mut self.pipelines);
        let looker = cameras.looker();
        let people = messages::people(&cameras, looker.as_ref().map(|(_, looker)| looker));
        let results: Vec<_> = (self.pipelines.iter().zip(&self.output_frames))
            .map(|(pipeline, output)| CameraResults { latest: &pipeline.attention.latest, output })
            .collect();
        self.topics.looks(results[index], index, looker, people)?;
        if image.is_some() {
            self.topics.faces(results[index], index)?;
        }
        self.ros4hri.lock().publish(&results, index, image)?;
        self.topics.markers(&results)?;
        image.map_or(Ok(()), |image| self.topics.debug_image(results[index], index, image))
    }

    fn serve(&mut self, new_frame: Option<usize>, stopping: bool, clock: f64) {
        let mut context = Context {
            cameras: cameras(&mut self.pipelines),
            output_frames: &self.output_frames,
            new_frame,
            clock,
            settings: &self.settings,
            tf: &self.tf,
            store: &self.store,
        };
        log_failure(self.services.serve(&mut context, stopping));
    }
}

fn cameras(pipelines: &mut [CameraPipeline]) -> Cameras<'_> {
    Cameras(pipelines.iter_mut().map(|pipeline| &mut pipeline.attention).collect())
}

fn log_failure(published: Result<()>) {
    if let Err(error) = published {
        log::problem(format!("a message was not sent: {error:#}"));
    }
}
