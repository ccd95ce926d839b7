//! The tf tree as one camera sees it at one image's stamp.

use anyhow::{Result, ensure};
use nalgebra::Isometry3;

use super::TfTree;

/// The frame and the time that a pose or an image belongs to, as in `std_msgs/Header`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub frame_id: String,
    /// Seconds. Zero means that none was given.
    pub stamp: f64,
}

impl Header {
    pub fn time(&self) -> Option<f64> {
        (self.stamp != 0.0).then_some(self.stamp)
    }
}

/// In its look-ups, an empty frame id stands for the first camera's frame.
pub struct CameraFrames<'a> {
    pub tf: &'a TfTree,
    pub image: &'a Header,
    /// The first camera's frame, if this is another camera. Empty until its first image.
    pub first_camera: Option<&'a str>,
    /// The frame that stands still. Empty to take it from the tree.
    pub fixed: &'a str,
}

impl CameraFrames<'_> {
    pub fn camera_from(&self, frame: &str) -> Result<Isometry3<f64>> {
        self.lookup_at_image(self.or_first_camera(frame)?)
    }

    pub fn camera_from_fixed(&self) -> Result<Isometry3<f64>> {
        self.lookup_at_image(self.fixed_frame())
    }

    /// For a pose that has its own frame and stamp.
    pub fn fixed_from(&self, header: &Header) -> Result<Isometry3<f64>> {
        self.tf.lookup(self.fixed_frame(), self.or_first_camera(&header.frame_id)?, header.time())
    }

    /// The frame in which a stamped pose stays put, and the pose of the header's frame in it.
    ///
    /// Unless `fixed` names it, it lies at or above the pose's own frame, so that a pose in `map`
    /// stays put in `map`. It is never below `earlier`, which was chosen when tf may have known more.
    pub fn anchor(
        &self,
        header: &Header,
        earlier: Option<&str>,
    ) -> Result<(String, Isometry3<f64>)> {
        let (own, mut fixed) = (self.or_first_camera(&header.frame_id)?, self.fixed_frame());
        if self.fixed.is_empty() {
            for frame in earlier.into_iter().chain([own]) {
                fixed = self.tf.common_frame(fixed, frame)?;
            }
        }
        Ok((fixed.to_owned(), self.tf.lookup(fixed, own, header.time())?))
    }

    pub fn fixed_frame(&self) -> &str {
        if self.fixed.is_empty() {
            self.tf.still_frame(&self.image.frame_id, self.image.time())
        } else {
            self.fixed
        }
    }

    /// Unlike in [`Self::camera_from`], an empty name does not mean the first camera.
    pub fn lookup_at_image(&self, frame: &str) -> Result<Isometry3<f64>> {
        self.tf.lookup(&self.image.frame_id, frame, self.image.time())
    }

    fn or_first_camera<'a>(&'a self, frame: &'a str) -> Result<&'a str> {
        if !frame.is_empty() {
            return Ok(frame);
        }
        ensure!(self.first_camera != Some(""), "the first camera's frame is not known yet");
        Ok(self.first_camera.unwrap_or(&self.image.frame_id))
    }
}
