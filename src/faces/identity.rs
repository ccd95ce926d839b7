//! Which face is whose. From frame to frame, motion decides and appearance helps. After a gap,
//! appearance decides, and a face that is not surely the same gets a new id.

use nalgebra::{Rotation3, Vector3};

use super::alignment::Template;
use super::appearance::{Appearance, Gallery};
use super::landmarks::{LandmarkFit, face_width, separation};
use super::liveness::LivenessCheck;
use crate::attention::Liveness;
use crate::geometry::View;

/// A face that comes back within this many seconds keeps its id, and a picture for longer.
const MEMORY: f64 = 10.5;
const PICTURE_MEMORY: f64 = 600.0;
/// No more faces than this are remembered.
const MAX_TRACKS: usize = 96;
/// For this many seconds after a face was last seen, its motion still says where it is.
pub const PREDICTION: f64 = 2.0;
/// The largest distance in appearance at which a face is the same person: after any gap, and after
/// one of at most [`BRIEF_GAP`] seconds if it is where it should be. Set on the develop splits.
const SAME_PERSON: f64 = 0.08;
const SAME_PERSON_IN_PLACE: f64 = 0.1;
const BRIEF_GAP: f64 = 0.6;
/// A photograph looks much more like itself than a person does.
const SAME_PICTURE: f64 = 0.06;
/// Seconds over which a face's motion is averaged.
const SMOOTHING: f64 = 0.3;
const ID_LETTERS: u32 = 5;

pub struct Track {
    pub id: String,
    pub fit: LandmarkFit,
    /// The view of `fit`, turned along with the camera since.
    view: View,
    pub last_seen: f64,
    /// This person's size against the average, once depth has shown it.
    pub scale: f64,
    /// Whether it is surely a face, and so published.
    pub is_confirmed: bool,
    /// Seconds for which it has been found in one frame after another.
    pub time_in_view: f64,
    pub template: Option<Template>,
    pub liveness: LivenessCheck,
    /// Of the line of sight to the face, in radians a second, apart from the camera's own turning.
    angular_velocity: Vector3<f64>,
    /// Seconds for which it has been followed.
    age: f64,
    gallery: Gallery,
}

impl Track {
    /// Where the face will be if it moves on as before.
    pub fn expected(&self, time: f64) -> View {
        let turn = Rotation3::new(self.angular_velocity * (time - self.last_seen).min(PREDICTION));
        View { camera_from_view: turn * self.view.camera_from_view, ..self.view.clone() }
    }

    /// Lower is likelier, and `None` is somebody else. `previous` is the last frame's time.
    fn cost(&self, face: &LandmarkFit, time: f64, previous: Option<f64>) -> Option<f64> {
        let gap = time - self.last_seen;
        let is_in_place = self.is_in_place(face, time);
        let limit = match self.liveness.verdict() {
            _ if is_in_place && Some(self.last_seen) == previous && gap <= BRIEF_GAP => {
                f64::INFINITY
            }
            _ if is_in_place && gap <= BRIEF_GAP => SAME_PERSON_IN_PLACE,
            Liveness::Picture if gap > MEMORY => SAME_PICTURE,
            _ => SAME_PERSON,
        };
        let unlike = self.gallery.distance(&face.appearance);
        let if_stopped = displacement(&face.view, &self.view) + 1.0;
        let misplaced = displacement(&face.view, &self.expected(time)).min(if_stopped).min(2.5);
        // A track that has not been published gives way to any known person who fits.
        let penalty = if self.is_confirmed { 0.0 } else { 10.0 };
        (unlike <= limit).then_some(misplaced + 40.0 * unlike + gap.min(0.2) + penalty)
    }

    /// Whether this track's motion could have brought it to the face.
    fn is_in_place(&self, face: &LandmarkFit, time: f64) -> bool {
        displacement(&face.view, &self.expected(time)) < 1.2 + 2.0 * (time - self.last_seen)
    }

    fn follow(&mut self, face: &LandmarkFit, time: f64) {
        let interval = time - self.last_seen;
        if interval > PREDICTION {
            (self.age, self.angular_velocity) = Default::default();
        } else if interval > 0.0 {
            self.age += interval;
            let weight = (interval / self.age.min(SMOOTHING)).min(1.0);
            let measured = self.view.axis().cross(&face.view.axis()) / interval;
            self.angular_velocity = self.angular_velocity.lerp(&measured, weight);
        }
        if face.is_fresh {
            self.gallery.add(Appearance::clone(&face.appearance));
        }
        (self.fit, self.view, self.last_seen) = (face.clone(), face.view.clone(), time);
    }

