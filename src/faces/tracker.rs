//! Follows one camera's faces from frame to frame by their landmarks, and searches for new ones.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use nalgebra::{Point2, UnitQuaternion, Vector2, Vector3};

use super::alignment::Template;
use super::camera_motion::CameraMotion;
use super::changes::{Changes, thumbnail};
use super::detector::Detector;
use super::head_pose::HeadPose;
use super::identity::{Identities, PREDICTION, Track};
use super::landmarks::{
    LandmarkFit, Landmarker, Landmarks, detection_view, face_width, separation,
};
use super::liveness::{DepthShape, is_flat};
use super::search::{Search, SearchRange};
use super::window::Window;
use crate::attention::Liveness;
use crate::camera::{Camera, DepthImage, Frame, Tone};
use crate::geometry::View;
use crate::support::stopwatch::Stage;

/// Faces beyond this many are not followed.
const MAX_FACES: usize = 32;
/// At most this many faces that have gone are each searched for where they should be.
const MAX_MISSED: usize = 3;
/// The side of such a search, in face widths.
const SEARCH_WIDTHS: f64 = 6.0;
/// For this many seconds, a lost face is tried in every frame where it should be. Some infrared
/// cameras light only every second frame.
const DROPOUT: f64 = 0.15;
/// In a video, a face that the landmark model doubts is published once it has lasted this
/// many seconds. Plants and hands pass for faces only for a moment.
const CONFIRMATION: f64 = 0.35;
/// Where somebody has just been lost, a face that looks unlike them waits this many seconds for a
/// new id. It may be theirs, still half behind whatever hid them.
const EMERGING: f64 = 0.5;
/// A frame counts for at most this many seconds in view: a longer gap is a stalled camera.
const LONGEST_FRAME: f64 = 0.5;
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
    /// How the camera is turned in a frame that stands still, if tf knows.
    pub fixed_from_camera: Option<UnitQuaternion<f64>>,
}

impl<'a> CameraImage<'a> {
    /// A frame of a video, without depth or tf.
    pub fn at(time: f64, frame: &'a Frame, camera: &'a Camera) -> Self {
        Self { frame, camera, depth: None, time, still: false, fixed_from_camera: None }
    }

    pub fn still(frame: &'a Frame, camera: &'a Camera) -> Self {
        Self { still: true, ..Self::at(0.0, frame, camera) }
    }
}

/// Where a tracker starts in the sequence of all ids.
#[derive(Clone, Copy)]
pub enum IdSeed {
    /// From the first image, so that a recording always gets the same ids and another gets others.
    FirstImage,
    Given(u64),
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
    /// Whether only the detector has found it. Its pose is then rough, and its eyes are hidden.
    pub is_rough: bool,
    pub liveness: Liveness,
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

