//! "Which one?": fuses the gaze over a span of time with priors and a pointing ray.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::Cameras;
use crate::attention::belief::Belief;
use crate::attention::history::{MEMORY, PastBelief, mean_probabilities};
use crate::attention::looks::ENTER;
use crate::attention::people::unknown;
use crate::attention::{LatestFrame, Targets};
use crate::geometry::UncertainRay;

/// Seconds before the end of a span that has no start.
const DEFAULT_SPAN: f64 = 1.0;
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
    /// Likeliest first. What is left to 1 is the probability that none of them is meant.
    pub candidates: Vec<(String, f64)>,
    /// Who looked most at the likeliest.
    pub face: Option<String>,
}

/// The probability of each object that one cue gives. With what is left, it says nothing.
type Cue<'a> = HashMap<&'a str, f64>;

impl TargetQuery {
    /// The targets are those of the face's camera. The other cameras add what their faces looked at.
    pub fn resolve(&self, cameras: &Cameras) -> Result<Resolution> {
        let main = &cameras.0[cameras.camera_of(&self.face)];
        let (span, now) = (self.span(&main.latest)?, main.latest.decision.time);
        let (age, lead) = (now - span.end(), span.start() - now);
        ensure!(age <= MEMORY, "the span ended {age:.0} s ago, and gaze is kept for {MEMORY} s");
        ensure!(lead <= 1.0, "the span starts {lead:.0} s after the last image's stamp");
        ensure!(self.face.is_empty() || main.people.knows(&self.face), unknown(&self.face));
        let mut faces = Vec::new();
        for camera in &cameras.0 {
            let Ok(span) = self.span(&camera.latest) else { continue };
            for (id, history) in camera.people.histories() {
                if self.face.is_empty() || self.face == id {
                    faces
                        .push((id, history.filter(|belief| span.contains(&belief.time)).collect()));
                }
            }
        }
        self.fuse(&faces, &main.latest.scene.targets)
    }

    /// On a camera's timeline, which goes on while its stamps repeat or are zero.
    fn span(&self, latest: &LatestFrame) -> Result<RangeInclusive<f64>> {
        ensure!(self.end.is_some() || latest.is_live, "no images arrive");
        let [start, end] = [self.start, self.end].map(|stamp| Some(latest.time_of(stamp?)));
        let end = end.unwrap_or(latest.decision.time);
        let start = start.unwrap_or(end - DEFAULT_SPAN);
        ensure!(start <= end || self.end.is_none(), "the span ends before it starts");
        Ok(start - MARGIN..=end.max(start) + MARGIN)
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
        let strongest = targets.iter().map(|target| prior(&target.name)).fold(0.0, f64::max);
        ensure!(!targets.is_empty(), "there are no targets");
        ensure!(strongest > 0.0, "the priors give weight to none of the targets");

        let looks: Vec<_> = faces.iter().map(|(id, beliefs)| (*id, gaze_cue(beliefs))).collect();
        let mut gaze = Cue::new();
        for (name, probability) in looks.iter().flat_map(|(_, cue)| cue) {
            *gaze.entry(name).or_default() += probability;
        }
        let pointed = self
            .pointing
            .map(|ray| Belief::new(&ray, [].iter(), targets.iter()))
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
        Ok(Resolution { candidates, face })
    }
}

/// People glance at what they speak of and then back at the robot. So the surest glance says
/// whether they looked at any object, and the time on each says at which.
fn gaze_cue<'a>(beliefs: &[&'a PastBelief]) -> Cue<'a> {
    let span = beliefs.last().zip(beliefs.first()).map_or(0.0, |(b, a)| b.time - a.time);
    let frames = (beliefs.len() as f64 * (GLANCE / span).min(1.0)).ceil().max(1.0);
    let glance = |frames: &[&PastBelief]| frames.iter().map(|belief| belief.any_object()).sum();
    let looked = beliefs.windows(frames as usize).map(glance).fold(0.0, f64::max) / frames;
    cue(mean_probabilities(beliefs.iter().copied()), looked)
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
