//! The topics on which targets arrive.

use anyhow::Result;
use r2r::Node;
use r2r::prap_gaze::msg::TargetArray;

use crate::subscription::Subscription;
use crate::topic_name;

pub struct TargetInput {
    targets: Subscription<TargetArray>,
    #[cfg(vision_msgs)]
    detections: Subscription<r2r::vision_msgs::msg::Detection3DArray>,
}

impl TargetInput {
    pub fn subscribe(node: &mut Node) -> Result<Self> {
        Ok(Self {
            targets: Subscription::new(node, topic_name::resolve(node, "gaze/targets")?)?,
            #[cfg(vision_msgs)]
            detections: Subscription::new(node, topic_name::resolve(node, "gaze/detections")?)?,
        })
    }

    pub fn newest(&mut self, node: &mut Node) -> Result<Option<TargetArray>> {
        let targets = self.targets.newest(node)?;
        #[cfg(vision_msgs)]
        let targets = targets.or(self.detections.newest(node)?.map(crate::detections::as_targets));
        Ok(targets)
    }
}
