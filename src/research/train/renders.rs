//! The training set: normalised renders and their labels.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use nalgebra::Point3;
use rayon::prelude::*;

use super::augment::without_margin;
use super::label::{Label, PossibleEyes};
use super::loader::{Example, MARGIN};
use super::people::People;
use super::photos::Photos;
use super::shards::Shards;
use super::{Job, Recipe};
use crate::attention::Eyes;
use crate::geometry::Angles;
use crate::network::Normalization;
use crate::research::synth::{Dice, Scene, Vec3, Viewpoint, heading, render, yaw_and_pitch};

/// Counts the changes to the renderer, so that no run goes on with stale renders.
const RENDERER: u32 = 6;
const SHARD: u32 = 20_000;
/// How far an eye turns in the head, in degrees.
const EYE_YAW: f32 = 45.0;
const EYE_PITCH: Range<f32> = -50.0..28.0;
/// Eyes are lowered from somewhere between these angles in the head.
const LOWERED_PITCH: Range<f32> = -28.0..-15.0;
/// The share of heads that bow, as over a table in front of a camera at eye level, and by how much.
const BOWED_SHARE: f32 = 0.3;
const BOW_DEG: Range<f32> = 8.0..38.0;

/// The people in `photos` who look into the lens are rendered beside those of the material.
pub(super) fn load_or_render(
    job: &Job,
    recipe: &Recipe,
    input: &Normalization,
    photos: Option<&Photos>,
) -> Result<Shards> {
    // The teacher is no part of the name, so that a student can take up its teacher's renders.
    let tag = format!("{}-{:08x}", input.tag(), photos.map_or(0, |photos| photos.checksum));
    let photos = photos.map_or(&[][..], |photos| &photos.portraits);
    let (mut people, mut shards, seed) = (None, Shards::default(), recipe.seed);
    for start in (0..recipe.renders).step_by(SHARD as usize) {
        let end = (start + SHARD).min(recipe.renders);
        let name = format!("renders-{RENDERER}-{tag}-{seed}-{start}-{end}.safetensors");
        shards.add(&job.output.join(name), || {
            let people = match &mut people {
                Some(people) => people,
                none => {
                    let fitted = People::from_material(&job.data, photos, seed)?;
                    fitted.write_mean_face(&job.output.join("mean_face.json"))?;
                    none.insert(fitted)
                }
            };
            let renders = numbered(people, input, seed, start..end);
            eprintln!("rendered {end} of {}", recipe.renders);
            Ok(renders.into_iter().map(Example::stored).collect())
        })?;
    }
    Ok(shards)
}

/// The pixels of a few procedural faces, as the network takes them.
pub fn sample(material: &Path, input: &Normalization, count: u32) -> Result<Vec<Vec<u8>>> {
    let renders = numbered(&People::procedural(material)?, input, 0, 0..count).into_iter();
    Ok(renders.map(|render| without_margin(render, input, [MARGIN as usize; 2]).pixels).collect())
}

fn numbered(
    people: &People,
    input: &Normalization,
    seed: u64,
    numbers: Range<u32>,
) -> Vec<Example> {
    numbers
        .into_par_iter()
        .map(|number| random_render(people, input, &mut Dice::new(seed, "render", number.into())))
        .collect()
}

fn random_render(people: &People, input: &Normalization, dice: &mut Dice) -> Example {
    let head = people.choose(dice);
    let is_bowed = head.glasses_seen_from().is_none() && dice.chance(BOWED_SHARE);
    let to_camera = if let Some(direction) = head.glasses_seen_from() {
        (direction + dice.vector(0.06)).normalize()
    } else if is_bowed {
        heading(dice.between(-40.0, 40.0), dice.between(BOW_DEG.start, BOW_DEG.end))
    } else if dice.chance(0.7) {
        heading(dice.between(-40.0, 40.0), dice.normal(8.0))
    } else {
        heading(dice.between(-62.0, 62.0), dice.normal(16.0).clamp(-40.0, 40.0))
    };
    let position = head.origin() + to_camera * dice.between(18.0, 50.0).powi(2);
    // Whoever bows their head mostly looks farther down still.
    let gaze = match is_bowed && dice.chance(0.7) {
        true => heading(dice.between(-30.0, 30.0), dice.between(-36.0, 0.0)),
        false => random_gaze(&to_camera, dice),
    };
    let target = head.origin() + gaze / dice.between(1.0 / 2500.0, 1.0 / 450.0);
    let scene = Scene::random(head, target, &position, dice);

    // The errors that a real head pose has: in position, roll and size.
    let origin = (head.origin() + dice.vector(0.9) - position) / 1000.0;
    let mut view = input.view(
        &Point3::from(origin.cast()),
        &(Vec3::x() + dice.vector(0.03)).cast(),
        &Vec3::y().cast(),
    );
    view.focal *= f64::from(0.98 * dice.normal(0.04).exp());
    view.size = view.size.map(|side| side + 2 * MARGIN);
    let Angles { pitch, yaw } = Angles::of(&(view.camera_from_view.inverse() * gaze.cast()));

    let picture = render(&people.model, head, &scene, &Viewpoint { position, view });
    let bgr = picture.bgr.as_chunks::<3>().0.iter();
    let pixels = if input.colour {
        bgr.flat_map(|p| [p[2], p[1], p[0]]).collect()
    } else {
        // Grey cameras differ in what they see; red stands in for infrared.
        let red = if scene.infrared { 1.0 } else { dice.between(0.15, 0.5) };
        let mix = Vec3::new(0.16 * (1.0 - red), 0.84 * (1.0 - red), red);
        bgr.map(|p| mix.dot(&Vec3::from(p.map(f32::from))).round() as u8).collect()
    };
    let label = match possible_eyes(&scene, yaw_and_pitch(&gaze).1) {
        eyes if scene.eyes_closed() => Label::without_gaze(eyes),
        eyes => Label { pitch: pitch as f32, yaw: yaw as f32, sigma: 0.0, eyes },
    };
    Example { pixels, label }
}

fn possible_eyes(scene: &Scene, pitch_in_head: f32) -> PossibleEyes {
    PossibleEyes::of(match pitch_in_head {
        _ if scene.has_sunglasses() => &[Eyes::Hidden],
        _ if scene.eyes_closed() => &[Eyes::Closed],
        pitch if pitch < LOWERED_PITCH.start => &[Eyes::Lowered],
        pitch if pitch < LOWERED_PITCH.end => &[Eyes::Open, Eyes::Lowered],
        _ => &[Eyes::Open],
    })
}

/// Anywhere that the eyes can turn, with more weight near the camera, where a robot needs it.
fn random_gaze(to_camera: &Vec3, dice: &mut Dice) -> Vec3 {
    let (camera_yaw, camera_pitch) = yaw_and_pitch(to_camera);
    loop {
        let (yaw, pitch) = if dice.chance(0.4) {
            (camera_yaw + dice.normal(16.0), camera_pitch + dice.normal(13.0))
        } else {
            (dice.between(-EYE_YAW, EYE_YAW), dice.between(EYE_PITCH.start, EYE_PITCH.end))
        };
        let reach = (yaw / EYE_YAW)
            .hypot(pitch / if pitch < 0.0 { EYE_PITCH.start } else { EYE_PITCH.end });
        if reach < 1.1 && heading(yaw, pitch).angle(to_camera).to_degrees() < 80.0 {
            return heading(yaw, pitch);
        }
    }
}
