//! The heads that training pictures are rendered from.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::photos::{Photo, read_padded};
use super::portraits::{Portraits, image_path};
use crate::research::synth::{
    Dice, Head, HeadModel, PortraitFit, PortraitFitter, Texture, mean_face,
};

/// The share of renders that show procedural heads: young skin of every tone, which portraits lack.
const PROCEDURAL_SHARE: f32 = 0.15;
/// The share of the others that show the heads of photos, where there are any.
const PHOTO_SHARE: f32 = 0.65;
/// Each portrait is fitted this often, with other depths.
const FITS_PER_PORTRAIT: u64 = 2;

pub struct People {
    pub model: HeadModel,
    fitted: Vec<PortraitFit>,
    from_photos: Vec<Head>,
    procedural: Vec<Head>,
}

impl People {
    pub fn from_material(material: &Path, photos: &[Photo], seed: u64) -> Result<Self> {
        let model = HeadModel::load(&material.join("ict-facekit"))?;
        let portraits = Portraits::load(material, &model)?;
        let fitted: Vec<_> =
            fit_all(material, &model, &portraits, seed)?.into_iter().map(|(_, fit)| fit).collect();
        ensure!(!fitted.is_empty(), "no portrait in {} could be fitted", material.display());
        eprintln!("{} fits to {} portraits are usable", fitted.len(), portraits.measured.len());
        let count = 1 + fitted.len() as u64 / 4;
        let from_photos =
            fit_photos(photos, &PortraitFitter::new(&model, &portraits.mean_head), seed)?;
        Ok(Self { from_photos, ..Self::with(model, fitted, count, seed) })
    }

    /// A few heads that need no portraits.
    pub fn procedural(material: &Path) -> Result<Self> {
        Ok(Self::with(HeadModel::load(&material.join("ict-facekit"))?, Vec::new(), 8, 0))
    }

    fn with(model: HeadModel, fitted: Vec<PortraitFit>, procedural: u64, seed: u64) -> Self {
        let procedural = (0..procedural)
            .into_par_iter()
            .map(|index| Head::procedural(&model, &mut Dice::new(seed, "procedural", index)))
            .collect();
        Self { model, fitted, from_photos: Vec::new(), procedural }
    }

    pub fn choose(&self, dice: &mut Dice) -> &Head {
        if dice.chance(PROCEDURAL_SHARE) || self.fitted.is_empty() {
            return &self.procedural[dice.index(self.procedural.len())];
        }
        if !self.from_photos.is_empty() && dice.chance(PHOTO_SHARE) {
            return &self.from_photos[dice.index(self.from_photos.len())];
        }
        // Of two random portraits, take the sharper: blur can be added later, but not removed.
        let [a, b] = [(); 2].map(|()| &self.fitted[dice.index(self.fitted.len())].head);
        // Prefer one without glasses too, because photographed glasses look right from one side only.
        let cost = |head: &Head| head.coarseness() + f32::from(head.glasses_seen_from().is_some());
        if cost(a) < cost(b) { a } else { b }
    }

    pub fn write_mean_face(&self, path: &Path) -> Result<()> {
        let rows = mean_face(&self.fitted)
            .iter()
            .map(serde_json::to_string)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(std::fs::write(path, format!("[\n{}\n]\n", rows.join(",\n")))?)
    }
}

fn fit_photos(photos: &[Photo], fitter: &PortraitFitter, seed: u64) -> Result<Vec<Head>> {
    let fit = |(number, photo): (usize, &Photo)| {
        // All heads are in memory at once, so each keeps only its face.
        let (face, measured) = photo.face.measurement.clone().cropped(&read_padded(&photo.path)?);
        let fit = fitter.fit(face, &measured, &mut Dice::new(seed, "fit photo", number as u64));
        Ok(fit.ok().map(|fit| fit.head))
    };
    let fits = photos.par_iter().enumerate().map(fit);
    let heads = fits.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    if !photos.is_empty() {
        eprintln!("{} fits to {} photos are usable", heads.len(), photos.len());
    }
    Ok(heads)
}

/// Each with its portrait's name. Portraits that are turned, look aside or hide an eye give none.
pub fn fit_all<'a>(
    material: &Path,
    model: &HeadModel,
    portraits: &'a Portraits,
    seed: u64,
) -> Result<Vec<(&'a str, PortraitFit)>> {
    let fitter = PortraitFitter::new(model, &portraits.mean_head);
    let rounds = portraits
        .measured
        .iter()
        .flat_map(|portrait| (0..FITS_PER_PORTRAIT).map(move |round| (portrait, round)));
    let fits = Vec::from_iter(rounds).into_par_iter().map(|((name, (number, measured)), round)| {
        let mut dice = Dice::new(seed, "fit", number * FITS_PER_PORTRAIT + round);
        let fit = fitter.fit(Texture::read(&image_path(material, name))?, measured, &mut dice);
        Ok(fit.ok().map(|fit| (name.as_str(), fit)))
    });
    fits.filter_map(Result::transpose).collect()
}
