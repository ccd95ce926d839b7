//! The node's publishers.

use anyhow::Result;
use nalgebra::Point3;
use prap_gaze::camera::Frame;
use prap_gaze::report::{Event, FaceReport};
use r2r::geometry_msgs::msg::PointStamped;
use r2r::prap_gaze::msg::{AttentionEvent, FaceGazeArray};
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::{Bool, Header};
use r2r::{Node, Publisher, QosProfile};

use crate::{image_message, messages};

pub struct Outputs {
    faces: Publisher<FaceGazeArray>,
    events: Publisher<AttentionEvent>,
    looker: Publisher<PointStamped>,
    looked_at: Publisher<Bool>,
    debug_image: Publisher<Image>,
    was_looked_at: bool,
}

impl Outputs {
    pub fn advertise(node: &mut Node) -> Result<Self> {
        let reliable = |depth| QosProfile::default().reliable().keep_last(depth);
        let outputs = Self {
            faces: node.create_publisher("gaze/faces", reliable(10))?,
            events: node.create_publisher("gaze/events", reliable(256))?,
            looker: node.create_publisher("gaze/looker", reliable(1))?,
            looked_at: node
                .create_publisher("gaze/robot_looked_at", reliable(1).transient_local())?,
            debug_image: node.create_publisher("gaze/debug_image", reliable(5))?,
            was_looked_at: false,
        };
        outputs.looked_at.publish(&Bool { data: false })?;
        Ok(outputs)
    }

    pub fn faces(&self, header: &Header, faces: &[FaceReport]) -> Result<()> {
        let faces = faces.iter().map(messages::face).collect();
        Ok(self.faces.publish(&FaceGazeArray { header: header.clone(), faces })?)
    }

    pub fn attention(
        &mut self,
        header: &Header,
        events: &[Event],
        looker: Option<Point3<f64>>,
    ) -> Result<()> {
        for event in events {
            self.events.publish(&messages::event(event, header))?;
        }
        if let Some(eyes) = &looker {
            self.looker
                .publish(&PointStamped { header: header.clone(), point: messages::point(eyes) })?;
        }
        if looker.is_some() != self.was_looked_at {
            self.was_looked_at = looker.is_some();
            self.looked_at.publish(&Bool { data: self.was_looked_at })?;
        }
        Ok(())
    }

    /// Draws and publishes only while somebody subscribes.
    pub fn debug_image(&self, header: &Header, draw: impl FnOnce() -> Result<Frame>) -> Result<()> {
        if self.debug_image.get_inter_process_subscription_count()? > 0 {
            self.debug_image.publish(&image_message::encode(&draw()?, header)?)?;
        }
        Ok(())
    }
}
