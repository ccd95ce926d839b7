//! What the weights that a run starts from say about each photo.

use std::path::Path;

use anyhow::{Context, Result};
use tch::{Device, Kind};

use super::patches::{Patches, Place, places};
use crate::attention::Eyes;
use crate::geometry::Angles;
use crate::network::standardized;
use crate::network::torch::Model;
use crate::research::train::shards::Shards;

const BATCH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub gaze: Angles,
    pub sigma_deg: f64,
    /// Whether it takes the eyes for open or lowered.
    pub sees_eyes: bool,
}

/// Kept in a file in `folder`, so that a resumed run has the same labels on any device.
pub fn load_or_ask(
    weights: &Path,
    patches: &Patches,
    folder: &Path,
    device: Device,
) -> Result<Vec<Answer>> {
    let mut checksum = crc32fast::Hasher::new_with_initial(patches.checksum);
    checksum.update(
        &std::fs::read(weights).with_context(|| format!("cannot read {}", weights.display()))?,
    );
    let mut stored = Shards::<4>::default();
    stored.add(&folder.join(format!("answers-{:08x}.safetensors", checksum.finalize())), || {
        let (teacher, mut rows) = (Model::load(weights, device)?, Vec::new());
        for indices in Vec::from_iter(0..patches.count()).chunks(BATCH) {
            rows.extend(ask(&teacher, patches, indices)?.into_iter().map(|row| (Vec::new(), row)));
        }
        Ok(rows)
    })?;
    let answer = |row: &[f32; 4]| {
        let [pitch, yaw, sigma_deg, seen] = row.map(f64::from);
        Answer { gaze: Angles { pitch, yaw }, sigma_deg, sees_eyes: seen > 0.75 }
    };
    Ok(stored.labels.iter().map(answer).collect())
}

/// The mean over each face and its mirror image, which has less noise than either.
fn ask(teacher: &Model, patches: &Patches, indices: &[usize]) -> Result<Vec<[f32; 4]>> {
    let (places, mut pixels) = (places(&teacher.description.normalization, 0), Vec::new());
    for index in indices {
        for sign in [1.0, -1.0] {
            let places = places.clone().map(|place| Place::new(sign * place.x, place.y));
            pixels.extend(standardized(&patches.sample(*index, places)?));
        }
    }
    let said = teacher.predict(&pixels, Kind::Float)?;
    let means = said.as_chunks::<2>().0.iter().map(|[face, mirrored]| {
        let seen = [face, mirrored].map(|one| matches!(one.eyes(), Eyes::Open | Eyes::Lowered));
        [
            face.angles.pitch + mirrored.angles.pitch,
            face.angles.yaw - mirrored.angles.yaw,
            face.sigma_deg + mirrored.sigma_deg,
            f64::from(seen[0]) + f64::from(seen[1]),
        ]
        .map(|sum| sum as f32 / 2.0)
    });
    Ok(means.collect())
}
