//! Runs the pipeline on each image that it is handed, and publishes the results.

use anyhow::{Context, Result};
use prap_gaze::attention::{Attention, Targets};
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::draw::annotated;
use prap_gaze::perception::Perception;
use r2r::Node;
use r2r::std_msgs::msg::Header;

use crate::image_message;
use crate::log::{self, Warnings};
use crate::mailbox::{Arrival, Mailbox, Picture};
use crate::outputs::Outputs;
use crate::parameters::Parameters;
use crate::target_input::TargetInput;
use crate::timeline::Timeline;

pub struct Worker {
    parameters: Parameters,
    perception: Perception,
    attention: Attention,
    targets: TargetInput,
    timeline: Timeline,
    outputs: Outputs,
    warnings: Warnings,
    /// Of the last image that was processed, with the node's clock at its arrival.
    last: (Header, f64),
}

impl Worker {
    pub fn new(node: &mut Node, parameters: Parameters) -> Result<Self> {
        let settings = parameters.current();
        let targets = TargetInput::new(Targets::from_parameter(&settings.targets_file)?);
        let perception = Perception::load(&settings)?;
        r2r::log_info!(log::name(), "{}", perception.summary());
        Ok(Self {
            parameters,
            perception,
            attention: Attention::default(),
            targets,
            timeline: Timeline::default(),
            outputs: Outputs::advertise(node)?,
            warnings: Warnings::default(),
            last: Default::default(),
        })
    }

    pub fn run(mut self, mailbox: &Mailbox) -> Result<()> {
        loop {
            let mail = mailbox.take();
            if let Some((clock, message)) = mail.targets {
                self.targets.receive(clock, message);
            }
            let mut blind = false;
            if let Some(arrival) = &mail.image
                && let Err(error) = self.process(arrival)
            {
                self.warnings.once(format!("an image is skipped: {error:#}"));
                // A camera that sends nothing readable is as good as stalled.
                blind = arrival.clock - self.last.1 > self.parameters.current().camera_timeout;
            }
            if mail.stalled || mail.stop || blind {
                self.outputs.attention(&self.last.0, &self.attention.end_all(), None)?;
            }
            if mail.stop {
                return Ok(());
            }
        }
    }

    fn process(&mut self, arrival: &Arrival) -> Result<()> {
        let settings = self.parameters.current();
        let (header, frame) = decode(&arrival.picture)?;
        let calibration = arrival.calibration.as_ref().context("no camera_info has arrived");
        let camera = calibration.and_then(|known| known.camera(frame.size())).unwrap_or_else(|cause| {
            let fov = settings.camera_fov_deg;
            self.warnings.once(format!("{cause}; assuming a field of view of {fov}° (camera_fov_deg), so distances are rough"));
            Camera::with_field_of_view(frame.size(), fov)
        });

        let time = self.timeline.time_of(&header.stamp, arrival.clock);
        let faces = self.perception.next_frame(&frame, &camera, time, settings.max_distance)?;
        let targets = self.targets.for_image(&header.frame_id, arrival.clock, &mut self.warnings);
        let report = self.attention.update(time, faces, targets, &settings);
        self.last = (header.clone(), arrival.clock);
        self.outputs.attention(header, &report.events, self.attention.looker())?;
        self.outputs.faces(header, &report.faces)?;
        self.outputs.debug_image(header, || annotated(&frame, &camera, &report.faces, targets))
    }
}

fn decode(picture: &Picture) -> Result<(&Header, Frame)> {
    Ok(match picture {
        Picture::Compressed(image) => (&image.header, Frame::decode(&image.data)?),
        Picture::Raw(image) => (&image.header, image_message::decode(image)?),
    })
}
