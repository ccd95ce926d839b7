//! Detection, head pose and ids, on the demo's rendered head placed at known spots.

use std::path::Path;

use anyhow::{Context, Result};
use nalgebra::{Point2, Point3, Vector3};
use opencv::core::{BORDER_TRANSPARENT, CV_8UC3, Mat, Scalar, Size, Vec2f, no_array};
use opencv::imgproc;
use prap_gaze::attention::FaceMeasurement;
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::faces::{CameraImage, FaceTracker, SearchRange};
use prap_gaze::geometry::View;
use prap_gaze::io::video::VideoReader;
use prap_gaze::pipeline::Perception;
use prap_gaze::settings::Settings;

/// Where `examples/demo_clip.rs` puts the eyes.
const EYES: Vector3<f64> = Vector3::new(0.0, -0.04, 0.75);

struct Studio {
    /// A frame in which the head looks into the lens.
    portrait: Frame,
    perception: Perception,
}

impl Studio {
    fn new() -> Result<Self> {
        let mut clip =
            VideoReader::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("demo/clip.mp4"))?;
        let (_, portrait) = (0..90)
            .map(|_| clip.read())
            .last()
            .context("no frames")??
            .context("the clip is short")?;
        Ok(Self { portrait, perception: Perception::load(&Settings::default())? })
    }

    /// What `camera` sees of heads that face it, with their eyes at these points.
    fn stage(&self, camera: &Camera, spots: &[Point3<f64>]) -> Result<Frame> {
        let [width, height] = camera.size().map(|side| side as i32);
        let pixels: Vec<_> =
            (0..width * height).map(|i| Point2::new(i % width, i / width).cast()).collect();
        let rays = camera.rays(&pixels)?;
        let source = Camera::with_field_of_view(self.portrait.size(), 65.0);
        let toward = |point: &Vector3<f64>| View::rotation_toward(point, &Vector3::x());
        let mut image =
            Mat::new_rows_cols_with_default(height, width, CV_8UC3, Scalar::all(140.0))?;
        for spot in spots {
            let (spot_from_camera, source_from_spot) =
                (toward(&spot.coords).inverse(), toward(&EYES));
            let texel = |ray: &Vector3<f64>| {
                let seen = spot_from_camera * ray;
                let metres = seen.xy() / seen.z * spot.coords.norm();
                let ray = source_from_spot * metres.push(EYES.norm());
                let pixel =
                    [0, 1].map(|i| (ray[i] / ray.z * source.focal() + source.centre()[i]) as f32);
                Vec2f::from(if metres.amax() < 0.16 && seen.z > 0.0 { pixel } else { [-9.0; 2] })
            };
            let map: Vec<_> = rays.iter().map(texel).collect();
            let map = Mat::new_rows_cols_with_data(height, width, &map)?;
            let shrink = source.focal() / EYES.norm() * spot.coords.norm() / camera.focal();
            let mut blurred = Mat::default();
            imgproc::gaussian_blur_def(
                &self.portrait.to_bgr()?,
                &mut blurred,
                Size::default(),
                0.35 * shrink,
            )?;
            imgproc::remap(
                &blurred,
                &mut image,
                &map,
                &no_array(),
                imgproc::INTER_LINEAR,
                BORDER_TRANSPARENT,
                Scalar::default(),
            )?;
        }
        Frame::from_bgr(image)
    }

    fn look(&mut self, camera: &Camera, spots: &[Point3<f64>]) -> Result<Vec<FaceMeasurement>> {
        let frame = self.stage(camera, spots)?;
        self.perception.picture(&frame, camera, 4.0)
    }
}

fn at<'a>(faces: &'a [FaceMeasurement], spot: &Point3<f64>) -> &'a FaceMeasurement {
    let found = faces.iter().find(|face| face.origin.coords.angle(&spot.coords) < 0.015);
    found.unwrap_or_else(|| panic!("no face at {spot} among {faces:?}"))
}

#[test]
fn finds_faces_from_30_cm_to_4_m_at_720p_with_their_distance() {
    let (mut studio, camera) =
        (Studio::new().unwrap(), Camera::with_field_of_view([1280, 720], 70.0));
    let group =
        [[-0.35, 0.1, 0.8], [0.6, 0.3, 1.5], [0.0, -0.6, 2.5], [1.6, -0.9, 3.5], [0.2, 0.8, 3.9]];
    for spots in [&[[0.0, -0.02, 0.3].into()][..], &group.map(Point3::from)] {
        let faces = studio.look(&camera, spots).unwrap();
        assert_eq!(faces.len(), spots.len());
        for spot in spots {
            let face = at(&faces, spot);
            assert!(
                (face.origin.coords.norm() / spot.coords.norm() - 1.0).abs() < 0.12,
                "{face:?}"
            );
            let head = face.head.unwrap();
            assert!((head * Vector3::x()).angle(&-spot.coords).to_degrees() < 12.0, "{face:?}");
            assert!((head * Vector3::z()).y < -0.9, "{face:?}");
        }
    }
}

#[test]
fn distortion_changes_neither_pose_nor_gaze() {
    let (mut studio, spot) = (Studio::new().unwrap(), Point3::new(0.33, -0.15, 0.5));
    let k = [500.0, 0.0, 470.0, 0.0, 500.0, 280.0, 0.0, 0.0, 1.0];
    let lenses: [(_, &[f64]); 3] = [
        ("", &[]),
        ("plumb_bob", &[-0.3, 0.1, 0.0, 0.0, 0.0]),
        ("equidistant", &[-0.04, 0.0, 0.0, 0.0]),
    ];
    let [ideal, barrel, fisheye] = lenses.map(|(model, d)| {
        at(&studio.look(&Camera::new([960, 540], &k, model, d).unwrap(), &[spot]).unwrap(), &spot)
            .clone()
    });
    assert!(ideal.ray.unwrap().direction.angle(&-spot.coords).to_degrees() < 8.0, "{ideal:?}");
    for face in [barrel, fisheye] {
        assert!((face.origin - ideal.origin).norm() < 0.012, "{face:?}");
        assert!(face.head.unwrap().angle_to(&ideal.head.unwrap()).to_degrees() < 2.5, "{face:?}");
        assert!(
            face.ray.unwrap().direction.angle(&ideal.ray.unwrap().direction).to_degrees() < 2.5,
            "{face:?}"
        );
    }
}

#[test]
fn ids_follow_their_faces_through_motion_and_a_short_absence() {
    let (mut studio, camera) =
        (Studio::new().unwrap(), Camera::with_field_of_view([480, 270], 65.0));
    let (mut ids, mut tracker) = (Vec::new(), FaceTracker::default());
    for step in 0..24 {
        let spots =
            [Point3::new(-0.35 + 0.01 * f64::from(step), 0.0, 0.9), Point3::new(0.4, 0.05, 1.2)];
        let shown = if (8..13).contains(&step) { &spots[1..] } else { &spots };
        let frame = studio.stage(&camera, shown).unwrap();
        let image = CameraImage::at(f64::from(step) / 10.0, &frame, &camera);
        let faces = studio
            .perception
            .next_frame(&mut tracker, image, SearchRange::of(&Settings::default()))
            .unwrap();
        // A face that comes back is found within 0.3 s.
        assert!(faces.len() == shown.len() || (13..16).contains(&step), "step {step}");
        if faces.len() == 2 {
            ids.push(spots.map(|spot| at(&faces, &spot).id.clone()));
        }
    }
    ids.dedup();
    assert!(ids.len() == 1 && ids[0][0] != ids[0][1], "{ids:?}");
}
