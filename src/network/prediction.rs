//! What the network says about one face.

use super::{Description, SigmaCalibration, output};
use crate::attention::Eyes;
use crate::geometry::Angles;

/// The four probabilities sum to one.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// In the normalised view. Meaningful for open and for lowered eyes.
    pub angles: Angles,
    pub sigma_deg: f64,
    pub open_probability: f64,
    pub lowered_probability: f64,
    pub closed_probability: f64,
    pub hidden_probability: f64,
    /// The weights' own threshold for `closed_probability`.
    closed_above: f64,
}

impl Prediction {
    /// The state that this picture alone suggests.
    pub fn eyes(&self) -> Eyes {
        if self.hidden_probability > 0.5 {
            Eyes::Hidden
        } else if self.closed_probability > self.closed_above {
            Eyes::Closed
        } else if self.lowered_probability > self.open_probability {
            Eyes::Lowered
        } else {
            Eyes::Open
        }
    }
}

impl Description {
    /// From one row of the network's [`output`].
    pub fn prediction(&self, row: &[f32]) -> Prediction {
        let column = |index: i64| f64::from(row[index as usize]);
        let SigmaCalibration { gain, floor_deg } = self.sigma;
        let [open, lowered, closed, hidden] =
            softmax(output::EYE_LOGITS.map(|index| index.map_or(0.0, column)));
        Prediction {
            angles: Angles { pitch: column(output::PITCH), yaw: column(output::YAW) },
            sigma_deg: (gain * column(output::LOG_SIGMA).exp().to_degrees()).hypot(floor_deg),
            open_probability: open,
            lowered_probability: lowered,
            closed_probability: closed,
            hidden_probability: hidden,
            closed_above: self.closed_above,
        }
    }
}

fn softmax(logits: [f64; 4]) -> [f64; 4] {
    let largest = logits.into_iter().fold(f64::MIN, f64::max);
    let odds = logits.map(|logit| (logit - largest).exp());
    odds.map(|one| one / odds.iter().sum::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Preset;

    #[test]
    fn the_likeliest_state_wins_however_large_its_logit() {
        for (eyes, column) in output::EYES.into_iter().zip(output::EYE_LOGITS) {
            let mut row = [0.0, 0.0, -2.0, -9.0, -9.0, -9.0];
            column.into_iter().for_each(|column| row[column as usize] = 1e4);
            assert_eq!(Description::of(Preset::Compact).prediction(&row).eyes(), eyes);
        }
    }
}
