//! The subscriptions to `/tf` and `/tf_static`.

use anyhow::Result;
use futures::stream::{LocalBoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use nalgebra::Isometry3;
use r2r::geometry_msgs::msg::TransformStamped;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::{Node, QosProfile};

use crate::ros::{geometry, stamp};

/// As in tf2's own listener.
pub const QUEUE_DEPTH: usize = 100;

pub struct Transform {
    pub parent: String,
    pub child: String,
    /// `None` for a static transform.
    pub time: Option<f64>,
    pub parent_from_child: Isometry3<f64>,
    /// Whether newer transforms may have overtaken it.
    pub may_be_late: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Static,
    Reliable,
    /// After a lost message the reliable reader holds back all later ones until that is sent
    /// again, which takes Fast DDS up to 3 s. This one hears them at once.
    BestEffort,
}

pub struct TfListener(SelectAll<LocalBoxStream<'static, (Reader, TFMessage)>>);

impl TfListener {
    pub fn subscribe(node: &mut Node) -> Result<Self> {
        let mut readers = SelectAll::new();
        let qos = || QosProfile::default().keep_last(QUEUE_DEPTH);
        for (reader, topic, qos) in [
            (Reader::Static, "/tf_static", qos().transient_local()),
            (Reader::Reliable, "/tf", qos()),
            (Reader::BestEffort, "/tf", qos().best_effort()),
        ] {
            let messages = node.subscribe(topic, qos)?;
            readers.push(messages.map(move |message| (reader, message)).boxed_local());
        }
        Ok(Self(readers))
    }

    /// The transforms that have arrived. Most come twice, once from each reader of `/tf`.
    pub fn take(&mut self) -> Vec<Transform> {
        let messages = std::iter::from_fn(|| self.0.next().now_or_never().flatten());
        let transforms = messages.flat_map(|(reader, message)| {
            let convert = move |TransformStamped { header, child_frame_id, transform }| Transform {
                parent: header.frame_id,
                child: child_frame_id,
                time: (reader != Reader::Static).then(|| stamp::seconds(&header.stamp)),
                parent_from_child: geometry::isometry(
                    geometry::vector(&transform.translation),
                    &transform.rotation,
                ),
                may_be_late: reader == Reader::Reliable,
            };
            message.transforms.into_iter().map(convert)
        });
        transforms.collect()
    }
}
