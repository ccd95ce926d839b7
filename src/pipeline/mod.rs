//! One camera's whole line: image → what was measured → what was decided. The node, bags and
//! videos all go through [`process`].

mod perception;
mod timeline;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

pub use perception::Perception;
use timeline::Timeline;

use crate::attention::{CameraAttention, FrameMeasurement};
use crate::camera::encoding::RawImage;
use crate::camera::{Camera, DepthImage, Frame};
use crate::faces::{CameraImage, FaceTracker, IdSeed, SearchRange};
use crate::geometry::{CameraFrames, Header, TfTree};
use crate::settings::Settings;

/// Seconds by which a depth image's stamp may differ from the colour image's.
pub const MAX_DEPTH_DELAY: f64 = 0.15;

/// An image as a camera, a bag or a video delivers it.
pub struct InputImage {
    pub frame: Frame,
    pub header: Header,
    /// The clock at its arrival.
    pub arrival: f64,
    /// Or why it is not known. `camera_fov_deg` is then assumed.
    pub camera: Result<Camera>,
    /// The depth image that is nearest in time, with its stamp.
    pub depth: Option<(f64, RawImage)>,
    /// Whether it is a picture that stands alone.
    pub still: bool,
}

/// An image that has been through the pipeline. Its results are its camera's latest frame.
pub struct ProcessedImage {
    pub frame: Frame,
    pub camera: Camera,
    /// Why the camera had to be assumed.
    pub uncalibrated: Option<anyhow::Error>,
    pub depth: Option<DepthImage>,
    /// About this camera's stamps and depth.
    pub input_warnings: Vec<String>,
    /// About what tf could not place.
    pub tf_warnings: Vec<String>,
    /// Metres to each face that was found, even if a distance limit then left it out.
    pub face_distances: Vec<f64>,
    time: f64,
    still: bool,
}

/// Everything that is kept from one of a camera's images to the next.
pub struct CameraPipeline {
    timeline: Timeline,
    tracker: FaceTracker,
    pub attention: CameraAttention,
}

impl CameraPipeline {
    pub fn new(ids: IdSeed, attention: CameraAttention) -> Self {
        Self { timeline: Timeline::default(), tracker: FaceTracker::new(ids), attention }
    }

    fn prepare(&mut self, input: InputImage, settings: &Settings) -> ProcessedImage {
        let InputImage { frame, header, arrival, camera, depth, still } = input;
        let (time, odd_stamp) = self.timeline.time_of(header.stamp, arrival);
        let mut input_warnings = Vec::from_iter(odd_stamp.map(str::to_owned));
        let depth = depth.and_then(|(stamp, depth)| {
            let depth = if (stamp - header.stamp).abs() <= MAX_DEPTH_DELAY {
                DepthImage::new(depth, frame.size())
            } else {
                Err(anyhow!("no depth image is stamped within {MAX_DEPTH_DELAY} s of the image"))
            };
            depth.map_err(|error| input_warnings.push(format!("depth is ignored: {error}"))).ok()
        });
        let (camera, uncalibrated) = match camera {
            Ok(camera) => (camera, None),
            Err(cause) => {
                (Camera::with_field_of_view(frame.size(), settings.camera_fov_deg), Some(cause))
            }
        };
        let tf_warnings = Vec::new();
        ProcessedImage {
            frame,
            camera,
            uncalibrated,
            depth,
            input_warnings,
            tf_warnings,
            face_distances: Vec::new(),
            time,
            still,
        }
    }
}

/// The tf tree for one camera's image.
pub fn camera_frames<'a>(
    tf: &'a TfTree,
    image: &'a Header,
    (camera, first_camera_frame): (usize, &'a str),
    settings: &'a Settings,
) -> CameraFrames<'a> {
    let first_camera = (camera > 0).then_some(first_camera_frame);
    CameraFrames { tf, image, first_camera, fixed: &settings.fixed_frame }
}

