//! The portraits that heads are fitted to, with what the face models find in them. A pack keeps
//! both, for a machine that has neither those models nor OpenCV.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::research::synth::{HeadModel, Measurement};

const IMAGES: &str = "congress-portraits/images";
pub(super) const MEASUREMENTS: &str = "measurements.json";

#[derive(Serialize, Deserialize)]
pub struct Portraits {
    pub mean_head: Measurement,
    /// By file name: a number that seeds the portrait's fits, and what was found.
    pub measured: BTreeMap<String, (u64, Measurement)>,
}

pub fn image_path(material: &Path, name: &str) -> PathBuf {
    material.join(IMAGES).join(name)
}

impl Portraits {
    #[cfg_attr(not(feature = "vision"), expect(unused_variables))]
    pub fn load(material: &Path, model: &HeadModel) -> Result<Self> {
        let path = material.join(MEASUREMENTS);
        #[cfg(feature = "vision")]
        if !path.exists() {
            return Self::measure(material, model);
        }

        let read = || -> Result<Self> { Ok(serde_json::from_slice(&std::fs::read(&path)?)?) };
        read()
            .with_context(|| format!("cannot read {}, which prap-gaze pack makes", path.display()))
    }

    #[cfg(feature = "vision")]
    fn measure(material: &Path, model: &HeadModel) -> Result<Self> {
        use crate::research::synth::{Measurer, Texture};

        let folder = material.join(IMAGES);
        let entries =
            folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
        let mut names = entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into()))
            .collect::<Result<Vec<String>>>()?;
        names.sort();
        let numbered: Vec<_> = names.into_iter().zip(0..).collect();
        let found = Measurer::for_each(&numbered, |measurer, (name, number)| {
            let measurement = measurer.measure(&Texture::read(&image_path(material, name))?);
            Ok(measurement.ok().map(|measurement| (name.clone(), (*number, measurement))))
        })?;
        let measured = found.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        Ok(Self { mean_head: Measurer::load()?.mean_head(model)?, measured })
    }
}

/// Writes material that gives the same heads without the face models, and has only the portraits
/// that this seed can fit. Returns their number.
pub fn pack(material: &Path, folder: &Path, seed: u64) -> Result<usize> {
    let model = HeadModel::load(&material.join("ict-facekit"))?;
    let mut portraits = Portraits::load(material, &model)?;
    let fits = super::people::fit_all(material, &model, &portraits, seed)?;
    let usable: Vec<_> = fits.iter().map(|(name, _)| name.to_string()).collect();
    portraits.measured.retain(|name, _| usable.contains(name));
    let model_files = ["json", "safetensors"]
        .map(|extension| Path::new("ict-facekit/ict_facekit").with_extension(extension));
    let write = || -> Result<()> {
        std::fs::create_dir(folder)?;
        for file in
            portraits.measured.keys().map(|name| Path::new(IMAGES).join(name)).chain(model_files)
        {
            std::fs::create_dir_all(folder.join(&file).with_file_name(""))?;
            std::fs::copy(material.join(&file), folder.join(&file))?;
        }
        Ok(std::fs::write(folder.join(MEASUREMENTS), serde_json::to_vec(&portraits)?)?)
    };
    write().with_context(|| format!("cannot write {}", folder.display()))?;
    Ok(portraits.measured.len())
}
