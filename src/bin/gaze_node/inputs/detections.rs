//! An object detector's boxes in the library's terms.

use anyhow::{Context, Result};
use prap_gaze::attention::Detection;
use prap_gaze::geometry::Shape;
use r2r::vision_msgs::msg::{Detection3D, Detection3DArray};

use crate::ros::geometry;

pub fn convert(
    Detection3DArray { header, detections }: Detection3DArray,
) -> Result<Vec<Detection>> {
    let convert = |detection: Detection3D| {
        let classes = detection.results.into_iter().map(|result| result.hypothesis);
        let class = classes.max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or_default().class_id;
        // Many detectors fill in only the array's header.
        let header = if detection.header.frame_id.is_empty() { &header } else { &detection.header };
        let shape = Shape::new(0.0, geometry::vector(&detection.bbox.size));
        Ok(Detection {
            shape: shape.with_context(|| format!("a detection of {class:?}"))?,
            id: detection.id,
            class,
            header: super::header(header),
            pose: geometry::pose(&detection.bbox.center),
        })
    };
    detections.into_iter().map(convert).collect()
}
