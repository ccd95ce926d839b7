//! What a face looked at in past frames.

use std::collections::BTreeMap;

use nalgebra::Point3;

use super::belief::Belief;
use super::{GazeSample, Target};

/// Seconds for which a face and its gaze are remembered.
pub const MEMORY: f64 = 30.0;
/// Only this many of a frame's likeliest objects are kept.
const MAX_CANDIDATES: usize = 16;

/// A frame's gaze and its [`Belief`], in a form that outlives that frame's scene.
#[derive(Clone)]
pub struct PastBelief {
    pub sample: GazeSample,
    pub parts: Vec<Candidate>,
    pub objects: Vec<Candidate>,
}

#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    pub probability: f64,
    /// Where it was, in the camera's frame of that time.
    pub centre: Point3<f64>,
}

impl PastBelief {
    pub fn of(sample: GazeSample, belief: &Belief) -> Self {
        let [parts, objects] = [&belief.parts, &belief.objects].map(|things| {
            let candidate = |&(thing, probability): &(&Target, f64)| Candidate {
                name: thing.name.clone(),
                probability,
                centre: thing.centre(),
            };
            things.iter().take(MAX_CANDIDATES).map(candidate).collect()
        });
        Self { sample, parts, objects }
    }

    pub fn robot(&self) -> f64 {
        self.parts.iter().map(|part| part.probability).sum()
    }

    pub fn any_object(&self) -> f64 {
        self.objects.iter().map(|object| object.probability).sum()
    }

    /// Where a target or a part of the robot was, if the gaze was anywhere near it.
    pub fn point_named(&self, name: &str) -> Option<Point3<f64>> {
        let mut things = self.objects.iter().chain(&self.parts);
        things.find(|thing| thing.name == name).map(|thing| thing.centre)
    }
}

/// Each object's mean probability, likeliest first. The frames are averaged and not multiplied,
/// because a person's offset is the same in each of them: more frames are not more evidence.
pub fn mean_probabilities<'a>(
    beliefs: impl ExactSizeIterator<Item = &'a PastBelief>,
) -> Vec<(&'a str, f64)> {
    let (frames, mut means) = (beliefs.len() as f64, BTreeMap::<&str, f64>::new());
    for object in beliefs.flat_map(|belief| &belief.objects) {
        *means.entry(&object.name).or_default() += object.probability / frames;
    }
    let mut means: Vec<_> = means.into_iter().collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    means
}
