//! From `sensor_msgs/CameraInfo` to the camera that took an image.

use anyhow::Result;
use prap_gaze::camera::Camera;
use r2r::sensor_msgs::msg::CameraInfo;

#[derive(Clone)]
pub struct Calibration {
    pub info: CameraInfo,
    /// Whether the images have already been undistorted, so that P describes them and not K.
    pub rectified: bool,
}

impl Calibration {
    pub fn camera(&self, image_size: [u32; 2]) -> Result<Camera> {
        let CameraInfo { width, height, k, p, d, distortion_model, roi, .. } = &self.info;
        let size = if *width == 0 { image_size } else { [*width, *height] };
        let is_set = |matrix: &[f64]| matrix.first().is_some_and(|focal| *focal != 0.0);
        let mut camera = if is_set(p) && (self.rectified || !is_set(k)) {
            let intrinsics: Vec<_> =
                p.chunks(4).flat_map(|row| row.iter().take(3).copied()).collect();
            Camera::new(size, &intrinsics, "", &[])?
        } else {
            Camera::new(size, k, distortion_model, d)?
        };
        if roi.width > 0 && roi.height > 0 {
            camera = camera.cropped([roi.x_offset, roi.y_offset], [roi.width, roi.height]);
        }
        // Binning is a scale too.
        camera.scaled_to(image_size)
    }
}