/// Processes the next image of some of the cameras, given by their indices. The faces of all of them
/// go through the network in one batch.
pub fn process(
    perception: &mut Perception,
    cameras: &mut [CameraPipeline],
    images: BTreeMap<usize, InputImage>,
    tf: &TfTree,
    settings: &Settings,
) -> Result<BTreeMap<usize, ProcessedImage>> {
    let (mut processed, mut arrivals) = (BTreeMap::new(), BTreeMap::new());
    for (index, input) in images {
        arrivals.insert(index, (input.header.clone(), input.arrival));
        processed.insert(index, cameras[index].prepare(input, settings));
    }
    let batch = cameras.iter_mut().enumerate().filter_map(|(index, pipeline)| {
        let ProcessedImage { frame, camera, depth, time, still, .. } = processed.get(&index)?;
        let frames = camera_frames(tf, &arrivals[&index].0, (0, ""), settings);
        let fixed_from_camera = frames.camera_from_fixed().ok().map(|pose| pose.rotation.inverse());
        let image = CameraImage {
            frame,
            camera,
            depth: depth.as_ref(),
            time: *time,
            still: *still,
            fixed_from_camera,
        };
        Some((&mut pipeline.tracker, image))
    });
    let mut batch: Vec<_> = batch.collect();
    // libtorch panics when a GPU runs out of memory, and the next image may well succeed.
    let measure =
        AssertUnwindSafe(|| perception.next_frames(&mut batch, SearchRange::of(settings)));
    let faces =
        catch_unwind(measure).map_err(|_| anyhow!("the network failed; see standard error"))??;

    for (((&index, image), faces), (header, arrival)) in
        processed.iter_mut().zip(faces).zip(arrivals.into_values())
    {
        let first_camera_frame = cameras[0].attention.latest.header.frame_id.clone();
        let frames = camera_frames(tf, &header, (index, &first_camera_frame), settings);
        image.face_distances = faces.iter().map(|face| face.distance()).collect();
        // A photograph may be cropped or zoomed, so a guessed field of view tells nothing of distance.
        let unlimited = (image.still && image.uncalibrated.is_some()).then(|| Settings {
            min_distance: 0.0,
            max_distance: f64::MAX,
            ..settings.clone()
        });
        let settings = unlimited.as_ref().unwrap_or(settings);
        let measured = FrameMeasurement { time: image.time, faces, still: image.still };
        image.tf_warnings = cameras[index].attention.update(measured, arrival, &frames, settings);
    }
    Ok(processed)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::attention::{Calibration, TargetFile};

    fn black(encoding: &str, size: [u32; 2], pixel_bytes: u32) -> RawImage {
        let step = size[0] * pixel_bytes;
        let data = Arc::new(vec![0; (step * size[1]) as usize]);
        RawImage { encoding: encoding.into(), size, step, big_endian: false, data }
    }

    fn process_one(
        perception: &mut Perception,
        depth: Option<(f64, RawImage)>,
    ) -> Result<ProcessedImage> {
        let attention = CameraAttention::new(TargetFile::default().into(), Calibration::default());
        let input = InputImage {
            frame: Frame::new(&black("mono8", [64, 48], 1))?,
            header: Header { frame_id: "camera".into(), stamp: 5.0 },
            arrival: 5.0,
            camera: Err(anyhow!("none was given")),
            depth,
            still: false,
        };
        let (cameras, images) =
            (&mut [CameraPipeline::new(IdSeed::FirstImage, attention)], [(0, input)].into());
        let processed =
            process(perception, cameras, images, &TfTree::default(), &Settings::default());
        Ok(processed?.remove(&0).unwrap())
    }

    #[test]
    fn a_panic_in_the_network_costs_one_image() {
        let (mut perception, mut calls) = (Perception::load(&Settings::default()).unwrap(), 0);
        perception.predictor.run = Box::new(move |_| {
            calls += 1;
            assert!(calls > 1, "out of memory");
            Ok(Vec::new())
        });
        let error = process_one(&mut perception, None).err().unwrap();
        assert!(error.to_string().contains("the network failed"));
        assert!(process_one(&mut perception, None).is_ok());
    }

    #[test]
    fn depth_that_is_late_or_misaligned_is_ignored_with_a_warning() {
        let mut perception = Perception::load(&Settings::default()).unwrap();
        for (stamp, size, cause) in [
            (5.1, [32, 24], None),
            (5.2, [32, 24], Some("within 0.15 s")),
            (5.0, [32, 32], Some("not aligned")),
        ] {
            let image =
                process_one(&mut perception, Some((stamp, black("16UC1", size, 2)))).unwrap();
            assert_eq!(image.depth.is_some(), cause.is_none());
            assert_eq!(image.input_warnings.len(), usize::from(cause.is_some()));
            assert!(cause.is_none_or(|cause| image.input_warnings[0].contains(cause)));
        }
    }
}
