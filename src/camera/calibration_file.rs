//! Calibration files, as ROS's `camera_calibration` and OpenCV's sample write them.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::Camera;
use crate::yaml;

#[derive(Deserialize)]
struct Calibration {
    image_width: u32,
    image_height: u32,
    camera_matrix: Matrix,
    #[serde(default, alias = "camera_model")]
    distortion_model: String,
    #[serde(default)]
    distortion_coefficients: Matrix,
}

#[derive(Default, Deserialize)]
struct Matrix {
    data: Vec<f64>,
}

impl Camera {
    pub fn from_file(path: &Path) -> Result<Self> {
        yaml::read(path, |file: Calibration| {
            Self::new(
                [file.image_width, file.image_height],
                &file.camera_matrix.data,
                &file.distortion_model,
                &file.distortion_coefficients.data,
            )
        })
    }
}
