//! What a face looked at in past frames.

use std::collections::BTreeMap;

use super::belief::Belief;

/// Seconds for which a face and its gaze are remembered.
pub const MEMORY: f64 = 30.0;
/// Only this many of a frame's likeliest objects are kept.
const MAX_CANDIDATES: usize = 16;

/// A [`Belief`] that can outlive its frame's scene.
#[derive(Clone)]
pub struct PastBelief {
    pub time: f64,
    pub robot: f64,
    pub objects: Vec<(String, f64)>,
}

impl PastBelief {
    pub fn of(time: f64, belief: &Belief) -> Self {
        let likeliest = belief.objects.iter().take(MAX_CANDIDATES);
        let objects = likeliest.map(|(object, p)| (object.name.clone(), *p)).collect();
        Self { time, robot: belief.robot(), objects }
    }

    pub fn any_object(&self) -> f64 {
        self.objects.iter().map(|(_, probability)| probability).sum()
    }
}

/// Each object's mean probability, likeliest first. The frames are averaged and not multiplied,
/// because a person's offset is the same in each of them: more frames are not more evidence.
pub fn mean_probabilities<'a>(
    beliefs: impl ExactSizeIterator<Item = &'a PastBelief>,
) -> Vec<(&'a str, f64)> {
    let (frames, mut means) = (beliefs.len() as f64, BTreeMap::<&str, f64>::new());
    for (name, probability) in beliefs.flat_map(|belief| &belief.objects) {
        *means.entry(name).or_default() += probability / frames;
    }
    let mut means: Vec<_> = means.into_iter().collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    means
}
