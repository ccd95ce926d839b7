//! What trained weights say about each photo.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tch::{Device, Kind};

use super::checksum_of;
use super::measured::Photo;
use crate::attention::Eyes;
use crate::geometry::Angles;
use crate::network::standardized;
use crate::network::torch::Model;
use crate::research::train::shards::Shards;

const BATCH: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub gaze: Angles,
    pub sigma_deg: f64,
    /// Whether the eyes are taken for open or lowered.
    pub sees_eyes: bool,
}

/// The mean over the teachers. Each one's answers are kept in a file in `folder`, so that a resumed
/// run has the same labels on any device.
pub fn load_or_ask(
    teachers: &[PathBuf],
    photos: &[Photo],
    folder: &Path,
    device: Device,
) -> Result<Vec<Answer>> {
    let answers = teachers.iter().map(|weights| answers_of(weights, photos, folder, device));
    let answers = answers.collect::<Result<Vec<_>>>()?;
    let mean = |photo: usize| {
        let [pitch, yaw, sigma_deg, seen] = std::array::from_fn(|column| {
            let sum: f32 = answers.iter().map(|rows| rows[photo][column]).sum();
            f64::from(sum) / teachers.len() as f64
        });
        Answer { gaze: Angles { pitch, yaw }, sigma_deg, sees_eyes: seen > 0.6 }
    };
    Ok((0..photos.len()).map(mean).collect())
}

fn answers_of(
    weights: &Path,
    photos: &[Photo],
    folder: &Path,
    device: Device,
) -> Result<Vec<[f32; 4]>> {
    let mut checksum = crc32fast::Hasher::new_with_initial(checksum_of(photos));
    checksum.update(
        &std::fs::read(weights).with_context(|| format!("cannot read {}", weights.display()))?,
    );
    let mut stored = Shards::<4>::default();
    stored.add(&folder.join(format!("answers-{:08x}.safetensors", checksum.finalize())), || {
        let (teacher, mut rows) = (Model::load(weights, device)?, Vec::new());
        for batch in photos.chunks(BATCH) {
            rows.extend(ask(&teacher, batch)?.into_iter().map(|row| (Vec::new(), row)));
        }
        Ok(rows)
    })?;
    Ok(stored.labels)
}

/// The mean over each face and its mirror image, which has less noise than either.
fn ask(teacher: &Model, photos: &[Photo]) -> Result<Vec<[f32; 4]>> {
    let input = &teacher.description.normalization;
    let with_mirror_image = |photo: &Photo| {
        let face = standardized(&photo.cut(input)?);
        let rows = face.chunks(input.size[0] as usize * input.channels());
        let mirrored = rows.flat_map(|row| row.rchunks(input.channels()).flatten());
        Ok(face.iter().chain(mirrored).copied().collect())
    };
    let pixels = photos.par_iter().map(with_mirror_image).collect::<Result<Vec<Vec<f32>>>>()?;
    let said = teacher.predict(&pixels.concat(), Kind::Float)?;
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
