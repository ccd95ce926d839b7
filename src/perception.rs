//! From a frame to faces with gaze rays: everything that needs the pixels.

use std::path::PathBuf;

use anyhow::Result;

use crate::camera::{Camera, Frame};
use crate::faces::FaceTracker;
use crate::gaze;
use crate::network::{DeviceChoice, Model};
use crate::report::FaceReport;
use crate::settings::Settings;

pub struct Perception {
    tracker: FaceTracker,
    model: Model,
    weights: PathBuf,
}

impl Perception {
    pub fn load(settings: &Settings) -> Result<Self> {
        let device = settings.device.parse::<DeviceChoice>()?.resolve()?;
        // Its thread pool costs more than it saves on pictures the size of a face.
        opencv::core::set_num_threads(1)?;
        let weights = settings.weights()?;
        Ok(Self { model: Model::load(&weights, device)?, tracker: FaceTracker::load()?, weights })
    }

    /// Which network runs where, for the log.
    pub fn summary(&self) -> String {
        let device = match self.model.device() {
            tch::Device::Cuda(index) => format!("cuda:{index}"),
            _ => "cpu".to_owned(),
        };
        format!("P-RAP runs on {device} with the weights {}", self.weights.display())
    }

    /// The faces in the next frame of a video, searched for out to `max_distance`.
    pub fn next_frame(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        time: f64,
        max_distance: f64,
    ) -> Result<Vec<FaceReport>> {
        // More threads make a network this small no faster, and take a robot's other cores.
        // The setting belongs to the calling thread, and changing it empties libtorch's caches.
        if tch::get_num_threads() != 1 {
            tch::set_num_threads(1);
        }
        let faces = self.tracker.update(frame, camera, time, max_distance)?;
        let heads: Vec<_> = faces.iter().map(|face| &face.head).collect();
        let gazes = gaze::estimate(&self.model, frame, camera, &heads)?;
        let reports = faces.into_iter().zip(gazes).map(|(face, gaze)| FaceReport {
            id: face.id,
            bounds: Some(face.bounds),
            origin: face.head.origin(),
            direction: gaze.ray.map(|ray| ray.direction),
            head: Some(face.head.camera_from_face.rotation),
            sellion: Some(face.head.camera_from_face.translation.vector.into()),
            sigma_deg: gaze.ray.map(|ray| ray.sigma_deg),
            eyes_closed: gaze.eyes_closed,
            ..Default::default()
        });
        Ok(reports.collect())
    }

    /// The faces in a picture that stands alone.
    pub fn picture(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        max_distance: f64,
    ) -> Result<Vec<FaceReport>> {
        self.restart();
        self.next_frame(frame, camera, 0.0, max_distance)
    }

    /// The next frame starts another video, with ids from the first again.
    pub fn restart(&mut self) {
        self.tracker.restart();
    }
}
