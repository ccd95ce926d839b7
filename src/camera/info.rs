//! From the fields of `sensor_msgs/CameraInfo` to the camera that took an image.

use anyhow::Result;
use serde::Deserialize;

use super::Camera;

/// In the message's order, so that a recording's bytes can be read into it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct CameraInfo {
    pub height: u32,
    pub width: u32,
    pub distortion_model: String,
    pub d: Vec<f64>,
    pub k: [f64; 9],
    pub r: [f64; 9],
    pub p: [f64; 12],
    pub binning: [u32; 2],
    /// The x and y offset, the height and the width, in unbinned pixels.
    pub roi: [u32; 4],
}

impl CameraInfo {
    /// `rectified` says that the image has been undistorted, so that P describes it and not K.
    pub fn camera(&self, image_size: [u32; 2], rectified: bool) -> Result<Camera> {
        let (binning, [left, top, roi_height, roi_width]) =
            (self.binning.map(|n| n.max(1)), self.roi);
        let unbinned = [0, 1].map(|i| image_size[i].saturating_mul(binning[i]));
        let size = if self.width == 0 { unbinned } else { [self.width, self.height] };
        let mut camera = if self.p[0] != 0.0 && (rectified || self.k[0] == 0.0) {
            let intrinsics: Vec<_> = self.p.chunks(4).flat_map(|row| &row[..3]).copied().collect();
            Camera::new(size, &intrinsics, "", &[])?
        } else if rectified {
            Camera::new(size, &self.k, "", &[])?
        } else {
            Camera::new(size, &self.k, &self.distortion_model, &self.d)?
        };
        if roi_width > 0 && roi_height > 0 {
            camera = camera.cropped([left, top], [roi_width, roi_height]);
        }
        camera.binned(binning).scaled_to(image_size)
    }
}

/// The topic that `image_transport` takes an image topic's calibration from.
pub fn info_topic_beside(image_topic: &str) -> String {
    let (folder, _) = split(image_topic);
    format!("{folder}/camera_info")
}

/// Whether an image topic has a name like `image_rect_color`.
pub fn is_rectified(image_topic: &str) -> bool {
    split(image_topic).1.split('_').any(|word| ["rect", "rectified"].contains(&word))
}

fn split(image_topic: &str) -> (&str, &str) {
    let raw = image_topic.trim_end_matches("/compressed");
    raw.rsplit_once('/').unwrap_or(("", raw))
}
