//! Follows one camera's faces from frame to frame by their landmarks, and searches for new ones.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use nalgebra::{Point2, Vector2, Vector3};

use super::detector::{Detector, Window};
use super::head_pose::HeadPose;
use super::identity::{Identities, Track};
use super::landmarks::{
    LandmarkFit, Landmarker, Landmarks, detection_view, face_width, separation,
};
use super::search::{Search, SearchRange};
use super::still::Template;
use crate::camera::{Camera, DepthImage, Frame};
use crate::geometry::View;
use crate::support::stopwatch::Stage;

/// Faces beyond this many are not followed.
const MAX_FACES: usize = 32;
/// At most this many faces that have gone are each searched for where they should be.
const MAX_MISSED: usize = 3;
/// For this many seconds, a lost face is tried in every frame where it should be. Some infrared
/// cameras light only every second frame.
const DROPOUT: f64 = 0.15;
/// Views nearer to each other than this, in face widths, show the same face.
const SAME_FACE: f64 = 0.4;

/// The landmarks that can be outermost: those around the face, and the tip of the nose.
const OUTLINE: [usize; 37] = [
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377, 152,
    148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109, 4,
];

/// One image of one camera.
#[derive(Clone, Copy)]
pub struct CameraImage<'a> {
    pub frame: &'a Frame,
    pub camera: &'a Camera,
    pub depth: Option<&'a DepthImage>,
    pub time: f64,
    /// Whether it is a picture that stands alone, and not a frame of a video.
    pub still: bool,
}

#[derive(Clone, Debug)]
pub struct Face {
    pub id: String,
    /// x, y, width and height in pixels, inside the image.
    pub bounds: [u32; 4],
    /// As if the face had the average size.
    pub head: HeadPose,
    /// What depth has shown the face's size and distance to be, against those of `head`.
    pub scale: f64,
    pub landmarks: Landmarks,
}

/// The face models, which all cameras share.
pub struct FaceFinder {
    detector: Detector,
    landmarker: Landmarker,
}

impl FaceFinder {
    pub fn load() -> Result<Self> {
        // Its thread pool costs more than it saves on pictures the size of a face.
        opencv::core::set_num_threads(1)?;
        Ok(Self { detector: Detector::load()?, landmarker: Landmarker::load()? })
    }

    /// The face of a track that was in the frame before. `doubt` asks again which way up it is.
    fn follow(
        &mut self,
        track: &Track,
        image: &CameraImage,
        doubt: bool,
    ) -> Result<Option<LandmarkFit>> {
        let CameraImage { frame, camera, time, .. } = *image;
        if doubt && !track.sure {
            return self.landmarker.find_upright(frame, camera, &track.expected(time));
        }
        let template = track.template.as_ref();
        let aligned =
            template.map(|template| template.follow(frame, camera)).transpose()?.flatten();
        if aligned.is_some() && !template.is_some_and(|template| template.is_old(time)) {
            return Ok(aligned);
        }
        let fresh = self.landmarker.follow(frame, camera, &track.expected(time))?;
        Ok(fresh.map(|fresh| aligned.iter().fold(fresh, LandmarkFit::steadied_by)))
    }

    /// Adds the new faces of a window that is turned so many quarters.
    fn search(
        &mut self,
        image: &CameraImage,
        (window, turn): (Window, u8),
        found: &mut Vec<LandmarkFit>,
    ) -> Result<()> {
        for detection in self.detector.detect(image.frame, window, turn)? {
            let view = detection_view(&detection, image.camera)?;
            if found.len() < MAX_FACES && is_new(found, &view) {
                add_if_new(found, self.landmarker.find_upright(image.frame, image.camera, &view)?);
            }
        }
        Ok(())
    }
}

pub struct FaceTracker {
    identities: Identities,
    /// The last frame's time.
    previous: Option<f64>,
    /// The quarter turns, clockwise in the image, at which this camera sees an upright face.
    turn: u8,
}

impl FaceTracker {
    /// Cameras with different indices give different ids.
    pub fn for_camera(index: usize) -> Self {
        Self { identities: Identities::for_camera(index), previous: None, turn: 0 }
    }

