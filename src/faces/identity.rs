//! Which face is whose: by where it was heading, how large it is and what it looks like.

use nalgebra::{Rotation3, Vector3};

use super::landmarks::{Appearance, LandmarkFit, separation};
use super::still::Template;
use crate::geometry::View;

/// A face that comes back within this many seconds keeps its id.
const MEMORY: f64 = 2.0;
/// Seconds over which motion and appearance are averaged.
const SMOOTHING: f64 = 0.3;
/// The cameras of one node start this far apart in the sequence of ids.
const IDS_PER_CAMERA: u64 = 700_000;

pub struct Track {
    pub id: String,
    pub view: View,
    pub seen: f64,
    /// This person's size against the average, once depth has shown it.
    pub scale: f64,
    /// Whether the landmark model was sure of the face.
    pub sure: bool,
    pub template: Option<Template>,
    /// Of the line of sight to the face: its axis, and radians a second.
    spin: Vector3<f64>,
    /// Seconds for which it has been followed.
    age: f64,
    appearance: Appearance,
}

impl Track {
    /// Where the face will be if it moves on as before.
    pub fn expected(&self, time: f64) -> View {
        let turn = Rotation3::new(self.spin * (time - self.seen));
        View { camera_from_view: turn * self.view.camera_from_view, ..self.view.clone() }
    }

    /// Lower is likelier; `None` for somebody else.
    fn mismatch(&self, face: &LandmarkFit, time: f64) -> Option<f64> {
        let [moved, stopped] =
            [&self.expected(time), &self.view].map(|view| separation(&face.view, view));
        let (resized, hidden) =
            (2.0 * (face.view.focal / self.view.focal).ln().abs(), time - self.seen);
        let unlike = 8.0 * self.appearance.difference(&face.appearance);
        // Somebody who was hidden has had time to change course.
        (moved.min(stopped) + resized < 1.2 + 2.0 * hidden)
            .then(|| moved.min(stopped + 1.0) + resized + unlike + hidden.min(0.2))
    }

    fn follow(&mut self, face: &LandmarkFit, time: f64) {
        let interval = time - self.seen;
        if interval > 0.0 {
            self.age += interval;
            let weight = (interval / self.age.min(SMOOTHING)).min(1.0);
            self.spin =
                self.spin.lerp(&(self.view.axis().cross(&face.view.axis()) / interval), weight);
            // A face that is half hidden says little about its owner.
            if face.is_sure() {
                self.appearance.approach(&face.appearance, weight / 2.0);
            }
        }
        (self.view, self.seen, self.sure) = (face.view.clone(), time, face.is_sure());
    }
}

pub struct Identities {
    pub tracks: Vec<Track>,
    last_id: u64,
}

impl Identities {
    pub fn for_camera(index: usize) -> Self {
        Self { tracks: Vec::new(), last_id: index as u64 * IDS_PER_CAMERA }
    }

    pub fn forget_old(&mut self, time: f64) {
        self.tracks.retain(|track| (0.0..=MEMORY).contains(&(time - track.seen)));
    }

    /// The index of each face's track. The best pairs are matched first, and the rest are new.
    pub fn assign(&mut self, faces: &[LandmarkFit], time: f64) -> Vec<usize> {
        let mut pairs = Vec::new();
        for (face, fit) in faces.iter().enumerate() {
            let tracks = self.tracks.iter().enumerate();
            pairs.extend(
                tracks.filter_map(|(index, track)| Some((track.mismatch(fit, time)?, face, index))),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches = vec![None; faces.len()];
        for (_, face, index) in pairs {
            if matches[face].is_none() && !matches.contains(&Some(index)) {
                matches[face] = Some(index);
                self.tracks[index].follow(&faces[face], time);
            }
        }
        let matched = matches.into_iter().zip(faces);
        matched.map(|(index, face)| index.unwrap_or_else(|| self.start(face, time))).collect()
    }

    fn start(&mut self, face: &LandmarkFit, time: f64) -> usize {
        self.last_id += 1;
        // Five letters. The multiplier shares no factor with 26, so none repeats in 26^5 faces.
        let number = self.last_id * 7_368_787;
        let letter = |digit| char::from(b'a' + (number / 26u64.pow(digit) % 26) as u8);
        self.tracks.push(Track {
            id: (0..5).map(letter).collect(),
            view: face.view.clone(),
            seen: time,
            scale: 1.0,
            sure: face.is_sure(),
            template: None,
            spin: Vector3::zeros(),
            age: 0.0,
            appearance: face.appearance.clone(),
        });
        self.tracks.len() - 1
    }
}
