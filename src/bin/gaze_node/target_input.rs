//! The topics on which targets arrive.

use anyhow::Result;
use prap_gaze::attention::Targets;
use r2r::prap_gaze::msg::TargetArray;
use r2r::{Node, WrappedTypesupport};

use crate::arguments::Arguments;
use crate::subscription::{Inlet, Subscription};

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

    pub fn inlets(&mut self) -> Vec<&mut dyn Inlet> {
        vec![
            &mut self.targets,
            #[cfg(vision_msgs)]
            &mut self.detections,
        ]
    }

    /// A set that is too large is refused before it is copied.
    pub fn take(&mut self) -> Result<Option<TargetArray>> {
        #[cfg(vision_msgs)]
        if let Some(message) = self.detections.take_native() {
            Targets::check_count(message.detections.size)?;
            return Ok(Some(crate::detections::as_targets(WrappedTypesupport::from_native(
                &*message,
            ))));
        }
        let Some(message) = self.targets.take_native() else { return Ok(None) };
        Targets::check_count(message.targets.size)?;
        Ok(Some(TargetArray::from_native(&message)))
    }
}