    /// The face of a track that was in the frame before. With `check_upright`, one that the model
    /// is not sure of is tried at other quarter turns too.
    fn follow(
        &mut self,
        track: &Track,
        image: &CameraImage,
        check_upright: bool,
    ) -> Result<Option<LandmarkFit>> {
        let CameraImage { frame, camera, time, .. } = *image;
        if check_upright && !track.fit.is_sure() {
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

    /// Adds the new faces of a window that is rotated by so many quarter turns. `expected` are the
    /// views in which faces were seen a moment ago.
    fn search(
        &mut self,
        &CameraImage { frame, camera, still, .. }: &CameraImage,
        (window, turn): (Window, u8),
        expected: &[View],
        found: &mut Vec<LandmarkFit>,
    ) -> Result<()> {
        for detection in self.detector.detect(frame, window, turn)? {
            let view = detection_view(&detection, camera)?;
            if found.len() >= MAX_FACES || !is_new(found, &view) {
                continue;
            }
            let is_expected =
                expected.iter().any(|expected| separation(expected, &view) < 2.0 * SAME_FACE);
            let fit = self.landmarker.find_upright(frame, camera, &view)?;
            // In a video a face gets many chances, and second looks would let the back of a head pass.
            let is_face = is_expected
                || detection.is_sure()
                || fit.as_ref().is_some_and(LandmarkFit::is_plausible)
                || (still && self.detector.confirms(frame, &detection, turn)?);
            let face = match fit {
                _ if !is_face => None,
                None => self.landmarker.rough(frame, camera, &detection)?,
                fit => fit,
            };
            add_if_new(found, face);
        }
        Ok(())
    }
}

pub struct FaceTracker {
    identities: Identities,
    /// Until the first image has come.
    seed: Option<IdSeed>,
    motion: CameraMotion,
    changes: Changes,
    /// The last frame's time.
    previous: Option<f64>,
    /// The quarter turns, clockwise in the image, at which this camera sees an upright face.
    turn: u8,
}

impl Default for FaceTracker {
    fn default() -> Self {
        Self::new(IdSeed::FirstImage)
    }
}

impl FaceTracker {
    pub fn new(seed: IdSeed) -> Self {
        let identities = Identities { tracks: Vec::new(), last_id: 0 };
        Self {
            identities,
            seed: Some(seed),
            motion: CameraMotion::default(),
            changes: Changes::default(),
            previous: None,
            turn: 0,
        }
    }

    pub fn update(
        &mut self,
        finder: &mut FaceFinder,
        image: &CameraImage,
        range: SearchRange,
    ) -> Result<Vec<Face>> {
        let time = image.time;
        self.identities.forget_old(time);
        let found = self.find(finder, image, range)?;
        if let Some(seed) = self.seed.take_if(|_| !found.is_empty()) {
            self.identities.last_id = match seed {
                IdSeed::Given(seed) => seed,
                IdSeed::FirstImage => checksum(&found[0].view, image)?.into(),
            };
        }
        let matches = self.identities.matches(&found, time, self.previous);
        let mut faces = Vec::new();
        for (matched, fit) in matches.iter().copied().zip(found) {
            let before = matched.map(|index| &self.identities.tracks[index]);
            let followed = before.filter(|track| Some(track.last_seen) == self.previous);
            let (elapsed, speed) = followed.map_or((0.0, 0.0), |track| {
                ((time - track.last_seen).min(LONGEST_FRAME), track.speed_to(&fit, time))
            });
            let wait = match fit.is_likely() {
                _ if self.identities.misses_somebody_at(&fit, time, &matches) => EMERGING,
                true => 0.0,
                false => CONFIRMATION,
            };
            let track = self.identities.update(matched, &fit, time);
            track.time_in_view += elapsed;
            track.is_confirmed |= image.still || track.time_in_view >= wait;
            if fit.is_fresh && !image.still {
                track.template = if fit.is_rough() {
                    None
                } else {
                    Template::of(&fit, image.frame, image.camera, time)?
                };
            }
            let _timed = Stage::HeadPose.start();
            if !image.still {
                track.liveness.update(&fit.view, image, elapsed, speed)?;
            }
            if track.is_confirmed {
                faces.push(measure(track, fit, image)?);
            }
        }
        self.previous = Some(time);
        Ok(faces)
    }

    /// Follows the known faces, and searches the windows that are due.
    fn find(
        &mut self,
        finder: &mut FaceFinder,
        image: &CameraImage,
        range: SearchRange,
    ) -> Result<Vec<LandmarkFit>> {
        let CameraImage { frame, camera, time, .. } = *image;
        let is_recent = |track: &&Track| time - track.last_seen <= PREDICTION;
        let timed = Stage::Search.start();
        let thumbnail = thumbnail(frame)?;
        self.changes.update(&thumbnail, time)?;
        let has_tracks = self.identities.tracks.iter().any(|track| is_recent(&track));
        let turn = self.motion.update(image, &thumbnail, has_tracks)?;
        self.identities.turn_with_camera(&turn);
        drop(timed);

        let since = self.previous.filter(|previous| *previous <= time);
        let search = Search::new(frame.size(), camera.focal(), range, since, time);
        let (mut found, mut missed, mut expected, mut lost_one) =
            (Vec::new(), Vec::new(), Vec::new(), false);
        for track in self.identities.tracks.iter().filter(is_recent) {
            let (view, followed) = (track.expected(time), Some(track.last_seen) == self.previous);
            let is_dropout = time - track.last_seen <= DROPOUT;
            let face = match followed {
                true => finder.follow(track, image, search.is_far_search_due())?,
                false if is_dropout => {
                    finder.landmarker.follow(frame, camera, &view)?.filter(LandmarkFit::is_sure)
                }
                false => None,
            };
            // The landmark model is expected to refuse a rough face again.
            lost_one |= followed && face.is_none() && !track.fit.is_rough();
            if face.is_none() && (followed || search.is_near_search_due()) {
                missed.push(window_around(&view, camera)?);
                expected.extend(track.is_confirmed.then_some(view));
            }
            add_if_new(&mut found, face);
        }
        let missed = missed.into_iter().flatten().rev().take(MAX_MISSED);
        let changes = self.changes.apart_from(found.iter().map(|face| &face.view), camera)?;
        for window in search.due(lost_one, &changes).into_iter().chain(missed) {
            if found.is_empty() || !search.is_last_resort(window) {
                finder.search(image, (window, self.turn), &expected, &mut found)?;
            }
        }

        let has_landmarks = found.iter().any(|face| !face.is_rough());
        let others = (0..if has_landmarks { 1 } else { 4 }).filter(|turn| *turn != self.turn);
        let mut probed = Vec::new();
        for probe in search.probes(&others.collect::<Vec<_>>()) {
            finder.search(image, probe, &[], &mut probed)?;
        }
        // Most of what looks a little like a face in a rotated window is none.
        for face in probed.into_iter().filter(LandmarkFit::is_sure) {
            found.retain(|known| {
                !known.is_rough() || separation(&known.view, &face.view) > SAME_FACE
            });
            add_if_new(&mut found, Some(face));
        }
        if self.adopt_turn(&found) {
            for window in search.at_once().due(true, &[]) {
                finder.search(image, (window, self.turn), &[], &mut found)?;
            }
        }
        Ok(found)
    }

    /// If these faces are far from upright at the present quarter turn, changes to theirs and returns true.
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
}

fn measure(track: &mut Track, fit: LandmarkFit, image: &CameraImage) -> Result<Face> {
    let (head, is_rough) = (HeadPose::fit(&fit.landmarks), fit.is_rough());
    // A hole in one depth image changes nothing, so that the face does not jump.
    if let Some(depth) = image.depth
        && let Some(size) = head.scale_by(depth, image.camera, &fit.landmarks)?
    {
        track.scale = size;
        if !is_rough {
            track.liveness.depth = Some(DepthShape { size, is_flat: is_flat(&fit.view, image)? });
        }
    }
    let (id, bounds, liveness) =
        (track.id.clone(), bounds(&fit.landmarks, image.camera)?, track.liveness.verdict());
    Ok(Face { id, bounds, head, scale: track.scale, landmarks: fit.landmarks, is_rough, liveness })
}

/// Of a face's pixels and its time.
fn checksum(face: &View, image: &CameraImage) -> Result<u32> {
    let pixels = face.capture(image.frame, image.camera, Tone::Grey)?;
    Ok(crc32fast::hash(
        &[opencv::prelude::MatTraitConstManual::data_bytes(&pixels)?, &image.time.to_le_bytes()]
            .concat(),
    ))
}

/// `None` if the face has left the image.
fn window_around(view: &View, camera: &Camera) -> Result<Option<Window>> {
    let centre = camera.project(&[view.axis()])?[0];
    let side = SEARCH_WIDTHS * face_width(view) * camera.focal();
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
