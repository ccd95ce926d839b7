//! One camera matrix, as each calibration tool writes it.

use anyhow::Result;
use prap_gaze::camera::Camera;

pub fn camera_from(bytes: &[u8]) -> Result<Camera> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    Camera::from_file(file.path())
}

pub const ROS_YAML: &str = "image_width: 640
image_height: 480
camera_name: head
camera_matrix: {rows: 3, cols: 3, data: [440, 0, 310, 0, 435, 245, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 0.001, 0.0005, 0]}
";

pub const OPENCV_YAML: &str = "%YAML:1.0
---
image_width: 640
image_height: 480
fisheye_model: 1
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 440., 0., 3.1000000000000000e+02, 0., 435., 245., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 4
   cols: 1
   dt: d
   data: [ -0.04, -0.004, 0.004, -0.002 ]
";

pub const OPENCV_XML: &str = r#"<?xml version="1.0"?>
<opencv_storage>
<image_width>640</image_width>
<image_height>480</image_height>
<!-- flags: +fix_skew -->
<fisheye_model>1</fisheye_model>
<camera_matrix type_id="opencv-matrix">
  <rows>3</rows><cols>3</cols><dt>d</dt>
  <data>
    440. 0. 3.1000000000000000e+02 0. 435. 245.
    0. 0. 1.</data></camera_matrix>
<distortion_coefficients type_id="opencv-matrix">
  <rows>4</rows><cols>1</cols><dt>d</dt>
  <data>-0.04 -0.004 0.004 -0.002</data></distortion_coefficients>
</opencv_storage>
"#;

pub const OST: &str = "# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo]

camera matrix
440.000000 0.000000 310.000000
0.000000 435.000000 245.000000
0.000000 0.000000 1.000000

distortion
-0.3 0.1 0.001 0.0005 0.0

projection
400 0 310 0
0 400 245 0
0 0 1 0
";

pub const KALIBR: &str = "cam0:
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [-0.04, -0.004, 0.004, -0.002]
  distortion_model: equidistant
  intrinsics: [440, 435, 310, 245]
  resolution: [640, 480]
  rostopic: /cam0/image_raw
";
