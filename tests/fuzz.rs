//! Seeded fuzzing of the readers: whatever the bytes, they give a usable value or an error.
//! `FUZZ_ROUNDS=100` makes each run a hundred times as long.

mod calibration_files;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use calibration_files::{KALIBR, OPENCV_XML, OPENCV_YAML, OST, ROS_YAML, camera_from};
use nalgebra::{Point2, Vector3};
use opencv::core::{CV_8UC3, Mat, Scalar};
use opencv::prelude::*;
use prap_gaze::camera::encoding::RawImage;
use prap_gaze::camera::{Camera, CameraInfo, DepthImage, Frame, Tone, compressed_depth};
use prap_gaze::faces::{CameraImage, FaceTracker, SearchRange};
use prap_gaze::geometry::View;
use prap_gaze::io::bag::{BagMessage, BagReader, TargetTopics};
use prap_gaze::io::video::{VideoReader, VideoWriter};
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
        "nv24",
        "16UC1",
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
    let (_, frame) = VideoReader::open(clip.as_ref()).unwrap().read().unwrap().unwrap();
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
fn calibration_files() {
    fuzz(2000, |random| {
        let text = [ROS_YAML, OPENCV_YAML, OPENCV_XML, OST, KALIBR].choose(random).unwrap();
        let camera = camera_from(&damaged(text.as_bytes(), usize::MAX, random))?;
        assert!(camera.focal().is_finite() && camera.focal() > 0.0);
        Ok(())
    });
}

#[test]
fn compressed_depth_messages() {
    // After the transport's header: 4 x 2 pixels, of which one is zero and seven are valid.
    let rvl: Vec<u8> = [0, 0, 0, 4, 2, 0x178f_c521, 0x2121_0000].map(u32::to_le_bytes).concat();
    fuzz(3000, |random| {
        let format = ["16UC1; compressedDepth rvl", "32FC1; compressedDepth rvl", "png"];
        let image = compressed_depth::decode(
            format.choose(random).unwrap(),
            &damaged(&rvl, usize::MAX, random),
        )?;
        DepthImage::new(image.clone(), image.size).expect("decoded depth is whole");
        Ok(())
    });
}

#[test]
fn video_files() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["mp4", "mkv", "avi"].map(|extension| {
        let path = folder.path().join("video").with_extension(extension);
        let mut writer = VideoWriter::new(&path, 30.0).unwrap();
        for shade in 0..15 {
            let grey = Scalar::all(f64::from(shade * 15));
            let image = Mat::new_rows_cols_with_default(25, 33, CV_8UC3, grey).unwrap();
            writer.write(&Frame::from_bgr(image).unwrap()).unwrap();
        }
        writer.finish().unwrap();
        (std::fs::read(&path).unwrap(), path)
    });
    fuzz(400, |random| {
        let (whole, path) = files.choose(random).unwrap();
        std::fs::write(path, damaged(whole, usize::MAX, random))?;
        let (mut video, mut last) = (VideoReader::open(path)?, f64::MIN);
        while let Some((time, frame)) = video.read()? {
            assert!(time.is_finite() && time >= last);
            assert_usable(&frame, random);
            last = time;
        }
        Ok(())
    });
}

/// Three grey images and a transform in rosbag2's tables, as they are or each compressed.
fn write_bag(path: &Path, compressed: bool) -> Result<()> {
    let (head, pose) = ((5, 0u32, "camera"), ([0.0; 3], [0.0, 0.0, 0.0, 1.0]));
    let image = (head, 8u32, 8u32, "mono8", 0u8, 8u32, vec![90u8; 64]);
    let image = cdr_encoding::to_vec::<_, byteorder::LittleEndian>(&image)?;
    let tf = cdr_encoding::to_vec::<_, byteorder::LittleEndian>(&vec![(head, "hand", pose)])?;
    let database = rusqlite::Connection::open(path)?;
    database.execute_batch(
        "PRAGMA page_size = 512;
         CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT);
         CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
         INSERT INTO topics VALUES (1, '/image', 'sensor_msgs/msg/Image'),
                                   (2, '/tf', 'tf2_msgs/msg/TFMessage');",
    )?;
    for (time, (topic, body)) in (0..).zip([(1, &image), (2, &tf), (1, &image), (1, &image)]) {
        let data = [&[0, 1, 0, 0], body.as_slice()].concat();
        let data = if compressed { zstd::encode_all(&data[..], 0)? } else { data };
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (topic, time, data))?;
    }
    Ok(())
}

#[test]
fn recordings() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, by_message] = [false, true].map(|compressed| {
        let path = folder.path().join(compressed.to_string());
        write_bag(&path, compressed).unwrap();
        std::fs::read(path).unwrap()
    });
    let files = [zstd::encode_all(&plain[..], 0).unwrap(), plain, by_message];
    let path = folder.path().join("damaged.db3");
    fuzz(1000, |random| {
        std::fs::write(&path, damaged(files.choose(random).unwrap(), usize::MAX, random))?;
        let bag = BagReader::open(&path, None, None, TargetTopics::OfTheNode)?;
        let messages = Vec::from_iter(bag.take(100));
        assert!(messages.len() < 100, "the reading goes in a circle");
        for message in messages {
            if let BagMessage::Image(image) = message? {
                assert_usable(&image.frame, random);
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
