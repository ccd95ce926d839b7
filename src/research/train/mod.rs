//! Makes weights: from renders of public material and unlabelled photos, or from a data set of labelled faces.

mod augment;
pub mod checkpoint;
#[cfg(feature = "vision")]
mod faces;
mod label;
mod loader;
mod loss;
mod mixture;
mod optimizer;
mod people;
mod photos;
pub mod portraits;
mod recipe;
pub mod renders;
mod replicas;
mod shards;
mod start;
mod trainer;
mod widen;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use photos::pack as pack_photos;
pub use recipe::{Method, Recipe, TrainingOptions};
pub use start::fetch_backbones;
use trainer::Trainer;

use crate::settings::DeviceChoice;

#[derive(Clone, Debug)]
pub struct Job {
    /// The material to render, or a data set.
    pub data: PathBuf,
    /// The folder for pictures, checkpoint, curve and weights. A run that was cut resumes from it.
    pub output: PathBuf,
    pub device: DeviceChoice,
    pub options: TrainingOptions,
}

/// Whether a folder holds what the renderer needs.
pub fn is_material(folder: &Path) -> bool {
    folder.join("ict-facekit").is_dir()
}

impl Job {
    pub fn has_material(&self) -> bool {
        is_material(&self.data)
    }

    /// Runs or resumes the job on renders, and returns the path of its weights.
    pub fn on_renders(&self) -> Result<PathBuf> {
        let mut trainer = self.trainer(&self.output, None)?;
        if !self.options.photos.is_empty() {
            return self.with_photos(trainer);
        }
        let renders = renders::load_or_render(self, trainer.recipe(), trainer.input(), None)?;
        trainer.train(&renders, &Vec::from_iter(0..renders.labels.len()))
    }

    fn with_photos(&self, mut trainer: Trainer) -> Result<PathBuf> {
        let (recipe, input) = (trainer.recipe(), trainer.input());
        let photos = photos::Photos::load(recipe, input, &self.output, self.device.in_torch()?)?;
        let renders = renders::load_or_render(self, recipe, input, Some(&photos))?;
        let mixture = mixture::Mixture { renders, photos };
        trainer.train(&mixture, &mixture.epoch())
    }

    /// The same on a data set. Without one of its people, the run has a folder of that name.
    #[cfg(feature = "vision")]
    pub fn on_dataset(
        &self,
        dataset: &crate::research::dataset::Dataset,
        without: Option<&str>,
    ) -> Result<PathBuf> {
        let wanted = |index: &usize| Some(&*dataset.entries[*index].person) != without;
        let mut chosen: Vec<_> = (0..dataset.entries.len()).filter(wanted).collect();
        let (count, checksum) =
            (chosen.len(), faces::checksum(chosen.iter().map(|index| &dataset.entries[*index])));
        // A name from a labels file stays inside the output folder.
        let folder = without.map_or(self.output.clone(), |name| {
            self.output.join(format!("without-{}", name.replace('%', "%25").replace('/', "%2F")))
        });
        let mut trainer = self.trainer(&folder, Some(checksum))?;
        let (examples, usable) = faces::examples(dataset, trainer.input(), &self.output)?;
        chosen.retain(|index| usable[*index]);
        anyhow::ensure!(
            !chosen.is_empty(),
            "none of the {count} pictures has both a face and a label"
        );
        eprintln!("{} of {count} pictures have a face and a label", chosen.len());
        trainer.train(&*examples, &chosen)
    }

    fn trainer(&self, folder: &Path, faces: Option<u32>) -> Result<Trainer> {
        let device = self.device.in_torch()?;
        let recipe = Recipe::new(&self.options, device, faces)?;
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Trainer::resume_or_start(recipe, folder, device)
    }
}
