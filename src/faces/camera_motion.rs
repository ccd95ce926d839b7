//! How the camera has turned between two frames, from tf or else from the pictures.

use anyhow::Result;
use nalgebra::{Point2, Rotation3, UnitQuaternion};
use opencv::core::{CV_32F, Mat, no_array};
use opencv::imgproc;
use opencv::prelude::*;

use super::CameraImage;
use super::changes::THUMBNAIL;

/// A smaller shift, in the thumbnail's pixels, is left to the tracks' own motion.
const MIN_SHIFT: f64 = 1.0;
/// The share of the picture that must agree on the shift, as phase correlation measures it.
const MIN_RESPONSE: f64 = 0.2;

#[derive(Default)]
pub struct CameraMotion {
    fixed_from_camera: Option<UnitQuaternion<f64>>,
    thumbnail: Option<Mat>,
}

impl CameraMotion {
    /// The rotation from the last frame's camera to this one's. Only tracks need it, so without
    /// `has_tracks` the picture is not looked at.
    pub fn update(
        &mut self,
        image: &CameraImage,
        thumbnail: &Mat,
        has_tracks: bool,
    ) -> Result<Rotation3<f64>> {
        let last_pose = std::mem::replace(&mut self.fixed_from_camera, image.fixed_from_camera);
        let last_thumbnail = self.thumbnail.take();
        let by_tf = last_pose.zip(image.fixed_from_camera).map(|(last, now)| now.inverse() * last);
        // A camera that stands still in tf may be on something that tf does not know of.
        if let Some(turn) = by_tf.filter(|turn| turn.angle() > 1e-6) {
            return Ok(turn.to_rotation_matrix());
        }
        if !has_tracks {
            return Ok(Rotation3::identity());
        }
        let thumbnail = self.thumbnail.insert(faded(thumbnail)?);
        let Some(last) = last_thumbnail else { return Ok(Rotation3::identity()) };
        let mut response = 0.0;
        let shift = imgproc::phase_correlate(&last, thumbnail, &no_array(), Some(&mut response))?;
        if !(response >= MIN_RESPONSE && shift.norm() >= MIN_SHIFT) {
            return Ok(Rotation3::identity());
        }
        let [width, height] = image.frame.size().map(f64::from);
        let along = |share: f64| {
            Point2::new(
                width * (0.5 + share * shift.x / f64::from(THUMBNAIL.width)),
                height * (0.5 + share * shift.y / f64::from(THUMBNAIL.height)),
            )
        };
        let rays = image.camera.rays(&[along(-0.5), along(0.5)])?;
        Ok(Rotation3::rotation_between(&rays[0], &rays[1]).unwrap_or_default())
    }
}

/// Without its mean, and faded toward its edges, which would else look like a pattern that stands still.
fn faded(grey: &Mat) -> Result<Mat> {
    let mut window = Mat::default();
    imgproc::create_hanning_window(&mut window, THUMBNAIL, CV_32F)?;
    let mean = opencv::core::mean_def(grey)?[0] as f32;
    for (weight, level) in window.data_typed_mut::<f32>()?.iter_mut().zip(grey.data_bytes()?) {
        *weight *= f32::from(*level) - mean;
    }
    Ok(window)
}
