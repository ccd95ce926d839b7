//! Lenses, virtual views and pixel encodings.

mod calibration_files;

use std::sync::Arc;

use calibration_files::{KALIBR, OPENCV_XML, OPENCV_YAML, OST, ROS_YAML, camera_from};
use nalgebra::{Point2, Vector3};
use opencv::core::{Mat, Rect, Vec3b};
use opencv::prelude::*;
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::{Camera, Frame, Tone};
use prap_gaze::geometry::View;
use rand::prelude::*;

const K: [f64; 9] = [440.0, 0.0, 310.0, 0.0, 435.0, 245.0, 0.0, 0.0, 1.0];

fn cameras() -> [Camera; 3] {
    let lenses: [(_, &[f64]); 3] = [
        ("plumb_bob", &[-0.3, 0.1, 0.001, 0.0005, 0.0]),
        ("rational_polynomial", &[-0.09, -0.12, 0.0, 0.0, 0.007, 0.31, -0.25, 0.0]),
        ("equidistant", &[-0.04, -0.004, 0.004, -0.002]),
    ];
    lenses.map(|(model, d)| Camera::new([640, 480], &K, model, d).expect("the lens is valid"))
}

#[test]
fn rays_project_back_onto_their_pixels() {
    let mut random = StdRng::seed_from_u64(5);
    let pixels: Vec<_> = (0..500)
        .map(|_| Point2::new(random.random_range(0.0..640.0), random.random_range(0.0..480.0)))
        .collect();
    for camera in cameras() {
        let back = camera.project(&camera.rays(&pixels).unwrap()).unwrap();
        assert!(
            pixels.iter().zip(back).all(|(pixel, back)| (pixel - back).norm() < 0.05),
            "{camera:?}"
        );
    }
}

#[test]
fn a_view_shows_what_lies_along_its_rays() {
    let mut random = StdRng::seed_from_u64(6);
    for camera in cameras().iter().cycle().take(30) {
        let centre =
            Vector3::new(random.random_range(-0.4..0.4), random.random_range(-0.3..0.3), 1.0);
        let right = Vector3::new(1.0, random.random_range(-1.0..1.0), 0.0);
        let view = View::toward(&centre, &right, random.random_range(150.0..900.0), [61, 45]);
        let expected =
            Point2::new(random.random_range(20.0..40.0), random.random_range(15.0..30.0));
        let spot = camera.project(&[view.ray(expected.x, expected.y)]).unwrap()[0];
        let blob = |i: i32| {
            (255.0 * (-(Point2::new(i % 640, i / 640).cast() - spot).norm_squared() / 12.0).exp())
                as u8
        };
        let image: Vec<_> = (0..640 * 480).map(|i| Vec3b::all(blob(i))).collect();
        let frame = Frame::from_bgr(
            Mat::new_rows_cols_with_data(480, 640, &image).unwrap().try_clone().unwrap(),
        )
        .unwrap();

        let picture = view.capture(&frame, camera, Tone::Bgr).unwrap();
        let pixels = picture.data_typed::<Vec3b>().unwrap().iter().zip(0..);
        let sum: Vector3<f64> =
            pixels.map(|(p, i)| Vector3::new(i % 61, i / 61, 1).cast() * f64::from(p[0])).sum();
        assert!((sum.xy() / sum.z - expected.coords).norm() < 0.15, "{view:?}");
    }
}

#[test]
fn a_calibration_scales_with_the_image_but_not_to_another_shape() {
    let [camera, ..] = cameras();
    let ray = camera.rays(&[Point2::new(100.5, 50.5)]).unwrap();
    let halved = camera.scaled_to([320, 240]).unwrap().project(&ray).unwrap()[0];
    assert!((halved - Point2::new(50.0, 25.0)).norm() < 0.01);
    assert!(camera.scaled_to([1280, 720]).is_err());
    assert!(Camera::new([640, 480], &[0.0; 9], "", &[]).is_err());
}

#[test]
fn a_fisheye_is_the_same_in_each_drivers_order_of_coefficients() {
    let fisheye = |d: &[f64]| Camera::new([640, 480], &K, "equidistant", d);
    let plain = fisheye(&[0.1, 0.2, 0.3, 0.4]).unwrap();
    assert_eq!(fisheye(&[0.1, 0.2, 0.0, 0.0, 0.3, 0.4, 0.0, 0.0]).unwrap(), plain);
    assert_eq!(fisheye(&[0.1, 0.2, 0.3, 0.4, 0.0, 0.0, 0.0, 0.0]).unwrap(), plain);
    assert!(fisheye(&[0.1, 0.2, 0.3, 0.4, 0.5, 0.0, 0.0, 0.0]).is_err());
}

#[test]
fn skew_moves_a_pixel_as_the_camera_matrix_says() {
    let mut skewed = K;
    skewed[1] = 20.0;
    let (camera, point) =
        (Camera::new([640, 480], &skewed, "", &[]).unwrap(), Vector3::new(0.1, 0.5, 1.0));
    let pixels = camera.project(&[point]).unwrap();
    assert!((pixels[0] - Point2::new(364.0, 462.5)).norm() < 1e-9);
    assert!(camera.rays(&pixels).unwrap()[0].angle(&point) < 1e-6);
}