    pub fn update(
        &mut self,
        finder: &mut FaceFinder,
        image: &CameraImage,
        range: SearchRange,
    ) -> Result<Vec<Face>> {
        let CameraImage { frame, camera, time, .. } = *image;
        self.identities.forget_old(time);
        let since = self.previous.filter(|previous| *previous <= time);
        let search = Search::new(frame.size(), camera.focal(), range, since, time);
        let (mut found, mut missed, mut lost_one) = (Vec::new(), Vec::new(), false);
        for track in &self.identities.tracks {
            let (view, followed) = (track.expected(time), Some(track.seen) == self.previous);
            let face =
                if followed { finder.follow(track, image, search.is_far_turn())? } else { None };
            let face = match face {
                None if !followed && time - track.seen <= DROPOUT => {
                    finder.landmarker.follow(frame, camera, &view)?.filter(LandmarkFit::is_sure)
                }
                face => face,
            };
            lost_one |= followed && face.is_none();
            if face.is_none() && (followed || search.is_near_turn()) {
                missed.push(window_around(&view, camera)?);
            }
            add_if_new(&mut found, face);
        }
        let missed = missed.into_iter().flatten().rev().take(MAX_MISSED);
        for window in search.due(lost_one).into_iter().chain(missed) {
            if found.is_empty() || !search.is_last_resort(window) {
                finder.search(image, (window, self.turn), &mut found)?;
            }
        }

        let others = (0..if found.is_empty() { 4 } else { 1 }).filter(|turn| *turn != self.turn);
        let known = found.len();
        for probe in search.probes(&others.collect::<Vec<_>>()) {
            finder.search(image, probe, &mut found)?;
        }
        // Most of what looks a little like a face when it is turned over is none.
        let probed = found.split_off(known);
        found.extend(probed.into_iter().filter(LandmarkFit::is_sure));
        if self.adopt_turn(&found) {
            for window in search.at_once().due(true) {
                finder.search(image, (window, self.turn), &mut found)?;
            }
        }
        self.previous = Some(time);
        let tracks = self.identities.assign(&found, time);
        // Not in the first frame, which may be a picture that stands alone.
        for (track, face) in
            tracks.iter().zip(&found).filter(|(_, face)| face.is_fresh && since.is_some())
        {
            self.identities.tracks[*track].template = Template::of(face, frame, camera, time)?;
        }
        let _timed = Stage::HeadPose.start();
        tracks
            .into_iter()
            .zip(found)
            .map(|(track, face)| self.measure(track, face.landmarks, image))
            .collect()
    }

    /// Searches from now on as these faces lie, if that is far from the present turn.
    fn adopt_turn(&mut self, faces: &[LandmarkFit]) -> bool {
        let eye_lines = faces
            .iter()
            .filter(|face| face.is_sure())
            .map(|face| face.view.camera_from_view * Vector3::x());
        let Some(line) = eye_lines.map(|line| line.xy()).sum::<Vector2<f64>>().try_normalize(0.5)
        else {
            return false;
        };
        let (angle, present) = (line.y.atan2(line.x), f64::from(self.turn) * FRAC_PI_2);
        let far = (angle - present).cos() < 0.5;
        if far {
            self.turn = (angle / FRAC_PI_2).round().rem_euclid(4.0) as u8;
        }
        far
    }

    fn measure(&mut self, track: usize, landmarks: Landmarks, image: &CameraImage) -> Result<Face> {
        let (track, head) = (&mut self.identities.tracks[track], HeadPose::fit(&landmarks));
        if let Some(depth) = image.depth {
            // A hole in one depth image must not make the face jump.
            track.scale = head.scale_by(depth, image.camera, &landmarks)?.unwrap_or(track.scale);
        }
        let bounds = bounds(&landmarks, image.camera)?;
        Ok(Face { id: track.id.clone(), bounds, head, scale: track.scale, landmarks })
    }
}

/// `None` if the face has left the image.
fn window_around(view: &View, camera: &Camera) -> Result<Option<Window>> {
    let centre = camera.project(&[view.axis()])?[0];
    let side = 8.0 * face_width(view) * camera.focal();
    Ok((view.axis().z > 0.0 && camera.sees(&centre)).then(|| Window::around(&centre, side)))
}

fn is_new(found: &[LandmarkFit], view: &View) -> bool {
    found.iter().all(|other| separation(&other.view, view) > SAME_FACE)
}

fn add_if_new(found: &mut Vec<LandmarkFit>, face: Option<LandmarkFit>) {
    let new = face.filter(|face| is_new(found, &face.view));
    found.extend(new);
}

fn bounds(landmarks: &Landmarks, camera: &Camera) -> Result<[u32; 4]> {
    let pixels = camera.project(&OUTLINE.map(|index| landmarks.0[index]))?;
    let low = pixels.iter().fold(Point2::new(f64::MAX, f64::MAX), |low, p| low.inf(p));
    let high = pixels.iter().fold(Point2::origin(), |high, p| high.sup(p));
    let inside = |p: Point2<f64>| [0, 1].map(|i| (p[i].round() as u32).min(camera.size()[i]));
    let ([left, top], [right, bottom]) = (inside(low), inside(high));
    Ok([left, top, right.saturating_sub(left), bottom.saturating_sub(top)])
}
