//! Calibration files, as ROS's `camera_calibration` and OpenCV's sample write them.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Camera, CameraInfo};
use crate::support::yaml;

#[derive(Deserialize)]
struct Calibration {
    image_width: u32,
    image_height: u32,
    camera_matrix: Matrix,
    #[serde(default, alias = "camera_model")]
    distortion_model: Option<String>,
    distortion_coefficients: Option<Matrix>,
    projection_matrix: Option<Matrix>,
}

#[derive(Default, Deserialize)]
struct Matrix {
    data: Vec<f64>,
}

impl Camera {
    pub fn from_file(path: &Path) -> Result<Self> {
        yaml::read(path, |file: Calibration| {
            let info = CameraInfo {
                k: file
                    .camera_matrix
                    .data
                    .try_into()
                    .ok()
                    .context("camera_matrix must have 9 numbers")?,
                p: file.projection_matrix.unwrap_or_default().data.try_into().unwrap_or_default(),
                d: file.distortion_coefficients.unwrap_or_default().data,
                distortion_model: file.distortion_model.unwrap_or_default(),
                ..Default::default()
            };
            info.camera([file.image_width, file.image_height], false)
        })
    }
}
