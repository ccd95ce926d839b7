//! Follows faces from frame to frame by their landmarks, and searches for new ones.

use anyhow::Result;
use nalgebra::{Point2, Point3};

use super::detector::{Detector, Window};
use super::head_pose::HeadPose;
use super::landmarks::{Landmarker, Landmarks, detection_view, separation};
use crate::camera::{Camera, Frame, View};

/// Faces beyond this many are not followed.
const MAX_FACES: usize = 32;
/// The width of the detector's box on an adult, in metres.
const FACE_WIDTH: f64 = 0.14;
/// Below this, in pixels, there are no landmarks to be had.
const SMALLEST_FACE: f64 = 20.0;
/// Seconds between searches of the whole image, and for one pass over the tiles with far faces.
const NEAR_PERIOD: f64 = 0.1;
const FAR_PERIOD: f64 = 0.6;
/// A face that comes back within this many seconds keeps its id.
const MEMORY: f64 = 1.2;
/// Views nearer to each other than this, in face widths, show the same face.
const SAME_FACE: f64 = 0.4;

#[derive(Clone, Debug)]
pub struct Face {
    pub id: String,
    /// x, y, width and height in pixels, inside the image.
    pub bounds: [u32; 4],
    pub head: HeadPose,
}

struct Track {
    id: String,
    view: View,
    position: Point3<f64>,
    seen: f64,
}

pub struct FaceTracker {
    detector: Detector,
    landmarker: Landmarker,
    tracks: Vec<Track>,
    ids_given: u64,
    /// The time of the last frame, if the next one continues from it.
    previous: Option<f64>,
}

impl FaceTracker {
    pub fn load() -> Result<Self> {
        Ok(Self {
            detector: Detector::load()?,
            landmarker: Landmarker::load()?,
            tracks: Vec::new(),
            ids_given: 0,
            previous: None,
        })
    }

    /// Forgets all faces. Ids start again from the first.
    pub fn restart(&mut self) {
        self.tracks.clear();
        self.previous = None;
        self.ids_given = 0;
    }

    /// The faces in a frame taken at `time`, searched for out to `max_distance`.
    pub fn update(
        &mut self,
        frame: &Frame,
        camera: &Camera,
        time: f64,
        max_distance: f64,
    ) -> Result<Vec<Face>> {
        self.tracks.retain(|track| (0.0..=MEMORY).contains(&(time - track.seen)));
        let mut found = Vec::new();
        let mut lost_one = false;
        for track in self.tracks.iter().filter(|track| Some(track.seen) == self.previous) {
            match self.landmarker.find(frame, camera, &track.view)? {
                Some(landmarks) => add_if_new(&mut found, landmarks),
                None => lost_one = true,
            }
        }

        let smallest = (camera.focal() * FACE_WIDTH / max_distance).max(SMALLEST_FACE);
        let windows = Window::covering(frame.size(), smallest);
        let since = self.previous.filter(|_| !lost_one);
        for window in due(&windows, since, time) {
            for detection in self.detector.detect(frame, window)? {
                let view = detection_view(&detection, camera)?;
                if found.len() < MAX_FACES
                    && is_new(&found, &view)
                    && let Some(landmarks) = self.landmarker.find(frame, camera, &view)?
                {
                    add_if_new(&mut found, landmarks);
                }
            }
        }
        self.previous = Some(time);
        self.identify(found, camera, time)
    }

    /// Gives each face the id of the nearest track, nearest pairs first, or a new one.
    fn identify(
        &mut self,
        found: Vec<(View, Landmarks)>,
        camera: &Camera,
        time: f64,
    ) -> Result<Vec<Face>> {
        let heads: Vec<_> = found.iter().map(|(_, landmarks)| HeadPose::fit(landmarks)).collect();
        let mut pairs = Vec::new();
        for (face, (view, _)) in found.iter().enumerate() {
            for (index, track) in self.tracks.iter().enumerate() {
                let depth_change =
                    (heads[face].origin().coords.norm() / track.position.coords.norm()).ln().abs();
                let gap = separation(view, &track.view) + 3.0 * depth_change;
                // Somebody who was hidden has had time to move.
                if gap < 1.2 + 2.0 * (time - track.seen) {
                    pairs.push((gap + (time - track.seen), face, index));
                }
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches = vec![None; found.len()];
        for (_, face, index) in pairs {
            if matches[face].is_none() && !matches.contains(&Some(index)) {
                matches[face] = Some(index);
            }
        }

        let mut faces = Vec::new();
        for (((view, landmarks), head), matched) in found.into_iter().zip(heads).zip(matches) {
            let id = match matched {
                Some(index) => self.tracks[index].id.clone(),
                None => self.next_id(),
            };
            let track = Track { id: id.clone(), view, position: head.origin(), seen: time };
            match matched {
                Some(index) => self.tracks[index] = track,
                None => self.tracks.push(track),
            }
            faces.push(Face { id, bounds: bounds(&landmarks, camera)?, head });
        }
        Ok(faces)
    }

    /// Five letters. The multiplier shares no factor with 26, so none repeats in 26^5 faces.
    fn next_id(&mut self) -> String {
        self.ids_given += 1;
        let number = self.ids_given * 7_368_787;
        (0..5).map(|digit| char::from(b'a' + (number / 26u64.pow(digit) % 26) as u8)).collect()
    }
}

/// The windows whose turn has come between the frame at `since` and this one.
fn due(windows: &[Window], since: Option<f64>, time: f64) -> Vec<Window> {
    let has_turn = |period: f64, phase: f64| {
        since
            .is_none_or(|since| (since / period - phase).floor() != (time / period - phase).floor())
    };
    let mut slow = windows[1..].to_vec();
    slow.push(windows[0].zoomed_out());
    let turns = slow
        .iter()
        .enumerate()
        .filter(|(i, _)| has_turn(FAR_PERIOD, (*i as f64 + 0.25) / slow.len() as f64));
    let near = has_turn(NEAR_PERIOD, 0.5).then_some(windows[0]);
    near.into_iter().chain(turns.map(|(_, window)| *window)).collect()
}

fn is_new(found: &[(View, Landmarks)], view: &View) -> bool {
    found.iter().all(|(other, _)| separation(other, view) > SAME_FACE)
}

fn add_if_new(found: &mut Vec<(View, Landmarks)>, landmarks: Landmarks) {
    let view = landmarks.view();
    if is_new(found, &view) {
        found.push((view, landmarks));
    }
}

fn bounds(landmarks: &Landmarks, camera: &Camera) -> Result<[u32; 4]> {
    let pixels = camera.project(&landmarks.0)?;
    let low = pixels.iter().fold(Point2::new(f64::MAX, f64::MAX), |low, p| low.inf(p));
    let high = pixels.iter().fold(Point2::origin(), |high, p| high.sup(p));
    let inside = |p: Point2<f64>| [0, 1].map(|i| (p[i].round() as u32).min(camera.size()[i]));
    let ([left, top], [right, bottom]) = (inside(low), inside(high));
    Ok([left, top, right.saturating_sub(left), bottom.saturating_sub(top)])
}
