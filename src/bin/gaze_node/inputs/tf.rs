//! The subscriptions to `/tf` and `/tf_static`.

use anyhow::Result;
use futures::stream::{self, LocalBoxStream};
use futures::{FutureExt, StreamExt};
use nalgebra::Isometry3;
use r2r::geometry_msgs::msg::TransformStamped;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::{Node, QosProfile};

use crate::ros::{geometry, stamp};

pub struct Transform {
    pub parent: String,
    pub child: String,
    /// `None` for a static transform.
    pub time: Option<f64>,
    pub parent_from_child: Isometry3<f64>,
}

/// Its messages, each with whether it is static.
pub struct TfListener(LocalBoxStream<'static, (bool, TFMessage)>);

impl TfListener {
    pub fn subscribe(node: &mut Node) -> Result<Self> {
        // The settings of tf2's own listener.
        let qos = || QosProfile::default().keep_last(100);
        let moving = node.subscribe("/tf", qos())?.map(|message| (false, message));
        let fixed =
            node.subscribe("/tf_static", qos().transient_local())?.map(|message| (true, message));
        Ok(Self(stream::select(moving, fixed).boxed_local()))
    }

    /// The transforms that have arrived.
    pub fn take(&mut self) -> impl Iterator<Item = Transform> {
        let messages = std::iter::from_fn(|| self.0.next().now_or_never().flatten());
        messages.flat_map(|(is_static, message)| {
            let convert = move |TransformStamped { header, child_frame_id, transform }| Transform {
                parent: header.frame_id,
                child: child_frame_id,
                time: (!is_static).then(|| stamp::seconds(&header.stamp)),
                parent_from_child: geometry::isometry(
                    geometry::vector(&transform.translation),
                    &transform.rotation,
                ),
            };
            message.transforms.into_iter().map(convert)
        })
    }
}
