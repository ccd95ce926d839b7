//! Times the library beside Intel's Open Model Zoo gaze pipeline, by turns, on one thread in
//! f32. Decoding is left out. Each input is a video, or a folder of pictures.
//!
//!     ./run cargo run --release --example beside_intel -- INTEL_MODELS INPUT...

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use opencv::core::{Mat, Rect, Size, Vec3b};
use opencv::imgproc;
use opencv::prelude::*;
use openvino::{Core, DeviceType, InferRequest, RwPropertyKey, Tensor};
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::faces::{CameraImage, FaceTracker, SearchRange};
use prap_gaze::io::video::VideoReader;
use prap_gaze::pipeline::Perception;
use prap_gaze::settings::Settings;

/// Frames that are decoded first, and then given to one pipeline and to the other.
const TURN: usize = 30;

struct Intel {
    detection: InferRequest,
    head_pose: InferRequest,
    landmarks: InferRequest,
    gaze: InferRequest,
}

impl Intel {
    fn load(folder: &Path) -> Result<Self> {
        let mut core = Core::new()?;
        core.set_property(&DeviceType::CPU, &RwPropertyKey::HintInferencePrecision, "f32")?;
        core.set_property(&DeviceType::CPU, &RwPropertyKey::InferenceNumThreads, "1")?;
        let mut load = |name: &str| -> Result<InferRequest> {
            let [xml, bin] =
                ["xml", "bin"].map(|extension| format!("{}/{name}.{extension}", folder.display()));
            let model = core.read_model_from_file(&xml, &bin).context(xml)?;
            Ok(core.compile_model(&model, DeviceType::CPU)?.create_infer_request()?)
        };
        Ok(Self {
            detection: load("face-detection-retail-0004")?,
            head_pose: load("head-pose-estimation-adas-0001")?,
            landmarks: load("landmarks-regression-retail-0009")?,
            gaze: load("gaze-estimation-adas-0002")?,
        })
    }

    /// Returns the number of faces that got a gaze.
    fn run(&mut self, image: &Mat) -> Result<usize> {
        let whole = Rect::new(0, 0, image.cols(), image.rows());
        let infer = |request: &mut InferRequest, region: Rect, side: i32| -> Result<Vec<f32>> {
            fill(request.get_input_tensor()?, image, region, side)?;
            request.infer()?;
            Ok(request.get_output_tensor_by_index(0)?.get_data()?.to_vec())
        };
        let point = |within: Rect, share: &[f32]| {
            within.tl()
                + opencv::core::Point::new(
                    (share[0] * within.width as f32) as i32,
                    (share[1] * within.height as f32) as i32,
                )
        };
        let mut count = 0;
        for row in infer(&mut self.detection, whole, 300)?
            .chunks(7)
            .take_while(|row| row[0] >= 0.0 && row[2] > 0.5)
        {
            let face = Rect::from_points(point(whole, &row[3..]), point(whole, &row[5..])) & whole;
            infer(&mut self.head_pose, face, 60)?;
            for (index, name) in ["fc_y", "fc_p", "fc_r"].into_iter().enumerate() {
                let angle = self.head_pose.get_tensor(name)?.get_data::<f32>()?[0];
                self.gaze.get_tensor("head_pose_angles")?.get_data_mut()?[index] = angle;
            }
            let marks = infer(&mut self.landmarks, face, 48)?;
            let eyes = [point(face, &marks), point(face, &marks[2..])];
            let side = (0.8 * (eyes[0] - eyes[1]).norm()).max(2.0) as i32;
            for (eye, name) in eyes.into_iter().zip(["left_eye_image", "right_eye_image"]) {
                let region = Rect::new(eye.x - side / 2, eye.y - side / 2, side, side) & whole;
                fill(self.gaze.get_tensor(name)?, image, region, 60)?;
            }
            self.gaze.infer()?;
            count += 1;
        }
        Ok(count)
    }
}

