//! ROS4HRI (REP-155): the faces' tf frames and, where `hri_msgs` is installed, their topics.

#[cfg(hri_msgs)]
mod face_messages;
mod frames;
#[cfg_attr(not(hri_msgs), path = "no_topics.rs")]
mod topics;

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use anyhow::Result;
use prap_gaze::pipeline::ProcessedImage;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::{Node, Publisher, QosProfile};

use topics::Topics;

use super::CameraResults;
use crate::ros::arguments::Arguments;
use crate::ros::log;

/// The one thing that both threads hold: the worker publishes, but only the ROS thread has the node
/// that creates and destroys each face's publishers.
pub struct Ros4hri {
    tracked_topic: String,
    tf: Publisher<TFMessage>,
    /// `None` while switched off or standing back.
    topics: Option<Topics>,
    /// Until when it stands back even if it is alone.
    quiet_until: Instant,
}

impl Ros4hri {
    pub fn new(node: &mut Node, arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            tracked_topic: arguments.resolve(node, "/humans/faces/tracked")?,
            tf: node.create_publisher("/tf", QosProfile::default().keep_last(100))?,
            topics: None,
            quiet_until: Instant::now(),
        })
    }

    /// Starts or stops publishing, and returns the state for `/diagnostics`.
    pub fn watch(&mut self, node: &mut Node, enabled: bool) -> Result<&'static str> {
        let topic = &self.tracked_topic;
        let own = if self.topics.is_some() { Topics::LISTS } else { 0 };
        let rivalled = enabled && node.get_publishers_info_by_topic(topic, false)?.len() > own;
        if rivalled {
            log::problem(format!(
                "another node publishes {topic}, and two would make the faces flap, so this one \
                 stands back from ROS4HRI; stop the other, or set ros4hri.enabled to false"
            ));
            // By chance, so that of two nodes that both stand back, one returns first.
            self.quiet_until =
                Instant::now() + Duration::from_millis(500 + RandomState::new().hash_one(0) % 2000);
        }
        let wanted = enabled && Instant::now() >= self.quiet_until;
        if let Some(topics) = self.topics.take_if(|_| !wanted) {
            topics.withdraw(node, rivalled)?;
        } else if wanted && self.topics.is_none() {
            self.topics = Some(Topics::advertise(node, topic)?);
        }
        self.advertise_faces(node)?;
        Ok(match (enabled, wanted) {
            (false, _) => "off",
            (true, false) => "standing back",
            (true, true) => Topics::STATE,
        })
    }

    /// Gives new faces their topics, and removes those of faces that have gone.
    pub fn advertise_faces(&mut self, node: &mut Node) -> Result<()> {
        self.topics.iter_mut().try_for_each(|topics| topics.advertise_faces(node))
    }

    /// A camera's latest faces. Without an image, its frames have just stopped coming.
    pub fn publish(
        &mut self,
        cameras: &[CameraResults],
        camera: usize,
        image: Option<&ProcessedImage>,
    ) -> Result<()> {
        let Some(topics) = &mut self.topics else { return Ok(()) };
        let results = cameras[camera];
        let transforms = frames::of_faces(&results.latest.decision.faces, &results.output.image);
        if !transforms.is_empty() {
            self.tf.publish(&TFMessage { transforms })?;
        }
        topics.publish(cameras, results, image)
    }
}
