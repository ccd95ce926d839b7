//! The normalised face (Zhang, Sugano and Bulling 2018): seen head-on, level, at a fixed scale.

use nalgebra::{Point3, Vector3};

use serde::{Deserialize, Serialize};

use crate::geometry::View;

/// How a network's input is cut from the image. A weights file carries the one it was trained with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Normalization {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// Metres on the face that one pixel covers.
    pub pixel_size: f64,
    /// Metres from between the eyes down to the middle of the picture.
    pub centre_below_eyes: f64,
    /// RGB if true, else grey.
    pub colour: bool,
}

impl Normalization {
    pub fn channels(&self) -> usize {
        if self.colour { 3 } else { 1 }
    }

    /// For the names of files whose pictures are cut so.
    pub fn tag(&self) -> String {
        let Self { size: [width, height], pixel_size, centre_below_eyes, .. } = self;
        format!("{width}x{height}x{}-{pixel_size}-{centre_below_eyes}", self.channels())
    }

    /// The numbers in one face.
    pub fn samples(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize * self.channels()
    }

    /// The virtual camera for eyes at `origin`, in a head with these `left` and `up` axes.
    pub fn view(&self, origin: &Point3<f64>, left: &Vector3<f64>, up: &Vector3<f64>) -> View {
        let centre = origin.coords - up * self.centre_below_eyes;
        View::toward(&centre, left, centre.norm() / self.pixel_size, self.size)
    }
}

/// Pixels with zero mean and unit variance, so that exposure does not matter.
pub fn standardized(pixels: &[u8]) -> Vec<f32> {
    let count = pixels.len() as f64;
    let mean = pixels.iter().map(|&p| u64::from(p)).sum::<u64>() as f64 / count;
    let mean_square = pixels.iter().map(|&p| u64::from(p).pow(2)).sum::<u64>() as f64 / count;
    // The added grey level keeps a flat picture finite.
    let gain = 1.0 / (mean_square - mean * mean + 1.0).sqrt();
    pixels.iter().map(|&p| (f32::from(p) - mean as f32) * gain as f32).collect()
}
