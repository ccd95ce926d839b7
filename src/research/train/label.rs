//! What is known about a training picture.

use crate::attention::Eyes;
use crate::network::output;

/// The states that the eyes may be in. With all four, nothing is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PossibleEyes(u8);

impl PossibleEyes {
    pub const ANY: Self = Self::of(&output::EYES);
    pub const OPEN_OR_LOWERED: Self = Self::of(&[Eyes::Open, Eyes::Lowered]);

    pub const fn of(states: &[Eyes]) -> Self {
        match states {
            [] => Self(0),
            [first, others @ ..] => Self(1 << *first as u8 | Self::of(others).0),
        }
    }

    pub fn contains(self, eyes: Eyes) -> bool {
        self.0 & Self::of(&[eyes]).0 != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Radians in the normalised view, or NaN where the gaze is not known.
    pub pitch: f32,
    pub yaw: f32,
    /// How far off the label itself may be, in radians. The network's sigma learns to include it.
    pub sigma: f32,
    pub eyes: PossibleEyes,
}

impl Label {
    pub const UNKNOWN: Self =
        Self { pitch: f32::NAN, yaw: f32::NAN, sigma: 0.0, eyes: PossibleEyes::ANY };
    /// The columns of [`Self::for_loss`].
    pub const COLUMNS: i64 = 7;

    /// For eyes whose gaze cannot be seen. Sigma learns to say so, in case the state is missed.
    pub fn without_gaze(eyes: PossibleEyes) -> Self {
        Self { sigma: 12f32.to_radians(), eyes, ..Self::UNKNOWN }
    }

    pub fn teaches_something(&self) -> bool {
        self.pitch.is_finite() || self.eyes != PossibleEyes::ANY
    }

    /// Pitch, yaw, sigma, and for each state 1 if it is possible.
    pub fn for_loss(&self) -> impl Iterator<Item = f32> + use<> {
        let possible = output::EYES.map(|eyes| f32::from(self.eyes.contains(eyes)));
        [self.pitch, self.yaw, self.sigma].into_iter().chain(possible)
    }
}

/// As it is stored in a shard.
impl From<Label> for [f32; 4] {
    fn from(label: Label) -> Self {
        [label.pitch, label.yaw, label.sigma, label.eyes.0.into()]
    }
}

impl From<[f32; 4]> for Label {
    fn from([pitch, yaw, sigma, eyes]: [f32; 4]) -> Self {
        Self { pitch, yaw, sigma, eyes: PossibleEyes(eyes as u8) }
    }
}
