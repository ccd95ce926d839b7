//! The weights file.

use std::path::Path;

use anyhow::{Context, Result};

use super::tensor_file::{Array, Format, take};
use super::{Description, Ir, PRap, migration};

/// Versions 1 and 2 lack fields of the architecture that have defaults.
pub(super) const FORMAT: Format = Format { key: "prap_gaze_weights", version: 4 };

/// A network, and the numbers of each weight that it declares.
pub struct Weights {
    pub description: Description,
    pub(super) network: PRap,
    pub(super) arrays: Vec<Array>,
}

impl Weights {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let (version, mut header, mut stored) = FORMAT.read(path)?;
            if version < 4 {
                migration::add_eye_states(&mut header, &mut stored);
            }
            let description: Description = serde_json::from_value(header)?;
            description.check()?;
            let network = PRap::new(&description);
            let arrays = network
                .declared
                .iter()
                .map(|weight| take(&mut stored, &weight.name, &weight.shape));
            Ok(Self { arrays: arrays.collect::<Result<_>>()?, description, network })
        };
        read().with_context(|| format!("cannot load the weights {}", path.display()))
    }

    /// The network for one face, as OpenVINO reads it.
    pub fn export(&self) -> Ir {
        let input = &self.description.normalization;
        let shape = [1, input.size[1].into(), input.size[0].into(), input.channels() as i64];
        Ir::of(&self.arrays, shape, |face| self.network.forward(face))
    }
}
