//! "Which one?": fuses the gaze over a span of time with priors and a pointing ray.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::Targets;
use super::belief::Belief;
use super::look::ENTER;
use crate::gaze::Aim;

/// Seconds for which a face's gaze is remembered.
pub const MEMORY: f64 = 30.0;
/// A glimpse keeps this many of the likeliest objects.
const MAX_CANDIDATES: usize = 16;
/// A glance counts in full if it lasts this many seconds.
const GLANCE: f64 = 0.2;
/// How often eyes or an arm are on another object than the one that is meant.
const MISLEADING: f64 = 0.02;

/// One frame's probabilities.
pub struct Glimpse {
    pub time: f64,
    pub robot: f64,
    pub objects: Vec<(String, f64)>,
}

impl Glimpse {
    pub(super) fn of(time: f64, belief: &Belief) -> Self {
        let likeliest = belief.objects.iter().take(MAX_CANDIDATES);
        let objects = likeliest.map(|(object, p)| (object.name.clone(), *p)).collect();
        Self { time, robot: belief.robot(), objects }
    }

    fn any_object(&self) -> f64 {
        self.objects.iter().map(|(_, probability)| probability).sum()
    }
}

/// Each object's mean probability, likeliest first. Means, not products: a person's offset is the
/// same in every frame and does not cancel.
pub(super) fn mean_probabilities<'a>(
    glimpses: impl ExactSizeIterator<Item = &'a Glimpse>,
) -> Vec<(&'a str, f64)> {
    let (frames, mut means) = (glimpses.len() as f64, BTreeMap::<&str, f64>::new());
    for (name, probability) in glimpses.flat_map(|glimpse| &glimpse.objects) {
        *means.entry(name).or_default() += probability / frames;
    }
    let mut means: Vec<_> = means.into_iter().collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    means
}

pub struct Question {
    pub span: RangeInclusive<f64>,
    /// `None` for anybody.
    pub face: Option<String>,
    /// Weights by name. Without any, all targets are alike.
    pub priors: HashMap<String, f64>,
    /// The weight of the targets that `priors` does not name.
    pub unlisted_prior: f64,
    pub pointing: Option<Aim>,
}

pub struct Answer {
    /// Likeliest first. What is left to 1 is the probability that none of them is meant.
    pub candidates: Vec<(String, f64)>,
    /// Who looked most at the likeliest.
    pub face: Option<String>,
}

/// The probability of each object that one cue gives. With what is left, it says nothing.
type Cue<'a> = HashMap<&'a str, f64>;

impl Question {
    /// From the glimpses that each face has in the span.
    pub(super) fn answer(
        &self,
        faces: &[(&str, Vec<&Glimpse>)],
        targets: &Targets,
    ) -> Result<Answer> {
        let sound = |weight: &f64| weight.is_finite() && *weight >= 0.0;
        ensure!(
            self.priors.values().chain([&self.unlisted_prior]).all(sound),
            "a prior is negative or not a number"
        );
        let prior = |name: &str| match self.priors.is_empty() {
            true => 1.0,
            false => self.priors.get(name).copied().unwrap_or(self.unlisted_prior),
        };
        let strongest = targets.iter().map(|target| prior(&target.name)).fold(0.0, f64::max);
        ensure!(!targets.is_empty(), "there are no targets");
        ensure!(strongest > 0.0, "the priors give weight to none of the targets");

        let looks: Vec<_> = faces.iter().map(|(id, glimpses)| (*id, gaze_cue(glimpses))).collect();
        let mut gaze = Cue::new();
        for (name, probability) in looks.iter().flat_map(|(_, cue)| cue) {
            *gaze.entry(name).or_default() += probability;
        }
        let pointed = self
            .pointing
            .map(|aim| Belief::new(&aim, [].iter(), targets.iter()))
            .unwrap_or_default();
        let shares = pointed.objects.iter().map(|(target, p)| (target.name.as_str(), *p));
        let pointing = cue(shares.collect(), pointed.any_object());

        let cues = [gaze, pointing].map(|cue| likelihood(cue, targets.len()));
        let score = |name: &str| cues.iter().map(|cue| cue(name)).product::<f64>();
        let mut candidates: Vec<_> = (targets.iter())
            .map(|target| {
                (target.name.clone(), prior(&target.name) / strongest * score(&target.name))
            })
            .filter(|(_, score)| *score > 0.0)
            .collect();
        // Without words, something that is no target may be meant.
        let unknown = if self.priors.is_empty() { score("") } else { 0.0 };
        let total = unknown + candidates.iter().map(|(_, score)| score).sum::<f64>();
        candidates.iter_mut().for_each(|(_, score)| *score /= total);
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));

        let lookers =
            looks.iter().filter_map(|(id, cue)| Some((id, cue.get(candidates[0].0.as_str())?)));
        let face = lookers.max_by(|a, b| a.1.total_cmp(b.1)).map(|(id, _)| (*id).to_owned());
        Ok(Answer { candidates, face })
    }
}

/// People glance at what they speak of and then back at the robot. So the surest glance says
/// whether they looked at any object, and the time on each says at which.
fn gaze_cue<'a>(glimpses: &[&'a Glimpse]) -> Cue<'a> {
    let span = glimpses.last().zip(glimpses.first()).map_or(0.0, |(b, a)| b.time - a.time);
    let frames = (glimpses.len() as f64 * (GLANCE / span).min(1.0)).ceil().max(1.0);
    let glance = |frames: &[&Glimpse]| frames.iter().map(|glimpse| glimpse.any_object()).sum();
    let looked = glimpses.windows(frames as usize).map(glance).fold(0.0, f64::max) / frames;
    cue(mean_probabilities(glimpses.iter().copied()), looked)
}

/// As for a pick, a ray that is likely enough on some object to start a look is taken to be on one.
fn cue(shares: Vec<(&str, f64)>, any_object: f64) -> Cue<'_> {
    let total: f64 = shares.iter().map(|(_, share)| share).sum();
    let certainty = (any_object / ENTER).powi(2).min(1.0);
    shares.into_iter().map(|(name, share)| (name, certainty * share / total)).collect()
}

/// How likely a cue is if a name is meant, among `count` targets.
fn likelihood<'a>(cue: Cue<'a>, count: usize) -> impl Fn(&str) -> f64 + 'a {
    let total: f64 = cue.values().sum();
    let trust = (1.0 - MISLEADING) / total.max(1.0);
    move |name| trust * cue.get(name).unwrap_or(&0.0) + (1.0 - trust * total) / count as f64
}
