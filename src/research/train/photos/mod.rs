//! Real faces without gaze labels, as training examples.
//!
//! Trained weights are the teacher. Each photo is shown, degraded, with the gaze that the teacher
//! saw in the clean one. The people who look into the lens show the teacher's
//! bias, and lend their heads to the renderer, which gives them every gaze with an exact label.
//!
//! They are not labelled (0, 0) themselves: that teaches that whatever is real looks into the lens,
//! and shrinks real angles by more than it removes error, even if their eyes are warped elsewhere.

mod expression;
mod eye_labels;
mod labels;
mod lens_cluster;
mod measured;
#[cfg(feature = "vision")]
mod measuring;
mod patches;
mod teacher;

use std::path::Path;

use anyhow::{Result, ensure};
use nalgebra::{Rotation2, Vector2};
use tch::Device;

use expression::{Column, Expression};
use lens_cluster::{LensCluster, Sample};
pub use measured::{Photo, pack, read_padded};
use patches::{Patches, Place};

use super::label::{Label, PossibleEyes};
use super::loader::{Example, Examples, MARGIN};
use super::{Recipe, start};
use crate::attention::Eyes;
use crate::geometry::Angles;
use crate::network::Normalization;
use crate::research::synth::Dice;

/// With fewer faces the cluster around the lens cannot be told from chance.
const FEWEST_FACES: usize = 200;
/// The teacher's answers with a larger sigma are not used, unless the eyes are labelled.
const MAX_SIGMA_DEG: f64 = 9.0;
/// Heads are fitted to faces that look into the lens with at least this probability, and are at
/// least this clear and this frontal.
const PORTRAIT_PROBABILITY: f64 = 0.55;
const PORTRAIT_SIGMA_DEG: f64 = 6.5;
const PORTRAIT_TURN_DEG: f64 = 20.0;
/// How often a face with labelled eyes is shown for each of the others: if they may be open, and
/// if they are in one of the rare states.
const LABELLED_REPEATS: usize = 2;
const RARE_REPEATS: usize = 6;

struct LabelledFace {
    /// Among the patches.
    index: usize,
    label: Label,
    repeats: usize,
}

pub struct Photos {
    /// Those that heads can be fitted to.
    pub portraits: Vec<Photo>,
    /// Changes with the names and sizes of all photos.
    pub checksum: u32,
    patches: Patches,
    faces: Vec<LabelledFace>,
    input: Normalization,
}

impl Photos {
    /// Cuts and labels the recipe's photos, or takes up what an earlier start left in `folder`.
    pub fn load(
        recipe: &Recipe,
        input: &Normalization,
        folder: &Path,
        device: Device,
    ) -> Result<Self> {
        let eye_labels = recipe.eye_labels.as_deref().map(eye_labels::read).transpose()?;
        let mut photos = Vec::new();
        for given in &recipe.photos {
            photos.extend(measured::load(given, folder)?);
        }
        let answers = teacher::load_or_ask(&start::teachers(recipe)?, &photos, folder, device)?;
        let found: Vec<_> = (answers.iter().zip(&photos))
            .map(|(&teacher::Answer { gaze, sigma_deg, sees_eyes }, photo)| {
                let is_clear = sees_eyes && sigma_deg < MAX_SIGMA_DEG;
                (Sample { gaze, sigma_deg, head: photo.face.head }, is_clear)
            })
            .collect();
        let clear: Vec<_> =
            found.iter().filter_map(|(sample, is_clear)| is_clear.then_some(*sample)).collect();
        ensure!(
            clear.len() >= FEWEST_FACES,
            "{} of {} faces show open eyes clearly, and --photos needs {FEWEST_FACES}",
            clear.len(),
            photos.len()
        );
        let cluster = LensCluster::fit(&clear);

        let (mut faces, mut portraits, checksum) = (Vec::new(), Vec::new(), checksum_of(&photos));
        let (count, patches) = (photos.len(), Patches::load_or_cut(&photos, input, folder)?);
        for (index, (photo, (sample, is_clear))) in photos.into_iter().zip(found).enumerate() {
            let given = eye_labels.as_ref().and_then(|labels| labels.get(&photo.name).copied());
            let mut label = labels::label(&sample, is_clear, given, &cluster);
            if recipe.no_photo_gaze && label.pitch.is_finite() {
                label = Label { eyes: label.eyes, ..Label::UNKNOWN };
            }
            let repeats = match given {
                None => 1,
                Some(eyes) if eyes.contains(Eyes::Open) => LABELLED_REPEATS,
                Some(_) => RARE_REPEATS,
            };
            faces.extend(label.teaches_something().then_some(LabelledFace {
                index,
                label,
                repeats,
            }));
            if is_clear && is_portrait(&sample, &cluster) {
                portraits.push(photo);
            }
        }
        eprintln!(
            "{} of {count} faces are of use, {} of them with eye labels; {} look clearly into the lens",
            faces.len(),
            faces.iter().filter(|face| face.repeats > 1).count(),
            portraits.len(),
        );
        Ok(Self { portraits, checksum, patches, faces, input: input.clone() })
    }

    /// The indices of one pass over the examples.
    pub fn pass(&self) -> Vec<usize> {
        let faces = self.faces.iter().enumerate();
        faces.flat_map(|(index, face)| std::iter::repeat_n(index, face.repeats)).collect()
    }
}

fn checksum_of(photos: &[Photo]) -> u32 {
    measured::checksum(photos.iter().map(|photo| (&photo.name, photo.path.clone())))
}

fn is_portrait(sample: &Sample, cluster: &LensCluster) -> bool {
    cluster.probability(sample) > PORTRAIT_PROBABILITY
        && sample.sigma_deg < PORTRAIT_SIGMA_DEG
        && sample.head.degrees_to(Angles::default()) < PORTRAIT_TURN_DEG
}

impl Examples for Photos {
    fn get(&self, index: usize, dice: &mut Dice) -> Result<Example> {
        let LabelledFace { index, label, .. } = self.faces[index];
        // On narrow eyes a large movement of the lids would turn one state into another.
        let is_open = label.eyes == PossibleEyes::of(&[Eyes::Open]);
        let expression = Expression::random(if is_open { 1.0 } else { 0.3 }, dice);
        let eyes = self.patches.eyes(index);

        // The errors that a head pose has, and faces of other proportions.
        let (zoom, shift) = (dice.normal(0.03).exp(), dice.vector(0.5).xy());
        let (stretch, roll) = (dice.normal(0.02).exp(), Rotation2::new(dice.normal(0.025)));
        let places = patches::places(&self.input, MARGIN);
        let first_row = places.clone().take((self.input.size[0] + 2 * MARGIN) as usize);
        let columns: Vec<_> =
            first_row.map(|place| expression.column(&eyes, place.x * zoom + shift.x)).collect();
        let source = |(place, column): (Place, &Column)| {
            // A small roll is two shears, of which the first leaves each column a column.
            let y = place.y * zoom * stretch + shift.y + roll[(1, 0)] * place.x;
            column.source(y) + Place::new(roll[(0, 1)] * place.y, 0.0)
        };
        let pixels = self.patches.sample(index, places.zip(columns.iter().cycle()).map(source))?;
        let [yaw, pitch] = (roll.inverse() * Vector2::new(label.yaw, label.pitch)).into();
        Ok(Example { pixels, label: Label { pitch, yaw, ..label } })
    }
}
