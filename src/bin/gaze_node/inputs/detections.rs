//! An object detector's boxes as targets.

use std::collections::{HashMap, HashSet};

use r2r::geometry_msgs::msg::PoseStamped;
use r2r::prap_gaze::msg::{Target, TargetArray};
use r2r::vision_msgs::msg::{Detection3D, Detection3DArray};

/// Each is named by its id, or else by its likeliest class. A repeated name gets a number.
pub fn as_targets(Detection3DArray { header, detections }: Detection3DArray) -> TargetArray {
    let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
    let target = |detection: Detection3D| {
        let classes = detection.results.iter().map(|result| &result.hypothesis);
        let class = classes.max_by(|a, b| a.score.total_cmp(&b.score));
        let names = [detection.id.as_str(), class.map_or("", |class| &class.class_id)];
        let stem = names.into_iter().find(|name| !name.is_empty()).unwrap_or("object");
        let (mut name, number) = (stem.to_owned(), repeats.entry(stem.to_owned()).or_insert(1));
        while !taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        // Many detectors fill in only the array's header.
        let header =
            if detection.header.frame_id.is_empty() { header.clone() } else { detection.header };
        let pose = PoseStamped { header, pose: detection.bbox.center };
        Target { name, pose, radius: 0.0, size: detection.bbox.size }
    };
    TargetArray { targets: detections.into_iter().map(target).collect(), ..Default::default() }
}
