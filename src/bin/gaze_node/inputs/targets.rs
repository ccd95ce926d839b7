//! The topics on which targets arrive.

use anyhow::{Context, Result};
use prap_gaze::attention::{Target, TargetSet, Targets};
use prap_gaze::geometry::Shape;
use r2r::prap_gaze::msg::{self, TargetArray};
use r2r::{Node, WrappedTypesupport};

use crate::ros::arguments::Arguments;
use crate::ros::subscription::{AnySubscription, Subscription};
use crate::ros::{geometry, stamp};

pub struct TargetInput {
    targets: Subscription<TargetArray>,
    #[cfg(vision_msgs)]
    detections: Subscription<r2r::vision_msgs::msg::Detection3DArray>,
}

impl TargetInput {
    pub fn subscribe(node: &mut Node, arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            targets: Subscription::new(node, &arguments.resolve(node, "gaze/targets")?, "auto")?,
            #[cfg(vision_msgs)]
            detections: Subscription::new(
                node,
                &arguments.resolve(node, "gaze/detections")?,
                "auto",
            )?,
        })
    }

    /// Takes in what has arrived, and returns whether that was anything.
    pub fn receive(&mut self) -> bool {
        self.subscriptions().into_iter().map(AnySubscription::receive).sum::<u32>() > 0
    }

    pub fn follow_publishers(&mut self, node: &mut Node) -> Result<()> {
        self.subscriptions().into_iter().try_for_each(|topic| topic.follow_publishers(node))
    }

    /// The newest set, if one has arrived. Its lifetime starts at `clock`.
    pub fn take(&mut self, clock: f64) -> Result<Option<TargetSet>> {
        let Some(TargetArray { targets, lifetime }) = self.take_message()? else { return Ok(None) };
        let convert = |msg::Target { name, pose, radius, size }| {
            let shape = Shape::new(radius, geometry::vector(&size));
            let shape = shape.with_context(|| format!("target {name:?}"))?;
            Ok((
                Target { name, pose: geometry::pose(&pose.pose), shape },
                super::header(&pose.header),
            ))
        };
        let targets = targets.into_iter().map(convert).collect::<Result<_>>()?;
        TargetSet::new(targets, stamp::deadline(clock, &lifetime)).map(Some)
    }

    fn subscriptions(&mut self) -> Vec<&mut dyn AnySubscription> {
        vec![
            &mut self.targets,
            #[cfg(vision_msgs)]
            &mut self.detections,
        ]
    }

    /// A set that is too large is refused before it is copied.
    fn take_message(&mut self) -> Result<Option<TargetArray>> {
        #[cfg(vision_msgs)]
        if let Some(message) = self.detections.take_native() {
            Targets::check_count(message.detections.size)?;
            return Ok(Some(super::detections::as_targets(WrappedTypesupport::from_native(
                &*message,
            ))));
        }
        let Some(message) = self.targets.take_native() else { return Ok(None) };
        Targets::check_count(message.targets.size)?;
        Ok(Some(TargetArray::from_native(&message)))
    }
}
