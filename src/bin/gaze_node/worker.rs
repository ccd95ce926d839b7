//! Runs the pipeline on each image that it is handed, publishes the results, and answers planners.

use anyhow::{Context, Result};
use prap_gaze::attention::{Attention, TargetFile};
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::draw::annotated;
use prap_gaze::gaze::CalibrationStore;
use prap_gaze::perception::Perception;
use prap_gaze::settings::Settings;
use r2r::Node;
use r2r::std_msgs::msg::Header;

use crate::image_message;
use crate::log::{self, Warnings};
use crate::mailbox::{Arrival, Mail, Mailbox, Picture};
use crate::messages::OutputFrame;
use crate::outputs::Outputs;
use crate::parameters::Parameters;
use crate::scenery::Scenery;
use crate::services::Services;
use crate::situation::{Latest, Situation};
use crate::tf::Tf;
use crate::timeline::Timeline;

pub struct Worker {
    parameters: Parameters,
    perception: Perception,
    attention: Attention,
    store: CalibrationStore,
    tf: Tf,
    scenery: Scenery,
    timeline: Timeline,
    outputs: Outputs,
    services: Services,
    warnings: Warnings,
    latest: Latest,
}

impl Worker {
    pub fn new(node: &mut Node, parameters: Parameters, tf: Tf) -> Result<Self> {
        let settings = parameters.current();
        let scenery = Scenery::new(TargetFile::read(settings.targets_file.as_ref())?);
        let perception = Perception::load(&settings)?;
        r2r::log_info!(log::name(), "{}", perception.summary());
        Ok(Self {
            parameters,
            perception,
            attention: Attention::default(),
            store: CalibrationStore::new(&settings)?,
            tf,
            scenery,
            timeline: Timeline::default(),
            outputs: Outputs::advertise(node)?,
            services: Services::advertise(node)?,
            warnings: Warnings::default(),
            latest: Latest::default(),
        })
    }

    pub fn run(mut self, mailbox: &Mailbox) -> Result<()> {
        loop {
            let mail = mailbox.take();
            self.handle(&mail)?;
            if mail.stop {
                return Ok(());
            }
        }
    }

    fn handle(&mut self, mail: &Mail) -> Result<()> {
        let settings = self.parameters.current();
        if let Some((clock, message)) = &mail.targets
            && let Err(error) = self.scenery.receive(*clock, message)
        {
            self.warnings
                .once(format!("new targets are refused, and the earlier ones stay: {error:#}"));
        }
        let (mut new_frame, mut blind) = (false, false);
        if let Some(arrival) = &mail.image {
            match self.process(arrival, &settings) {
                Ok(()) => new_frame = true,
                Err(error) => {
                    self.warnings.once(format!("an image is skipped: {error:#}"));
                    // A camera that sends nothing readable is as good as stalled.
                    blind = arrival.clock - self.latest.clock > settings.camera_timeout;
                }
            }
        }
        if (mail.stalled || mail.stop || blind) && self.latest.is_current {
            self.latest.is_current = false;
            self.latest.report.faces.clear();
            self.outputs.looks(&self.latest.output, &self.attention.end_all(), None)?;
            self.outputs.markers(&self.latest)?;
        }
        self.services.serve(&mut Situation {
            clock: mail.clock,
            latest: &self.latest,
            new_frame,
            stopping: mail.stop,
            attention: &mut self.attention,
            settings: &settings,
            tf: &self.tf,
            store: &self.store,
        })
    }

    fn process(&mut self, arrival: &Arrival, settings: &Settings) -> Result<()> {
        let (header, frame) = decode(&arrival.picture)?;
        let calibration = arrival.calibration.as_ref().context("no camera_info has arrived");
        let camera = calibration.and_then(|known| known.camera(frame.size())).unwrap_or_else(|cause| {
            let fov = settings.camera_fov_deg;
            self.warnings.once(format!("{cause}; assuming a field of view of {fov}° (camera_fov_deg), so distances are rough"));
            Camera::with_field_of_view(frame.size(), fov)
        });

        let (time, clock) = (self.timeline.time_of(&header.stamp, arrival.clock), arrival.clock);
        let faces = self.perception.next_frame(&frame, &camera, time, settings.max_distance)?;
        let frames = self.tf.for_image(header, settings);
        let around = self.scenery.for_image(&frames, clock, settings, &mut self.warnings);
        let output = frames.output(&settings.output_frame).unwrap_or_else(|error| {
            self.warnings.once(format!("results stay in the camera's frame for now: {error}"));
            OutputFrame { header: header.clone(), ..Default::default() }
        });
        let report = self.attention.update(time, faces, &around, settings);
        self.latest =
            Latest { header: header.clone(), clock, report, around, output, is_current: true };

        let Latest { report, around, output, .. } = &self.latest;
        self.outputs.looks(output, &report.events, self.attention.looker())?;
        self.outputs.faces(&self.latest)?;
        self.outputs.markers(&self.latest)?;
        self.outputs
            .debug_image(header, || annotated(&frame, &camera, &report.faces, &around.targets))
    }
}

fn decode(picture: &Picture) -> Result<(&Header, Frame)> {
    Ok(match picture {
        Picture::Compressed(image) => (&image.header, Frame::decode(&image.data)?),
        Picture::Raw(image) => (&image.header, image_message::decode(image)?),
    })
}
