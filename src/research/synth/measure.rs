//! Runs the face models on a portrait. It is the only part of the renderer that needs them.

use std::sync::Arc;

use anyhow::{Context, Result};
use nalgebra::Vector3;
use rayon::prelude::*;

use super::iris_model::IrisFinder;
use super::portrait_fit::{EyeOutline, MEAN_HEAD_SIDE, Measurement};
use super::{Head, HeadModel, Scene, Texture, Vec3, Viewpoint, render};
use crate::camera::encoding::RawImage;
use crate::camera::{Camera, Frame};
use crate::faces::detector::Detector;
use crate::faces::landmarks::{Landmarker, Landmarks, detection_view};
use crate::faces::window::Window;
use crate::geometry::View;

/// Portraits are taken as orthographic; this field of view is near enough to that.
const FIELD_OF_VIEW_DEG: f64 = 2.0;

pub struct Measurer {
    detector: Detector,
    landmarker: Landmarker,
    iris: IrisFinder,
}

impl Measurer {
    pub fn load() -> Result<Self> {
        Ok(Self {
            detector: Detector::load()?,
            landmarker: Landmarker::load()?,
            iris: IrisFinder::load()?,
        })
    }

    /// Shares the items among all cores, each with its own models.
    pub fn for_each<T: Sync, R: Send>(
        items: &[T],
        action: impl Fn(&mut Self, &T) -> R + Sync,
    ) -> Result<Vec<R>> {
        let do_share = |share: &[T]| -> Result<Vec<R>> {
            let mut measurer = Self::load()?;
            Ok(share.iter().map(|item| action(&mut measurer, item)).collect())
        };
        let shares = items.par_chunks(items.len().div_ceil(rayon::current_num_threads()).max(1));
        Ok(shares.map(do_share).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn measure(&mut self, portrait: &Texture) -> Result<Measurement> {
        Ok(self.measure_with_camera(portrait)?.0)
    }

    /// Also gives the landmarks in space, and the camera in whose frame they are.
    pub fn measure_with_camera(
        &mut self,
        portrait: &Texture,
    ) -> Result<(Measurement, Landmarks, Camera)> {
        let frame = &portrait.to_frame()?;
        let camera = Camera::with_field_of_view(frame.size(), FIELD_OF_VIEW_DEG);
        let (landmarks, eyes) = self.face(frame, &camera)?;
        Ok((Measurement { landmarks: in_pixels(&landmarks, &camera), eyes }, landmarks, camera))
    }

    /// The landmarks and the eyes of the picture's clearest face.
    fn face(&mut self, frame: &Frame, camera: &Camera) -> Result<(Landmarks, [EyeOutline; 2])> {
        let whole = Window::covering(frame.size(), f64::MAX)[0];
        let mut faces = self.detector.detect(frame, whole, 0)?;
        if faces.is_empty() {
            faces = self.detector.detect(frame, whole.zoomed_out(), 0)?;
        }
        let view = detection_view(faces.first().context("no face is found")?, camera)?;
        let face = self.landmarker.find(frame, camera, &view)?.context("no landmarks are found")?;
        let [right, left] = [0, 1].map(|side| self.iris.find(frame, camera, &face.landmarks, side));
        Ok((face.landmarks, [right?, left?]))
    }

    pub fn mean_head(&mut self, model: &HeadModel) -> Result<Measurement> {
        let (head, size) = (Head::average(model), [MEAN_HEAD_SIDE; 2]);
        let focal = Camera::with_field_of_view(size, FIELD_OF_VIEW_DEG).focal();
        // At this distance a pixel is a millimetre.
        let position = Vec3::z() * (focal as f32 + head.origin().z);
        let view = View::toward(&-Vector3::z(), &Vector3::x(), focal, size);
        self.measure(&render(model, &head, &Scene::plain(position), &Viewpoint { position, view }))
    }
}

impl Texture {
    pub fn to_frame(&self) -> Result<Frame> {
        let (size, data) = ([self.width as u32, self.height as u32], Arc::new(self.bgr.clone()));
        Frame::new(&RawImage {
            encoding: "bgr8".into(),
            size,
            step: 3 * size[0],
            big_endian: false,
            data,
        })
    }
}

fn in_pixels(landmarks: &Landmarks, camera: &Camera) -> Vec<Vec3> {
    let [cx, cy] = camera.centre();
    let pixel = |p: &Vector3<f64>| {
        Vector3::new(p.x / p.z, p.y / p.z, p.z - 1.0) * camera.focal() + Vector3::new(cx, cy, 0.0)
    };
    landmarks.0.iter().map(|point| pixel(point).cast()).collect()
}
