//! The training set: normalised renders and their labels, kept on disk in shards.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use nalgebra::Point3;
use opencv::core::Vec3b;
use opencv::prelude::*;
use rayon::prelude::*;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::Job;
use super::people::People;
use crate::gaze::{Angles, Normalization};
use crate::synth::{Dice, Scene, Vec3, Viewpoint, heading, render, yaw_and_pitch};

/// Counts the changes to the renderer, so that no run goes on with stale renders.
const RENDERER: u32 = 2;
const SHARD: u32 = 20_000;
/// Pixels that a render has to spare on each side, for random shifts.
pub const MARGIN: u32 = 2;
/// How far an eye turns in the head, in degrees.
const EYE_YAW: f32 = 45.0;
const EYE_PITCH: Range<f32> = -42.0..28.0;

pub struct Render {
    pub pixels: Vec<u8>,
    /// Pitch and yaw in radians, and 1 if the eyes are closed.
    pub label: [f32; 3],
}

pub fn load_or_render(job: &Job, input: &Normalization) -> Result<Vec<Render>> {
    let recipe = &job.recipe;
    let Normalization { size: [width, height], pixel_size, centre_below_eyes, .. } = input;
    let field = format!("{width}x{height}x{}-{pixel_size}-{centre_below_eyes}", input.channels());
    let mut people = None;
    let mut renders = Vec::new();
    for start in (0..recipe.renders).step_by(SHARD as usize) {
        let end = (start + SHARD).min(recipe.renders);
        let path = job
            .output
            .join(format!("renders-{RENDERER}-{field}-{}-{start}-{end}.safetensors", recipe.seed));
        if !path.exists() {
            let people = match &people {
                Some(people) => people,
                None => {
                    let fitted = People::from_material(&job.material, recipe.seed)?;
                    fitted.write_mean_face(&job.output.join("mean_face.json"))?;
                    people.insert(fitted)
                }
            };

            let one = |index| {
                random_render(
                    people,
                    input,
                    &mut Dice::new(recipe.seed, "render", u64::from(index)),
                )
            };
            write_shard(
                &path,
                &(start..end).into_par_iter().map(one).collect::<Result<Vec<_>>>()?,
            )?;
            eprintln!("rendered {end} of {}", recipe.renders);
        }
        renders
            .extend(read_shard(&path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    Ok(renders)
}

fn random_render(people: &People, input: &Normalization, dice: &mut Dice) -> Result<Render> {
    let head = people.choose(dice);
    let to_camera = if let Some(direction) = head.glasses_seen_from() {
        (direction + dice.vector(0.06)).normalize()
    } else if dice.chance(0.7) {
        heading(dice.between(-40.0, 40.0), dice.normal(8.0))
    } else {
        heading(dice.between(-62.0, 62.0), dice.normal(16.0).clamp(-40.0, 40.0))
    };
    let position = head.origin() + to_camera * dice.between(18.0, 50.0).powi(2);
    let gaze = random_gaze(&to_camera, dice);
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

    let picture = render(&people.model, head, &scene, &Viewpoint { position, view })?;
    let picture = picture.to_bgr()?;
    let bgr = picture.data_typed::<Vec3b>()?.iter();
    let pixels = if input.colour {
        bgr.flat_map(|p| [p[2], p[1], p[0]]).collect()
    } else {
        // Grey cameras differ in what they see; red stands in for infrared.
        let red = if scene.infrared { 1.0 } else { dice.between(0.15, 0.5) };
        let mix = Vec3::new(0.16 * (1.0 - red), 0.84 * (1.0 - red), red);
        bgr.map(|p| mix.dot(&Vec3::from(p.0.map(f32::from))).round() as u8).collect()
    };
    Ok(Render { pixels, label: [pitch as f32, yaw as f32, f32::from(scene.eyes_closed())] })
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

fn write_shard(path: &Path, renders: &[Render]) -> Result<()> {
    let pixels: Vec<u8> = renders.iter().flat_map(|render| &render.pixels).copied().collect();
    let labels: Vec<f32> = renders.iter().flat_map(|render| render.label).collect();
    let tensors = [
        (
            "pixels",
            TensorView::new(Dtype::U8, vec![renders.len(), pixels.len() / renders.len()], &pixels)?,
        ),
        (
            "labels",
            TensorView::new(Dtype::F32, vec![renders.len(), 3], bytemuck::cast_slice(&labels))?,
        ),
    ];
    let partial = path.with_extension("partial");
    safetensors::serialize_to_file(tensors, None, &partial)?;
    Ok(std::fs::rename(partial, path)?)
}

fn read_shard(path: &Path) -> Result<Vec<Render>> {
    let bytes = std::fs::read(path)?;
    let file = SafeTensors::deserialize(&bytes)?;
    let (pixels, labels) = (file.tensor("pixels")?, file.tensor("labels")?);
    let labels: Vec<[f32; 3]> = bytemuck::pod_collect_to_vec(labels.data());
    let pictures = pixels.data().chunks(pixels.data().len() / labels.len());
    Ok(pictures
        .zip(labels)
        .map(|(pixels, label)| Render { pixels: pixels.to_vec(), label })
        .collect())
}
