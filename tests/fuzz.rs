//! Seeded fuzzing of the readers: whatever the bytes, they give a usable value or an error.
//! `FUZZ_ROUNDS=100` makes each run a hundred times as long.

use std::sync::Arc;

use anyhow::Result;
use nalgebra::{Point2, Vector3};
use opencv::core::{CV_8UC3, Mat, Scalar};
use opencv::prelude::*;
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::{Camera, CameraInfo, DepthImage, Frame, Tone};
use prap_gaze::faces::{CameraImage, FaceTracker, SearchRange};
use prap_gaze::geometry::View;
use prap_gaze::network::torch::Model;
use prap_gaze::network::{Description, Preset};
use prap_gaze::pipeline::Perception;
use prap_gaze::settings::Settings;
use rand::prelude::*;
use tch::Device;

/// Runs a case many times, and fails unless some inputs are taken and some refused.
fn fuzz(cases: u64, mut case: impl FnMut(&mut StdRng) -> Result<()>) {
    let cases =
        cases * std::env::var("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number"));
    let taken =
        (0..cases).filter(|seed| case(&mut StdRng::seed_from_u64(*seed)).is_ok()).count() as u64;
    assert!(taken > cases / 50 && taken < cases, "{taken} of {cases} were taken");
}

/// With a few bytes among the first `span` changed, mostly to digits, or with its end cut off.
fn damaged(whole: &[u8], span: usize, random: &mut StdRng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.random_range(1..4) {
        let place = random.random_range(0..span.min(bytes.len()));
        let digit = bytes[place..].iter().take(40).position(u8::is_ascii_digit);
        match digit.filter(|_| random.random_bool(0.7)) {
            Some(ahead) => bytes[place + ahead] = random.random_range(b'0'..=b'9'),
            None => bytes[place] = random.random(),
        }
    }
    if random.random_bool(0.1) {
        bytes.truncate(random.random_range(0..bytes.len()));
    }
    bytes
}

fn random_image(encodings: &[&str], random: &mut StdRng) -> RawImage {
    let [width, height, step] = [60, 60, 400].map(|usual| {
        if random.random_bool(0.05) { random.random() } else { random.random_range(0..usual) }
    });
    let mut data = vec![0; random.random_range(0..30_000)];
    random.fill_bytes(&mut data);
    let encoding = encodings[random.random_range(0..encodings.len())].into();
    RawImage {
        encoding,
        size: [width, height],
        step,
        big_endian: random.random(),
        data: Arc::new(data),
    }
}

fn assert_usable(frame: &Frame, random: &mut StdRng) {
    let camera = Camera::with_field_of_view(frame.size(), 65.0);
    let centre = Vector3::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0), 1.0);
    let view = View::toward(&centre, &Vector3::x(), random.random_range(3.0..90.0), [9, 7]);
    assert_eq!(
        view.capture(frame, &camera, Tone::Grey).expect("a frame can be sampled").total(),
        63
    );
    let thin = frame.resampled(frame.area(), Tone::Bgr, random.random_range(1..5), |part| {
        Ok(part.try_clone()?)
    });
    assert_eq!(thin.expect("a frame can be thinned").typ(), CV_8UC3);
}

#[test]
fn image_messages() {
    let encodings = [
        "bgr8",
        "rgba16",
        "mono8",
        "mono16",
        "yuyv",
        "nv21",
        "nv1216",
        "bayer_rggb8",
        "bayer_gbrg16",
        "32FC1",
        "",
    ];
    fuzz(5000, |random| {
        let image = random_image(&encodings, random);
        let frame = Frame::new(&image)?;
        assert_eq!(frame.size(), image.size);
        assert_usable(&frame, random);
        Ok(())
    });
}

#[test]
fn depth_messages() {
    fuzz(3000, |random| {
        let image = random_image(&["16UC1", "32FC1", "rgb8"], random);
        let colour = image.size.map(|side| side.saturating_mul(3));
        let depth = DepthImage::new(image, colour)?;
        for _ in 0..20 {
            let pixel =
                Point2::new(random.random_range(-9.0..190.0), random.random_range(-9.0..190.0));
            assert!(depth.at(&pixel,).is_none_or(|metres| metres.is_finite() && metres > 0.0));
        }
        Ok(())
    });
}

#[test]
fn picture_files() {
    let (folder, grey) = (tempfile::tempdir().unwrap(), Scalar::all(90.0));
    let frame =
        Frame::from_bgr(Mat::new_rows_cols_with_default(24, 32, CV_8UC3, grey).unwrap()).unwrap();
    let files = ["jpg", "png", "bmp", "tif", "webp", "ppm"].map(|extension| {
        let path = folder.path().join("picture").with_extension(extension);
        frame.write(&path).unwrap();
        std::fs::read(path).unwrap()
    });
    fuzz(600, |random| {
        let frame = Frame::decode(&damaged(files.choose(random).unwrap(), 700, random))?;
        assert_usable(&frame, random);
        Ok(())
    });
}

#[test]
fn calibrations() {
    let mut perception = Perception::load(&Settings::default()).unwrap();
    let clip = concat!(env!("CARGO_MANIFEST_DIR"), "/demo/clip.mp4");
    let (_, frame) =
        prap_gaze::io::video::VideoReader::open(clip.as_ref()).unwrap().read().unwrap().unwrap();
    fuzz(60, |random| {
        let mut info = CameraInfo {
            k: [500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0],
            d: vec![0.0; 4],
            ..Default::default()
        };
        info.distortion_model = (*["plumb_bob", "equidistant"].choose(random).unwrap()).into();
        for number in info.k.iter_mut().chain(&mut info.d) {
            let odd = [f64::NAN, f64::INFINITY, -1.0, 0.0, 70.0, 3e3, -1e5, 1e300]
                .choose(random)
                .unwrap();
            *number = if random.random_bool(0.15) { *odd } else { *number };
        }
        let (camera, mut tracker) = (info.camera(frame.size(), false)?, FaceTracker::default());
        for time in [0.0, 0.1] {
            let image = CameraImage::at(time, &frame, &camera);
            for face in perception
                .next_frame(&mut tracker, image, SearchRange::of(&Settings::default()))
                .unwrap()
            {
                assert!(
                    face.origin
                        .iter()
                        .chain(&face.ray.map(|ray| ray.direction).unwrap_or_default())
                        .all(|x| x.is_finite()),
                    "{info:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn weights_files() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let small =
        ["widths=[4, 4, 4, 4, 4]", "pyramid_width=4", "attention_width=4"].map(String::from);
    Model::untrained(Description::of(Preset::Compact).with(&small).unwrap(), Device::Cpu)
        .save(file.path())
        .unwrap();
    let whole = std::fs::read(&file).unwrap();
    fuzz(600, |random| {
        // The description comes first, then the list of tensors, then their values.
        let span = *[550, 550, 12_000, usize::MAX].choose(random).unwrap();
        std::fs::write(&file, damaged(&whole, span, random))?;
        let model = Model::load(file.path(), Device::Cpu)?;
        let pixels = vec![0.5; model.description.normalization.samples()];
        assert_eq!(
            model.predict(&pixels, tch::Kind::Float).expect("weights that load can be run").len(),
            1
        );
        Ok(())
    });
}
