//! The network's input, cut from a frame.

use anyhow::Result;
use opencv::prelude::*;

use crate::camera::{Camera, Frame, Tone};
use crate::faces::HeadPose;
use crate::geometry::View;
use crate::network::Normalization;

impl Normalization {
    pub fn view_of(&self, head: &HeadPose) -> View {
        self.view(&head.origin(), &head.left(), &head.up())
    }

    /// What a view sees, in RGB or grey.
    pub fn pixels(&self, view: &View, frame: &Frame, camera: &Camera) -> Result<Vec<u8>> {
        let tone = if self.colour { Tone::Bgr } else { Tone::Grey };
        let mut pixels = view.capture(frame, camera, tone)?.data_bytes()?.to_vec();
        pixels.chunks_mut(self.channels()).for_each(<[u8]>::reverse);
        Ok(pixels)
    }
}
