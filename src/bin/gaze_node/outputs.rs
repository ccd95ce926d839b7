//! The node's publishers.

use anyhow::Result;
use nalgebra::Point3;
use prap_gaze::camera::Frame;
use prap_gaze::report::Event;
use r2r::geometry_msgs::msg::PointStamped;
use r2r::prap_gaze::msg::{AttentionArray, AttentionEvent, FaceGazeArray};
use r2r::sensor_msgs::msg::Image;
use r2r::std_msgs::msg::{Bool, Header};
use r2r::visualization_msgs::msg::MarkerArray;
use r2r::{Node, Publisher, QosProfile, WrappedTypesupport};

use crate::messages::{self, OutputFrame};
use crate::situation::Latest;
use crate::{image_message, markers};

pub struct Outputs {
    faces: Publisher<FaceGazeArray>,
    attention: Publisher<AttentionArray>,
    events: Publisher<AttentionEvent>,
    looker: Publisher<PointStamped>,
    looked_at: Publisher<Bool>,
    markers: Publisher<MarkerArray>,
    debug_image: Publisher<Image>,
    was_looked_at: bool,
}

impl Outputs {
    pub fn advertise(node: &mut Node) -> Result<Self> {
        let reliable = |depth| QosProfile::default().reliable().keep_last(depth);
        let outputs = Self {
            faces: node.create_publisher("gaze/faces", reliable(10))?,
            attention: node.create_publisher("gaze/attention", reliable(10))?,
            events: node.create_publisher("gaze/events", reliable(256))?,
            looker: node.create_publisher("gaze/looker", reliable(1))?,
            looked_at: node
                .create_publisher("gaze/robot_looked_at", reliable(1).transient_local())?,
            markers: node.create_publisher("gaze/markers", reliable(1))?,
            debug_image: node.create_publisher("gaze/debug_image", reliable(5))?,
            was_looked_at: false,
        };
        outputs.looked_at.publish(&Bool { data: false })?;
        Ok(outputs)
    }

    pub fn faces(&self, latest: &Latest) -> Result<()> {
        let (frame, faces) = (&latest.output, latest.report.faces.iter());
        let header = || frame.header.clone();
        let gazes = faces.clone().map(|face| frame.face(face)).collect();
        self.faces.publish(&FaceGazeArray { header: header(), faces: gazes })?;
        on_demand(&self.attention, || {
            let faces = faces.map(|face| messages::attention(face, &latest.around.targets));
            Ok(AttentionArray { header: header(), faces: faces.collect() })
        })
    }

    pub fn markers(&self, latest: &Latest) -> Result<()> {
        on_demand(&self.markers, || {
            Ok(markers::scene(&latest.output, &latest.report.faces, &latest.around))
        })
    }

    pub fn looks(
        &mut self,
        frame: &OutputFrame,
        events: &[Event],
        looker: Option<Point3<f64>>,
    ) -> Result<()> {
        for event in events {
            self.events.publish(&frame.event(event))?;
        }
        if let Some(eyes) = &looker {
            self.looker.publish(&PointStamped {
                header: frame.header.clone(),
                point: frame.point(eyes),
            })?;
        }
        if looker.is_some() != self.was_looked_at {
            self.was_looked_at = looker.is_some();
            self.looked_at.publish(&Bool { data: self.was_looked_at })?;
        }
        Ok(())
    }

    pub fn debug_image(&self, header: &Header, draw: impl FnOnce() -> Result<Frame>) -> Result<()> {
        on_demand(&self.debug_image, || image_message::encode(&draw()?, header))
    }
}

/// Makes and publishes a message only while somebody subscribes.
fn on_demand<T: WrappedTypesupport + 'static>(
    publisher: &Publisher<T>,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    if publisher.get_inter_process_subscription_count()? > 0 {
        publisher.publish(&make()?)?;
    }
    Ok(())
}
