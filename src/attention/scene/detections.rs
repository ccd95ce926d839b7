//! Turns an object detector's boxes into targets with lasting names.
//!
//! Detectors list their boxes in any order, often without ids, and miss an object now and then.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use nalgebra::{Isometry3, Point3};

use super::{Target, TargetSet, Targets};
use crate::geometry::{Header, Shape, TfTree};
use crate::settings::Settings;

/// An object that the detector misses stays a target for this many seconds, and for one message.
const COAST: f64 = 1.0;
/// After that its name waits this many seconds for it to come back to its place.
const NAME_KEPT: f64 = 30.0;
/// Messages that are farther apart than this, in seconds, are from a detector that has restarted.
const LONGEST_PERIOD: f64 = 6.0;
/// A box is the same object if it is within this many metres of where that was last.
const SAME_PLACE: f64 = 0.15;
/// Distances to a box of another class count this many times, so it must be all but in the same spot.
const OTHER_CLASS: f64 = 3.0;

#[derive(Clone)]
pub struct Detection {
    /// Empty if the detector does not track.
    pub id: String,
    pub class: String,
    pub header: Header,
    pub pose: Isometry3<f64>,
    pub shape: Shape,
}

#[derive(Clone)]
struct Track {
    name: String,
    detection: Detection,
    /// In `fixed_frame` if tf knows that, and else in the detection's frame.
    place: Point3<f64>,
    last_seen: f64,
    /// Messages since it was last in one.
    misses: u32,
}

impl Track {
    fn is_target(&self, clock: f64) -> bool {
        self.misses <= 1 || clock - self.last_seen <= COAST
    }
}

#[derive(Default)]
pub struct DetectionTracker {
    tracks: Vec<Track>,
    /// When the last message came, and until when its targets last.
    last_message: Option<(f64, f64)>,
}

impl DetectionTracker {
    /// The targets after a message that arrived at `clock`. A message that is refused changes nothing.
    pub fn update(
        &mut self,
        detections: Vec<Detection>,
        clock: f64,
        tf: &TfTree,
        settings: &Settings,
    ) -> Result<TargetSet> {
        Targets::check_count(detections.len())?;
        let had_stopped = self.last_message.is_some_and(|(_, expires)| clock > expires);
        let mut tracks = self.tracks.clone();
        tracks.retain(|track| {
            track.misses == 0 || (0.0..NAME_KEPT).contains(&(clock - track.last_seen))
        });
        tracks.iter_mut().for_each(|track| track.misses += if had_stopped { 2 } else { 1 });
        let seen = detections.into_iter().map(|detection| {
            let Header { frame_id, .. } = &detection.header;
            let time = detection.header.time();
            let fixed = if settings.fixed_frame.is_empty() {
                tf.still_frame(frame_id, time)
            } else {
                &settings.fixed_frame
            };
            let fixed_from_own = tf.lookup(fixed, frame_id, time);
            let place =
                (fixed_from_own.unwrap_or_default() * detection.pose).translation.vector.into();
            Track { name: String::new(), detection, place, last_seen: clock, misses: 0 }
        });
        let new = update_known(&mut tracks, seen.collect());
        add_new(&mut tracks, new, clock);
        // The newest first, so that a flood of boxes drops old objects and not the message.
        tracks.sort_by_key(|track| track.misses);
        tracks.truncate(super::MAX_TARGETS);

        // A slow detector has not gone while its next message is not yet overdue.
        let period = self.last_message.map_or(0.0, |(last, _)| clock - last);
        let period = if period <= LONGEST_PERIOD { period } else { 0.0 };
        let timeout = settings.detections_timeout;
        let expires =
            if timeout == 0.0 { f64::INFINITY } else { clock + timeout.max(1.5 * period) };
        let targets = tracks.iter().filter(|track| track.is_target(clock)).map(|track| {
            let Detection { header, pose, shape, .. } = track.detection.clone();
            (Target { name: track.name.clone(), pose, shape, is_surface: false }, header)
        });
        let set = TargetSet::new(targets.collect(), expires)?;
        (self.tracks, self.last_message) = (tracks, Some((clock, expires)));
        Ok(set)
    }
}

/// Moves each known object to its box, the nearest pairs first. Returns the boxes that are left.
fn update_known(tracks: &mut [Track], seen: Vec<Track>) -> Vec<Track> {
    // Only objects that are near along x can match, so sorting spares comparing all pairs.
    tracks.sort_by(|a, b| a.place.x.total_cmp(&b.place.x));
    let mut by_id = HashMap::<&str, Vec<usize>>::new();
    for (index, track) in
        tracks.iter().enumerate().filter(|(_, track)| !track.detection.id.is_empty())
    {
        by_id.entry(&track.detection.id).or_default().push(index);
    }
    let mut pairs = Vec::new();
    for (box_index, Track { detection, place, .. }) in seen.iter().enumerate() {
        let cost = |index: usize| {
            let other_class = tracks[index].detection.class != detection.class;
            (
                (tracks[index].place - place).norm() * if other_class { OTHER_CLASS } else { 1.0 },
                index,
            )
        };
        let mut near: Vec<_> = if detection.id.is_empty() {
            let [first, end] = [-SAME_PLACE, SAME_PLACE]
                .map(|side| tracks.partition_point(|track| track.place.x < place.x + side));
            let unnamed = (first..end).filter(|index| tracks[*index].detection.id.is_empty());
            unnamed.map(cost).filter(|(cost, _)| *cost <= SAME_PLACE).collect()
        } else {
            by_id.get(detection.id.as_str()).into_iter().flatten().copied().map(cost).collect()
        };
        keep_nearest(&mut near);
        pairs.extend(near.into_iter().map(|(cost, index)| (cost, index, box_index)));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut seen: Vec<_> = seen.into_iter().map(Some).collect();
    for (_, index, box_index) in pairs {
        if let Some(found) = seen[box_index].take_if(|_| tracks[index].misses > 0) {
            tracks[index] = Track { name: std::mem::take(&mut tracks[index].name), ..found };
        }
    }
    seen.into_iter().flatten().collect()
}

/// Bounds the work in a dense heap of boxes.
fn keep_nearest(candidates: &mut Vec<(f64, usize)>) {
    const MAX_CANDIDATES: usize = 8;
    if candidates.len() > MAX_CANDIDATES {
        candidates.select_nth_unstable_by(MAX_CANDIDATES, |a, b| a.0.total_cmp(&b.0));
        candidates.truncate(MAX_CANDIDATES);
    }
}

/// Names each by its id or else its class, with a number if a target has that name. An object that
/// is no longer a target gives its name up, since it may have been carried here.
fn add_new(tracks: &mut Vec<Track>, mut new: Vec<Track>, clock: f64) {
    let targets = tracks.iter().filter(|track| track.is_target(clock));
    let mut taken: HashSet<_> = targets.map(|track| track.name.clone()).collect();
    let mut numbers = HashMap::new();
    for Track { name, detection, .. } in &mut new {
        let stems = [detection.id.as_str(), &detection.class];
        let stem = stems.into_iter().find(|stem| !stem.is_empty()).unwrap_or("object");
        let number = numbers.entry(stem.to_owned()).or_insert(1);
        *name = stem.to_owned();
        while !taken.insert(name.clone()) {
            *number += 1;
            *name = format!("{stem}_{number}");
        }
    }
    tracks.retain(|track| track.is_target(clock) || !taken.contains(&track.name));
    tracks.append(&mut new);
}
