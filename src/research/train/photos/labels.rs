//! A photo's label, from the teacher's answer and from what a labels file says about its eyes.

use super::lens_cluster::{LensCluster, Sample};
use crate::attention::Eyes;
use crate::geometry::Angles;
use crate::research::train::label::{Label, PossibleEyes};

/// Training shrinks vertical angles by about this factor, which the labels make up for.
const PITCH_GAIN: f64 = 1.06;
/// The share of the teacher's sigma that its label carries. The student's own error adds the rest.
const SIGMA_SHARE: f64 = 0.8;
/// Lowered eyes look at least this far below where the head points.
const LOWERED_DEG: f64 = 18.0;
/// Eyes that look less far below it are surely not lowered.
const SURELY_OPEN_DEG: f64 = 12.3;

/// `is_clear` says that the teacher sees open eyes and is fairly sure of their gaze.
pub fn label(
    sample: &Sample,
    is_clear: bool,
    given: Option<PossibleEyes>,
    cluster: &LensCluster,
) -> Label {
    let Angles { pitch, yaw } = cluster.unbiased(sample);
    let mut pitch = PITCH_GAIN * pitch;
    let eyes = given.unwrap_or(match (sample.head.pitch - pitch).to_degrees() {
        _ if !is_clear => PossibleEyes::ANY,
        below_head if below_head < SURELY_OPEN_DEG => PossibleEyes::of(&[Eyes::Open]),
        _ => PossibleEyes::OPEN_OR_LOWERED,
    });
    if eyes == PossibleEyes::of(&[Eyes::Lowered]) {
        pitch = pitch.min(sample.head.pitch - LOWERED_DEG.to_radians());
    }
    if !eyes.contains(Eyes::Open) && !eyes.contains(Eyes::Lowered) {
        Label::without_gaze(eyes)
    } else if eyes.contains(Eyes::Closed) || eyes.contains(Eyes::Hidden) {
        Label { eyes, ..Label::UNKNOWN }
    } else {
        let sigma = (SIGMA_SHARE * sample.sigma_deg).to_radians();
        Label { pitch: pitch as f32, yaw: yaw as f32, sigma: sigma as f32, eyes }
    }
}
