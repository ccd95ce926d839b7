//! Calibration files, as ROS's `camera_calibration`, OpenCV's sample and Kalibr write them.

mod fields;
mod lens_model;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use fields::Fields;

use super::{Camera, CameraInfo};
use crate::support::yaml;

const FORMATS: &str = "the formats that are read are ROS's YAML and ost.txt, OpenCV's YAML and \
    XML with image_width, image_height and camera_matrix, and Kalibr's camchain";

impl Camera {
    pub fn from_file(path: &Path) -> Result<Self> {
        yaml::read_text(path, |text| {
            let info = Fields::parse(text).and_then(|fields| camera_info(&fields));
            let info = info.map_err(|error| anyhow::anyhow!("{error:#}; {FORMATS}"))?;
            info.camera([info.width, info.height], false)
        })
    }
}

fn camera_info(file: &Fields) -> Result<CameraInfo> {
    let is_kalibr_camera =
        |key: &&str| key.strip_prefix("cam").is_some_and(|number| number.parse::<u8>().is_ok());
    match Vec::from_iter(file.keys().filter(is_kalibr_camera))[..] {
        [] => from_matrices(file),
        [only] => from_kalibr(&file.section(only)?),
        ref several => bail!("it has the cameras {}: keep one in a copy", several.join(", ")),
    }
}

/// As ROS and OpenCV state a camera.
fn from_matrices(file: &Fields) -> Result<CameraInfo> {
    let k = file.array("camera_matrix")?;
    let ([width], [height]) = (file.array("image_width")?, file.array("image_height")?);
    Ok(CameraInfo {
        k,
        p: file.array("projection_matrix").unwrap_or_default(),
        ..with_lens(file, [width, height])?
    })
}

fn from_kalibr(camera: &Fields) -> Result<CameraInfo> {
    let info = with_lens(camera, camera.array("resolution")?)?;
    let [fx, fy, cx, cy] = camera.array("intrinsics")?;
    Ok(CameraInfo { k: [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0], ..info })
}

/// The size and the distortion. The caller fills in K and P.
fn with_lens(file: &Fields, [width, height]: [f64; 2]) -> Result<CameraInfo> {
    let distortion_model = lens_model::of(file)?.to_owned();
    // Scripts call them dist_coeffs, distCoeffs, dist, D and more.
    let holds_coefficients = |key: &&str| {
        ["d", "dist", "distortion"].contains(key)
            || key.starts_with("dist") && (key.contains("coef") || key.contains("param"))
    };
    let mut keys = file.keys().filter(holds_coefficients);
    let d = keys.next().map(|key| file.numbers(key)).transpose();
    ensure!(keys.next().is_none(), "it has several sets of distortion coefficients");
    let d = d.context("its distortion coefficients are not a list")?.unwrap_or_default();
    let (width, height) = (width as u32, height as u32);
    Ok(CameraInfo { width, height, distortion_model, d, ..Default::default() })
}