    /// How fast a face has crossed the image since this track's last frame, in its widths a second.
    pub fn speed_to(&self, face: &LandmarkFit, time: f64) -> f64 {
        (face.view.axis() - self.fit.view.axis()).norm()
            / face_width(&face.view)
            / (time - self.last_seen).max(1e-3)
    }
}

/// In face widths, with a change of size counted too.
fn displacement(a: &View, b: &View) -> f64 {
    separation(a, b) + 2.0 * (a.focal / b.focal).ln().abs()
}

pub struct Identities {
    pub tracks: Vec<Track>,
    /// The place of the last id in the sequence of all ids.
    pub last_id: u64,
}

impl Identities {
    pub fn forget_old(&mut self, time: f64) {
        self.tracks.retain(|track| {
            let memory = match track.liveness.verdict() {
                _ if !track.is_confirmed => BRIEF_GAP,
                Liveness::Picture => PICTURE_MEMORY,
                _ => MEMORY,
            };
            (0.0..=memory).contains(&(time - track.last_seen))
        });
        if self.tracks.len() > MAX_TRACKS {
            self.tracks.sort_by(|a, b| b.last_seen.total_cmp(&a.last_seen));
            self.tracks.truncate(MAX_TRACKS);
        }
    }

    pub fn turn_with_camera(&mut self, now_from_before: &Rotation3<f64>) {
        for track in &mut self.tracks {
            track.view.camera_from_view = now_from_before * track.view.camera_from_view;
        }
    }

    /// For each face, the index of the track that it continues. The best pairs are matched first.
    pub fn matches(
        &self,
        faces: &[LandmarkFit],
        time: f64,
        previous: Option<f64>,
    ) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (face_index, face) in faces.iter().enumerate() {
            let pair = |(index, track): (usize, &Track)| {
                Some((track.cost(face, time, previous)?, face_index, index))
            };
            pairs.extend(self.tracks.iter().enumerate().filter_map(pair));
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut matches = vec![None; faces.len()];
        for (_, face, index) in pairs {
            if matches[face].is_none() && !matches.contains(&Some(index)) {
                matches[face] = Some(index);
            }
        }
        matches
    }

    /// Whether somebody who has just been lost, and has none of this frame's `matches`, could be here.
    pub fn misses_somebody_at(
        &self,
        face: &LandmarkFit,
        time: f64,
        matches: &[Option<usize>],
    ) -> bool {
        self.tracks.iter().enumerate().any(|(index, track)| {
            track.is_confirmed
                && !matches.contains(&Some(index))
                && track.last_seen < time
                && time - track.last_seen <= PREDICTION
                && track.is_in_place(face, time)
        })
    }

    /// Moves the matched track on to a face, or starts a new one.
    pub fn update(&mut self, matched: Option<usize>, face: &LandmarkFit, time: f64) -> &mut Track {
        let index = matched.unwrap_or_else(|| self.start(face, time));
        self.tracks[index].follow(face, time);
        &mut self.tracks[index]
    }

    fn start(&mut self, face: &LandmarkFit, time: f64) -> usize {
        let count = 26u64.pow(ID_LETTERS);
        self.last_id = (self.last_id + 1) % count;
        // The multiplier shares no factor with 26, so no id repeats before all have been used.
        let number = self.last_id * 7_368_787;
        let letter = |digit| char::from(b'a' + (number / 26u64.pow(digit) % 26) as u8);
        self.tracks.push(Track {
            id: (0..ID_LETTERS).map(letter).collect(),
            fit: face.clone(),
            view: face.view.clone(),
            last_seen: time,
            scale: 1.0,
            is_confirmed: false,
            time_in_view: 0.0,
            template: None,
            liveness: LivenessCheck::default(),
            angular_velocity: Vector3::zeros(),
            age: 0.0,
            gallery: Gallery::new(Appearance::clone(&face.appearance)),
        });
        self.tracks.len() - 1
    }
}