/// Writes a region of the image into a tensor, as square planes of blue, green and red.
fn fill(mut tensor: Tensor, image: &Mat, region: Rect, side: i32) -> Result<()> {
    let mut small = Mat::default();
    imgproc::resize_def(&image.roi(region)?, &mut small, Size::new(side, side))?;
    let pixels = small.data_typed::<Vec3b>()?;
    for (channel, plane) in tensor.get_data_mut::<f32>()?.chunks_mut(pixels.len()).enumerate() {
        plane.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = pixel[channel].into());
    }
    Ok(())
}

/// Both pipelines, and what each has found and spent so far.
struct Race<'a> {
    perception: &'a mut Perception,
    intel: &'a mut Intel,
    tracker: FaceTracker,
    /// Our faces and milliseconds, then Intel's.
    sums: [f64; 4],
    frames: usize,
    size: [u32; 2],
}

impl Race<'_> {
    /// A frame without a time is a picture that stands alone.
    fn turn(&mut self, frames: &[(Option<f64>, Frame)], settings: &Settings) -> Result<()> {
        let pictures = frames.iter().map(|(_, frame)| frame.to_bgr());
        let pictures = pictures.collect::<Result<Vec<_>>>()?;
        let start = Instant::now();
        for (time, frame) in frames {
            self.size = frame.size();
            let camera = Camera::with_field_of_view(self.size, settings.camera_fov_deg);
            let faces = match *time {
                Some(time) => {
                    let image = CameraImage::at(time, frame, &camera);
                    self.perception.next_frame(&mut self.tracker, image, SearchRange::of(settings))
                }
                None => self.perception.picture(frame, &camera, settings.max_distance),
            };
            self.sums[0] += faces?.len() as f64;
        }
        self.sums[1] += start.elapsed().as_secs_f64() * 1e3;
        let start = Instant::now();
        for picture in &pictures {
            self.sums[2] += self.intel.run(picture)? as f64;
        }
        self.sums[3] += start.elapsed().as_secs_f64() * 1e3;
        self.frames += frames.len();
        Ok(())
    }
}

type Frames = Box<dyn Iterator<Item = Result<(Option<f64>, Frame)>>>;

fn frames_of(input: &Path) -> Result<Frames> {
    if input.is_dir() {
        let files = std::fs::read_dir(input)?;
        return Ok(Box::new(files.map(|file| Ok((None, Frame::read(&file?.path())?)))));
    }
    let mut reader = VideoReader::open(input)?;
    let frames = std::iter::from_fn(move || reader.read().transpose()).fuse();
    Ok(Box::new(frames.map(|frame| frame.map(|(time, frame)| (Some(time), frame)))))
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (models, inputs) = arguments.split_first().context("usage: INTEL_MODELS INPUT...")?;
    let settings = Settings::default();
    // First, because it also loads OpenVINO.
    let perception = &mut Perception::load(&settings)?;
    let intel = &mut Intel::load(models.as_ref())?;
    println!("| Input | Size | Our faces | Our ms | Intel's faces | Intel's ms | Ratio |");
    println!("|---|---|---|---|---|---|---|");
    for input in inputs.iter().map(Path::new) {
        let tracker = FaceTracker::default();
        let mut race = Race { perception, intel, tracker, sums: [0.0; 4], frames: 0, size: [0; 2] };
        let mut stream = frames_of(input)?;
        while let frames @ [_, ..] = &stream.by_ref().take(TURN).collect::<Result<Vec<_>>>()?[..] {
            race.turn(frames, &settings)?;
        }
        let Race { sums, frames, size: [width, height], .. } = race;
        let means = sums.map(|sum| format!("{:.2}", sum / frames as f64)).join(" | ");
        let (name, ratio) = (input.file_name().unwrap_or_default().display(), sums[1] / sums[3]);
        println!("| {name} | {width} × {height} | {means} | {ratio:.2} |");
    }
    Ok(())
}
