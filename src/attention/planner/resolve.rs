//! "Which one?": fuses the gaze over a span of time with priors and a pointing ray.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::Cameras;
use crate::attention::Targets;
use crate::attention::belief::Belief;
use crate::attention::history::{PastBelief, mean_probabilities};
use crate::attention::looks::ENTER;
use crate::attention::people::unknown;
use crate::geometry::UncertainRay;

/// Seconds added on each side of a span, so that an instant between two frames has gaze too.
const MARGIN: f64 = 0.1;
/// A glance counts in full if it lasts this many seconds.
const GLANCE: f64 = 0.2;
/// How often eyes or an arm are on another object than the one that is meant.
const MISLEADING: f64 = 0.02;

#[derive(Default)]
pub struct TargetQuery {
    /// Stamps. Without an end, the span ends at the latest image.
    pub start: Option<f64>,
    pub end: Option<f64>,
    /// Empty for anybody.
    pub face: String,
    /// Weights by name. Without any, all targets are alike.
    pub priors: HashMap<String, f64>,
    /// The weight of the targets that `priors` does not name.
    pub unlisted_prior: f64,
    /// In the frame of the face's camera.
    pub pointing: Option<UncertainRay>,
}

pub struct Resolution {
    /// Likeliest first.
    pub candidates: Vec<(String, f64)>,
    /// That none of the targets is meant.
    pub none_probability: f64,
    /// Who looked most at the likeliest.
    pub face: Option<String>,
}

/// The name that stands for "none of the targets". No target can have it.
const NONE: &str = "";

/// The probability that one cue gives each object. What is left to 1 is the chance that the cue
/// tells nothing.
type Cue<'a> = HashMap<&'a str, f64>;

impl TargetQuery {
    /// The targets are those of the face's camera. The other cameras add what their faces looked at.
    pub fn resolve(&self, cameras: &Cameras) -> Result<Resolution> {
        let main = &cameras.0[cameras.camera_of(&self.face)];
        main.latest.span(self.start, self.end)?;
        ensure!(self.face.is_empty() || main.people.knows(&self.face), unknown(&self.face));
        let mut faces = Vec::new();
        for camera in &cameras.0 {
            let Ok(span) = camera.latest.span(self.start, self.end) else { continue };
            let span = span.start() - MARGIN..=span.end() + MARGIN;
            for id in camera.people.ids().filter(|id| self.face.is_empty() || self.face == *id) {
                let history = camera.people.history_of(id);
                faces.push((id, history.filter(|past| span.contains(&past.sample.time)).collect()));
            }
        }
        self.fuse(&faces, &main.latest.scene.targets)
    }

    /// From the beliefs that each face has in the span.
    fn fuse(&self, faces: &[(&str, Vec<&PastBelief>)], targets: &Targets) -> Result<Resolution> {
        let sound = |weight: &f64| weight.is_finite() && *weight >= 0.0;
        ensure!(
            self.priors.values().chain([&self.unlisted_prior]).all(sound),
            "a prior is negative or not a number"
        );
        let prior = |name: &str| match self.priors.is_empty() {
            true => 1.0,
            false => self.priors.get(name).copied().unwrap_or(self.unlisted_prior),
        };
        let strongest = targets.objects().map(|target| prior(&target.name)).fold(0.0, f64::max);
        let count = targets.objects().count();
        ensure!(count > 0, "there are no targets");
        ensure!(strongest > 0.0, "the priors give weight to none of the targets");

        let looks: Vec<_> = faces.iter().map(|(id, beliefs)| (*id, gaze_cue(beliefs))).collect();
        let mut gaze = Cue::new();
        for (name, probability) in looks.iter().flat_map(|(_, cue)| cue) {
            *gaze.entry(name).or_default() += probability;
        }
        let pointed = self
            .pointing
            .map(|ray| Belief::new(&ray, &[], [].iter(), targets.objects(), targets.surfaces()))
            .unwrap_or_default();
        let shares = pointed.objects.iter().map(|(target, p)| (target.name.as_str(), *p));
        let pointing = cue(shares.collect(), pointed.any_object());

        // A look or an arm that is on nothing known speaks for none of the targets. It counts only
        // as far as no other cue names one, since eyes also stray while people think.
        if self.priors.is_empty() {
            let at_nothing = |past: &PastBelief| 1.0 - past.any_object() - past.robot();
            let looks = faces.iter().map(|(_, beliefs)| surest_glance(beliefs, at_nothing));
            let elsewhere =
                looks.chain(self.pointing.map(|_| 1.0 - pointed.any_object())).fold(0.0, f64::max);
            let named: f64 = gaze.values().chain(pointing.values()).sum();
            gaze.insert(NONE, elsewhere * (1.0 - named).max(0.0).powi(2));
        }

        let cues = [gaze, pointing].map(|cue| likelihood(cue, count));
        let score = |name: &str| cues.iter().map(|cue| cue(name)).product::<f64>();
        let mut candidates: Vec<_> = (targets.objects())
            .map(|target| {
                (target.name.clone(), prior(&target.name) / strongest * score(&target.name))
            })
            .filter(|(_, score)| *score > 0.0)
            .collect();
        // Without words, something that is no target may be meant.
        let unknown = if self.priors.is_empty() { score(NONE) } else { 0.0 };
        let total = unknown + candidates.iter().map(|(_, score)| score).sum::<f64>();
        candidates.iter_mut().for_each(|(_, score)| *score /= total);
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));

        let lookers =
            looks.iter().filter_map(|(id, cue)| Some((id, cue.get(candidates[0].0.as_str())?)));
        let face = lookers.max_by(|a, b| a.1.total_cmp(b.1)).map(|(id, _)| (*id).to_owned());
        Ok(Resolution { candidates, none_probability: unknown / total, face })
    }
}

/// People glance at what they speak of and then back at the robot. So the surest glance says
/// whether they looked at any object, and the time on each says at which.
fn gaze_cue<'a>(beliefs: &[&'a PastBelief]) -> Cue<'a> {
    cue(mean_probabilities(beliefs.iter().copied()), surest_glance(beliefs, PastBelief::any_object))
}

/// The highest mean of a probability over any [`GLANCE`] seconds.
fn surest_glance(beliefs: &[&PastBelief], probability: impl Fn(&PastBelief) -> f64) -> f64 {
    let span =
        beliefs.last().zip(beliefs.first()).map_or(0.0, |(b, a)| b.sample.time - a.sample.time);
    let frames = (beliefs.len() as f64 * (GLANCE / span).min(1.0)).ceil().max(1.0);
    let sum = |glance: &[&PastBelief]| glance.iter().map(|past| probability(past)).sum();
    beliefs.windows(frames as usize).map(sum).fold(0.0, f64::max) / frames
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
