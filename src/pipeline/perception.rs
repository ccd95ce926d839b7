//! From frames to faces with gaze rays: everything that needs the pixels.

use std::path::PathBuf;

use anyhow::Result;

use crate::attention::{Eyes, FaceMeasurement};
use crate::camera::{Camera, Frame};
use crate::faces::{CameraImage, Face, FaceFinder, FaceTracker, SearchRange};
use crate::gaze::{self, Gaze, Predictor};
use crate::geometry::Ray;
use crate::settings::Settings;

/// The models. What is known from a camera's earlier frames is in its [`FaceTracker`].
pub struct Perception {
    finder: FaceFinder,
    pub predictor: Predictor,
    weights: PathBuf,
}

impl Perception {
    pub fn load(settings: &Settings) -> Result<Self> {
        let device = settings.device.parse()?;
        let weights = settings.weights()?;
        Ok(Self {
            predictor: Predictor::load(&weights, device)?,
            finder: FaceFinder::load()?,
            weights,
        })
    }

    pub fn device(&self) -> String {
        self.predictor.device.to_string()
    }

    /// Which network runs where, for the log.
    pub fn summary(&self) -> String {
        format!("P-RAP runs on {} with the weights {}", self.device(), self.weights.display())
    }

    /// The faces in the next frame of each camera. All go through the network in one batch.
    pub fn next_frames(
        &mut self,
        images: &mut [(&mut FaceTracker, CameraImage)],
        range: SearchRange,
    ) -> Result<Vec<Vec<FaceMeasurement>>> {
        let track = |(tracker, image): &mut (&mut FaceTracker, CameraImage)| {
            tracker.update(&mut self.finder, image, range)
        };
        let faces = images.iter_mut().map(track).collect::<Result<Vec<_>>>()?;
        let heads = faces
            .iter()
            .zip(&*images)
            .flat_map(|(faces, (_, image))| faces.iter().map(move |face| (image, &face.head)));
        let mut gazes =
            gaze::estimate(&mut self.predictor, &heads.collect::<Vec<_>>())?.into_iter();
        Ok(faces
            .into_iter()
            .map(|faces| faces.into_iter().zip(&mut gazes).map(measurement).collect())
            .collect())
    }

    /// The same for one camera.
    pub fn next_frame(
        &mut self,
        tracker: &mut FaceTracker,
        image: CameraImage,
        range: SearchRange,
    ) -> Result<Vec<FaceMeasurement>> {
        Ok(self.next_frames(&mut [(tracker, image)], range)?.remove(0))
    }

    /// The faces in a picture that stands alone, searched for out to `max_distance`.
    pub fn picture(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        max_distance: f64,
    ) -> Result<Vec<FaceMeasurement>> {
        let (image, range) = (
            CameraImage::still(frame, camera),
            SearchRange { near: max_distance, far: max_distance },
        );
        self.next_frame(&mut FaceTracker::default(), image, range)
    }
}

fn measurement((face, gaze): (Face, Gaze)) -> FaceMeasurement {
    let Face { id, bounds, head, scale, landmarks, is_rough, liveness } = face;
    let gaze = if is_rough { Gaze { ray: None, eyes: Eyes::Hidden } } else { gaze };
    FaceMeasurement {
        id,
        bounds: Some(bounds),
        origin: head.origin() * scale,
        head: Some(head.camera_from_face.rotation),
        sellion: Some((head.camera_from_face.translation.vector * scale).into()),
        ray: gaze.ray.map(|ray| Ray { direction: ray.direction.normalize(), ..ray }),
        eyes: gaze.eyes,
        liveness,
        landmarks: Some(landmarks),
    }
}