#[test]
fn each_calibration_format_gives_the_same_camera() {
    let [plumb_bob, _, fisheye] = cameras();
    let flag_off = OPENCV_YAML.replace("fisheye_model: 1", "fisheye_model: 0");
    let four = Camera::new([640, 480], &K, "", &[-0.04, -0.004, 0.004, -0.002]).unwrap();
    for (text, expected) in [
        (ROS_YAML, &plumb_bob),
        (&ROS_YAML.replace("distortion_coefficients", "distCoeffs"), &plumb_bob),
        (&OST.replace('\n', "\r\n"), &plumb_bob),
        (OPENCV_YAML, &fisheye),
        (&format!("# Caméra de tête\n{OPENCV_YAML}"), &fisheye),
        (&flag_off, &four),
        (OPENCV_XML, &fisheye),
        (&OPENCV_XML.replace("camera_matrix", "Camera_Matrix"), &fisheye),
        (KALIBR, &fisheye),
        (&KALIBR.replace("equidistant", "radtan"), &four),
    ] {
        assert_eq!(&camera_from(text.as_bytes()).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_calibration_that_is_unclear_or_of_another_model_is_refused() {
    for (text, cause) in [
        (KALIBR.replace("pinhole", "omni"), "\"omni\" is not one of"),
        (KALIBR.replace("equidistant", "fov"), "\"fov\" is not one of"),
        (KALIBR.to_owned() + &KALIBR.replace("cam0", "cam1"), "cam0, cam1"),
        (OST.repeat(2), "two cameras"),
        (OST.replace("0.0005 0.0", "0.0005"), "ost.yaml"),
        (format!("{ROS_YAML}fisheye_model: 1"), "disagree"),
        (format!("{OPENCV_YAML}xi: 1.2"), "omnidirectional"),
        ("<launch><node/></launch>".into(), "no camera_matrix"),
        ("500 0 320\n0 500 240".into(), "no keys"),
    ] {
        let error = format!("{:#}", camera_from(text.as_bytes()).unwrap_err());
        assert!(error.contains(cause) && error.contains("Kalibr"), "{error}");
    }
}

#[test]
fn every_encoding_gives_the_same_colour_from_padded_rows() {
    // One orange as RGB and as BT.601 YUV. Each case lists its rows' repeating bytes.
    let (r, g, b, y, u, v) = (255, 120, 40, 146, 73, 193);
    let cases: [(&str, usize, &[&[u8]]); 13] = [
        ("bgr8", 3, &[&[b, g, r]]),
        ("rgb8", 3, &[&[r, g, b]]),
        ("bgra8", 4, &[&[b, g, r, 9]]),
        ("rgba8", 4, &[&[r, g, b, 9]]),
        ("rgb16", 6, &[&[r, 0, g, 0, b, 0]]),
        ("uyvy", 2, &[&[u, y, v, y]]),
        ("yuv422_yuy2", 2, &[&[y, u, y, v]]),
        ("nv12", 1, &[&[y], &[y], &[y], &[y], &[u, v], &[u, v]]),
        ("nv21", 1, &[&[y], &[y], &[y], &[y], &[v, u], &[v, u]]),
        ("bayer_rggb8", 1, &[&[r, g], &[g, b]]),
        ("bayer_bggr8", 1, &[&[b, g], &[g, r]]),
        ("bayer_gbrg8", 1, &[&[g, b], &[r, g]]),
        ("bayer_grbg8", 1, &[&[g, r], &[b, g]]),
    ];
    for (encoding, bytes, rows) in cases {
        let padded = rows
            .iter()
            .cycle()
            .take(rows.len().max(4))
            .flat_map(|row| row.iter().cycle().take(6 * bytes).chain(&[7; 5]));
        let data: Vec<u8> = padded.copied().collect();
        let frame = Frame::new(&RawImage {
            encoding: encoding.into(),
            size: [6, 4],
            step: 6 * bytes as u32 + 5,
            big_endian: true,
            data: Arc::new(data),
        })
        .unwrap();
        assert_eq!(frame.size(), [6, 4], "{encoding}");
        let bgr = frame.to_bgr().unwrap();
        let mut samples = bgr.data_bytes().unwrap().iter().zip([b, g, r].into_iter().cycle());
        assert!(samples.all(|(found, expected)| found.abs_diff(expected) <= 2), "{encoding}");
    }
}

#[test]
fn a_part_of_a_frame_is_that_part_of_the_whole() {
    let mut random = StdRng::seed_from_u64(8);
    for encoding in
        ["rgb8", "bgra8", "mono16", "yuyv", "nv12", "bayer_grbg8"].iter().cycle().take(300)
    {
        let data: Vec<u8> = (0..200 * 45).map(|_| random.random()).collect();
        let size = if encoding.starts_with("bayer") { [41, 29] } else { [40, 30] };
        let image = RawImage {
            encoding: (*encoding).into(),
            size,
            step: 171,
            big_endian: false,
            data: Arc::new(data),
        };
        let frame = Frame::new(&image).unwrap();
        let [x, y] = size.map(|side| random.random_range(0..side as i32));
        let part =
            Rect::new(x, y, random.random_range(1..30), random.random_range(1..30)) & frame.area();
        let tone = *[Tone::Bgr, Tone::Grey].choose(&mut random).unwrap();
        let [alone, whole] = [part, frame.area()]
            .map(|part| frame.resampled(part, tone, 1, |part| Ok(part.try_clone()?)).unwrap());
        let of_whole = whole.roi(part).unwrap().try_clone().unwrap();
        assert_eq!(
            alone.data_bytes().unwrap(),
            of_whole.data_bytes().unwrap(),
            "{encoding} {part:?}"
        );
    }
}
