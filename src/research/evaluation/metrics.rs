//! The figures that sum up an evaluation.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Outcome;
use crate::geometry::{Angles, RADIUS_90};

/// A figure is `None` where the data set has no labels for it.
#[derive(Debug, Serialize)]
pub struct Metrics {
    pub labels: usize,
    pub faces_found: usize,
    pub rays: usize,
    pub mean_error_deg: Option<f64>,
    pub into_the_lens_error_deg: Option<f64>,
    pub along_the_head_error_deg: Option<f64>,
    pub pitch_slope: Option<f64>,
    pub yaw_slope: Option<f64>,
    pub inside_90_percent_region: Option<f64>,
    pub contact_recall: Option<f64>,
    pub contact_false_alarms: Option<f64>,
    pub contact_f1: Option<f64>,
    pub closed_recall: Option<f64>,
    pub closed_false_alarms: Option<f64>,
    pub mean_over_people_deg: Option<f64>,
    pub error_by_person_deg: BTreeMap<String, f64>,
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Of the least-squares line through pairs of truth and estimate.
fn slope(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Option<f64> {
    let centre = mean(pairs.clone().map(|(truth, _)| truth))?;
    let variance =
        mean(pairs.clone().map(|(truth, _)| (truth - centre).powi(2))).filter(|v| *v > 1e-9)?;
    Some(mean(pairs.map(|(truth, estimate)| (truth - centre) * estimate))? / variance)
}

impl Metrics {
    pub fn of(outcomes: &[Outcome]) -> Self {
        let all = outcomes.iter();
        // The baselines are measured on the same faces as the network.
        let scored = all.clone().filter_map(|o| Some((o, o.truth()?, o.gaze()?)));
        let error = Angles::degrees_to;
        let mut by_person = BTreeMap::<&str, Vec<f64>>::new();
        for (outcome, truth, gaze) in scored.clone().filter(|(o, ..)| !o.person.is_empty()) {
            by_person.entry(&outcome.person).or_default().push(error(truth, gaze));
        }
        let person =
            |(name, errors): (&str, Vec<f64>)| Some((name.to_owned(), mean(errors.into_iter())?));
        let error_by_person_deg: BTreeMap<_, _> =
            by_person.into_iter().filter_map(person).collect();
        let contacts = all.clone().filter_map(|o| Some((o.true_contact?, o.contact)));
        let closures = all.clone().map(|o| (o.true_closed.unwrap_or(false), o.closed));
        let (contacts, closures): (Vec<_>, Vec<_>) = (contacts.collect(), closures.collect());
        let said_when = |pairs: &[(bool, bool)], truth: bool| {
            mean(pairs.iter().filter(|pair| pair.0 == truth).map(|pair| pair.1.into()))
        };
        let hits = contacts.iter().filter(|(truth, said)| *truth && *said).count();
        let mistakes = contacts.iter().filter(|(truth, said)| truth != said).count();
        Self {
            labels: outcomes.len(),
            faces_found: all.clone().filter(|o| o.found).count(),
            rays: all.clone().filter(|o| o.sigma_deg.is_some()).count(),
            mean_error_deg: mean(scored.clone().map(|(_, truth, gaze)| error(truth, gaze))),
            into_the_lens_error_deg: mean(
                scored.clone().map(|(_, truth, _)| error(truth, Angles::default())),
            ),
            along_the_head_error_deg: mean(
                scored.clone().filter_map(|(o, truth, _)| Some(error(truth, o.head()?))),
            ),
            pitch_slope: slope(scored.clone().map(|(_, truth, gaze)| (truth.pitch, gaze.pitch))),
            yaw_slope: slope(scored.clone().map(|(_, truth, gaze)| (truth.yaw, gaze.yaw))),
            inside_90_percent_region: mean(scored.filter_map(|(o, truth, gaze)| {
                Some((error(truth, gaze) <= RADIUS_90 * o.sigma_deg?).into())
            })),
            contact_recall: said_when(&contacts, true),
            contact_false_alarms: said_when(&contacts, false),
            contact_f1: (hits + mistakes > 0)
                .then(|| 2.0 * hits as f64 / (2 * hits + mistakes) as f64),
            closed_recall: said_when(&closures, true),
            closed_false_alarms: said_when(&closures, false),
            mean_over_people_deg: mean(error_by_person_deg.values().copied()),
            error_by_person_deg,
        }
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let degrees = |value: Option<f64>| value.map(|value| format!("{value:.2}°"));
        let percent = |value: Option<f64>| value.map(|value| format!("{:.1}%", 100.0 * value));
        let plain = |value: Option<f64>| value.map(|value| format!("{value:.2}"));
        let count = |count: usize| {
            percent(Some(count as f64 / self.labels as f64))
                .map(|share| format!("{count} ({share})"))
        };
        let rows = [
            ("labelled faces", Some(self.labels.to_string())),
            ("found", count(self.faces_found)),
            ("with a ray", count(self.rays)),
            ("mean error", degrees(self.mean_error_deg)),
            ("  always into the lens", degrees(self.into_the_lens_error_deg)),
            ("  along the head", degrees(self.along_the_head_error_deg)),
            ("slope of pitch", plain(self.pitch_slope)),
            ("slope of yaw", plain(self.yaw_slope)),
            ("inside sigma's 90% region", percent(self.inside_90_percent_region)),
            ("eye contacts found", percent(self.contact_recall)),
            ("false eye contacts", percent(self.contact_false_alarms)),
            ("eye contact F1", plain(self.contact_f1)),
            ("closed eyes flagged", percent(self.closed_recall)),
            ("open eyes flagged as closed", percent(self.closed_false_alarms)),
            ("mean over people", degrees(self.mean_over_people_deg)),
        ];
        let mut known = rows.into_iter().filter_map(|(name, value)| Some((name, value?)));
        known.try_for_each(|(name, value)| writeln!(out, "{name:<29}{value}"))?;
        self.error_by_person_deg
            .iter()
            .try_for_each(|(name, error)| writeln!(out, "  {name:<27}{error:.2}°"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_match_a_case_worked_by_hand() {
        let outcome = |truth: f64, said: Option<f64>| Outcome {
            true_pitch_deg: Some(0.0),
            true_yaw_deg: Some(truth),
            true_contact: Some(truth == 0.0),
            pitch_deg: said.map(|_| 0.0),
            yaw_deg: said,
            sigma_deg: said.map(|_| 3.0),
            contact: said == Some(0.0),
            ..Default::default()
        };
        let metrics =
            Metrics::of(&[outcome(0.0, Some(0.0)), outcome(20.0, Some(10.0)), outcome(0.0, None)]);
        let near = |value: Option<f64>, expected: f64| {
            assert!((value.unwrap() - expected).abs() < 1e-6, "{metrics:?}")
        };
        assert_eq!((metrics.rays, metrics.pitch_slope, metrics.closed_recall), (2, None, None));
        near(metrics.mean_error_deg, 5.0);
        near(metrics.into_the_lens_error_deg, 10.0);
        near(metrics.yaw_slope, 0.5);
        near(metrics.inside_90_percent_region, 0.5);
        near(metrics.contact_f1, 2.0 / 3.0);
    }
}
