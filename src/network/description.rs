//! What a weights file says about its network.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Architecture, Normalization, Preset};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub preset: Preset,
    pub architecture: Architecture,
    pub normalization: Normalization,
    pub sigma: SigmaCalibration,
    /// Eyes count as closed where that has a greater probability than this.
    pub closed_above: f64,
}

/// From the error that the network expects on its training data to the error on real faces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SigmaCalibration {
    pub gain: f64,
    /// Added in quadrature: the part, such as the visual axis's offset, that no picture shows.
    pub floor_deg: f64,
}

impl SigmaCalibration {
    /// For a network that was trained on renders; fitted on the real development people.
    pub const FOR_RENDERS: Self = Self { gain: 1.0, floor_deg: 2.0 };
}

impl Description {
    /// Low, because real closed eyes are more varied than rendered ones.
    const CLOSED_ABOVE_FOR_RENDERS: f64 = 0.03;
    /// Lower still for a network that knows lowered eyes, which takes many closed ones for those.
    pub const CLOSED_ABOVE_FOR_PHOTOS: f64 = 0.01;

    pub fn of(preset: Preset) -> Self {
        Self {
            preset,
            architecture: preset.architecture(),
            normalization: preset.normalization(),
            sigma: SigmaCalibration::FOR_RENDERS,
            closed_above: Self::CLOSED_ABOVE_FOR_RENDERS,
        }
    }

    /// With numbers of the architecture or the normalisation changed, each given as `NAME=VALUE`.
    pub fn with(&self, changes: &[String]) -> Result<Self> {
        let mut whole = serde_json::to_value(self)?;
        for change in changes {
            let (name, value) =
                change.split_once('=').with_context(|| format!("{change} is not NAME=VALUE"))?;
            let part = if whole["normalization"].get(name).is_some() {
                "normalization"
            } else {
                "architecture"
            };
            whole[part][name] =
                serde_yaml::from_str(value).with_context(|| format!("cannot read {change}"))?;
        }
        let changed: Self = serde_json::from_value(whole)
            .with_context(|| format!("cannot use {}", changes.join(" ")))?;
        changed.check()?;
        Ok(changed)
    }

    /// Refuses sizes that libtorch would answer with a panic or an endless allocation.
    pub fn check(&self) -> Result<()> {
        let (net, input) = (&self.architecture, &self.normalization);
        let widths = [net.pyramid_width, net.attention_width, net.heads];
        let sound = net.widths.iter().chain(&widths).all(|width| (1..=2048).contains(width))
            && net.attention_width % net.heads == 0
            && [3, 5, 7].contains(&net.stem_kernel)
            && (1..=8).contains(&net.blocks_per_level)
            && net.bottlenecks.is_none_or(|counts| {
                counts.iter().all(|count| (1..=36).contains(count))
                    && net.widths.iter().all(|width| *width >= 4)
            })
            && (1..=4).contains(&net.pyramid_levels)
            && net.attention_blocks <= 4
            && input.size.iter().all(|side| (16..=512).contains(side))
            && (!net.mirrored_halves || input.size[0] % 8 == 0)
            && (1e-5..0.1).contains(&input.pixel_size)
            && input.centre_below_eyes.abs() < 0.2
            && self.sigma.gain > 0.0
            && (0.0..=1.0).contains(&self.closed_above);
        ensure!(sound, "it describes a network that cannot be built: {self:?}");
        Ok(())
    }
}
