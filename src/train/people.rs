//! The heads that training pictures are rendered from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::camera::Frame;
use crate::synth::{Dice, Head, HeadModel, PortraitFit, PortraitFitter, mean_face};

/// The share of renders that show procedural heads: young skin of every tone, which portraits lack.
const PROCEDURAL_SHARE: f32 = 0.15;
/// Each portrait is fitted this often, with other depths.
const FITS_PER_PORTRAIT: usize = 2;

pub struct People {
    pub model: HeadModel,
    fitted: Vec<PortraitFit>,
    procedural: Vec<Head>,
}

impl People {
    pub fn from_material(material: &Path, seed: u64) -> Result<Self> {
        let model = HeadModel::load(&material.join("ict-facekit"))?;
        let folder = material.join("congress-portraits/images");
        let entries = std::fs::read_dir(&folder)
            .with_context(|| format!("cannot list {}", folder.display()))?;
        let mut portraits =
            entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
        portraits.sort();

        let jobs: Vec<_> =
            portraits.iter().cycle().take(FITS_PER_PORTRAIT * portraits.len()).zip(0..).collect();
        let fit_all = |jobs: &[(&PathBuf, u64)]| -> Result<Vec<PortraitFit>> {
            let mut fitter = PortraitFitter::new(&model)?;
            let mut fits = Vec::new();
            for &(path, index) in jobs {
                // Portraits that are turned, look aside or hide an eye are of no use.
                fits.extend(
                    fitter.fit(&Frame::read(path)?, &mut Dice::new(seed, "fit", index)).ok(),
                );
            }
            Ok(fits)
        };
        let shares = jobs.par_chunks(jobs.len().div_ceil(rayon::current_num_threads()).max(1));
        let fitted: Vec<_> =
            shares.map(fit_all).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        ensure!(!fitted.is_empty(), "no portrait in {} could be fitted", folder.display());
        eprintln!(
            "{} of {} fits to {} portraits are usable",
            fitted.len(),
            jobs.len(),
            portraits.len()
        );

        let procedural = (0..1 + fitted.len() as u64 / 4)
            .into_par_iter()
            .map(|index| Head::procedural(&model, &mut Dice::new(seed, "procedural", index)))
            .collect();
        Ok(Self { model, fitted, procedural })
    }

    pub fn choose(&self, dice: &mut Dice) -> &Head {
        if dice.chance(PROCEDURAL_SHARE) {
            return &self.procedural[dice.index(self.procedural.len())];
        }
        // The sharper of two: blur can be added later, but not taken away.
        let [a, b] = [(); 2].map(|()| &self.fitted[dice.index(self.fitted.len())]);
        // Real glasses count against a portrait too, because they can be shown from one side only.
        let cost =
            |fit: &PortraitFit| fit.pixel_size + f32::from(fit.head.glasses_seen_from().is_some());
        if cost(a) < cost(b) { &a.head } else { &b.head }
    }

    pub fn write_mean_face(&self, path: &Path) -> Result<()> {
        let rows = mean_face(&self.fitted)
            .iter()
            .map(serde_json::to_string)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(std::fs::write(path, format!("[\n{}\n]\n", rows.join(",\n")))?)
    }
}
