//! The topics on which targets arrive.

use anyhow::{Context, Result};
use prap_gaze::attention::{Detection, Target, TargetSet, Targets};
use prap_gaze::geometry::Shape;
use r2r::prap_gaze::msg::{self, TargetArray};
use r2r::{Node, WrappedTypesupport};

use crate::ros::arguments::Arguments;
use crate::ros::subscription::{AnySubscription, Subscription};
use crate::ros::{geometry, log, stamp};

pub enum TargetMessage {
    Targets(TargetSet),
    /// With the node's clock at their arrival.
    #[cfg_attr(not(vision_msgs), expect(dead_code))]
    Detections(Vec<Detection>, f64),
}

pub struct TargetInput {
    targets: Subscription<TargetArray>,
    #[cfg(vision_msgs)]
    detections: Subscription<r2r::vision_msgs::msg::Detection3DArray>,
}

impl TargetInput {
    pub fn subscribe(node: &mut Node, arguments: &Arguments) -> Result<Self> {
        let targets = arguments.resolve(node, "gaze/targets")?;
        #[cfg(vision_msgs)]
        let detections = arguments.resolve(node, "gaze/detections")?;
        Ok(Self {
            targets: Subscription::without_repeats(node, &targets)?,
            #[cfg(vision_msgs)]
            detections: Subscription::without_repeats(node, &detections)?,
        })
    }

    /// Takes in what has arrived, and returns whether that was anything.
    pub fn receive(&mut self) -> bool {
        self.subscriptions().into_iter().map(AnySubscription::receive).sum::<u32>() > 0
    }

    pub fn follow_publishers(&mut self, node: &mut Node) -> Result<()> {
        self.subscriptions().into_iter().try_for_each(|topic| topic.follow_publishers(node))
    }

    /// The newest message, if one has arrived. One that is too large is refused before it is copied.
    pub fn take(&mut self, clock: f64) -> Result<Option<TargetMessage>> {
        #[cfg(vision_msgs)]
        if let Some(message) = self.detections.take_native() {
            Targets::check_count(message.detections.size)?;
            let detections =
                super::detections::convert(WrappedTypesupport::from_native(&*message))?;
            return Ok(Some(TargetMessage::Detections(detections, clock)));
        }
        let Some(message) = self.targets.take_native() else { return Ok(None) };
        Targets::check_count(message.targets.size)?;
        let TargetArray { targets, lifetime } = TargetArray::from_native(&message);
        let convert = |msg::Target { name, pose, radius, size, surface }| {
            let shape = Shape::new(radius, geometry::vector(&size));
            let shape = shape.with_context(|| format!("target {name:?}"))?;
            Ok((
                Target { name, pose: geometry::pose(&pose.pose), shape, is_surface: surface },
                super::header(&pose.header),
            ))
        };
        let targets = targets.into_iter().map(convert).collect::<Result<_>>()?;
        let set = TargetSet::new(targets, stamp::deadline(clock, &lifetime))?;
        Ok(Some(TargetMessage::Targets(set)))
    }

    fn subscriptions(&mut self) -> Vec<&mut dyn AnySubscription> {
        vec![
            &mut self.targets,
            #[cfg(vision_msgs)]
            &mut self.detections,
        ]
    }
}

pub fn warn_of_refusal(cause: &anyhow::Error) {
    log::problem(format!("new targets are refused, and the earlier ones stay: {cause:#}"));
}
