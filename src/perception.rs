//! From frames to faces with gaze rays: everything that needs the pixels.

use std::path::PathBuf;

use anyhow::Result;

use crate::camera::{Camera, Frame};
use crate::faces::{Face, FaceFinder, FaceTracker, Reach, Shot};
use crate::gaze::{self, Gaze, Predictor};

use crate::report::FaceReport;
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
        shots: &mut [(&mut FaceTracker, Shot)],
        reach: Reach,
    ) -> Result<Vec<Vec<FaceReport>>> {
        let track = |(tracker, shot): &mut (&mut FaceTracker, Shot)| {
            tracker.update(&mut self.finder, shot, reach)
        };
        let faces = shots.iter_mut().map(track).collect::<Result<Vec<_>>>()?;
        let heads = faces
            .iter()
            .zip(&*shots)
            .flat_map(|(faces, (_, shot))| faces.iter().map(move |face| (shot, &face.head)));
        let mut gazes =
            gaze::estimate(&mut self.predictor, &heads.collect::<Vec<_>>())?.into_iter();
        Ok(faces
            .into_iter()
            .map(|faces| faces.into_iter().zip(&mut gazes).map(report).collect())
            .collect())
    }

    /// The same for one camera.
    pub fn next_frame(
        &mut self,
        tracker: &mut FaceTracker,
        shot: Shot,
        reach: Reach,
    ) -> Result<Vec<FaceReport>> {
        Ok(self.next_frames(&mut [(tracker, shot)], reach)?.remove(0))
    }

    /// The faces in a picture that stands alone, searched for out to `max_distance`.
    pub fn picture(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        max_distance: f64,
    ) -> Result<Vec<FaceReport>> {
        let (shot, reach) = (
            Shot { frame, camera, depth: None, time: 0.0 },
            Reach { near: max_distance, far: max_distance },
        );
        self.next_frame(&mut FaceTracker::for_camera(0), shot, reach)
    }
}

fn report((face, gaze): (Face, Gaze)) -> FaceReport {
    let Face { id, bounds, head, scale, landmarks } = face;
    FaceReport {
        id,
        bounds: Some(bounds),
        origin: head.origin() * scale,
        direction: gaze.ray.map(|ray| ray.direction),
        head: Some(head.camera_from_face.rotation),
        sellion: Some((head.camera_from_face.translation.vector * scale).into()),
        sigma_deg: gaze.ray.map(|ray| ray.sigma_deg),
        eyes_closed: gaze.eyes_closed,
        landmarks: Some(landmarks),
        ..Default::default()
    }
}
