//! ICT-FaceKit's morphable head, without its eyeballs, teeth and lashes.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use safetensors::SafeTensors;
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::lids::Lids;
use super::light::{OpenSky, open_sky};
use super::shapes::Shape;
use super::{Vec3, ramp};

const IDENTITY_SHAPES: usize = 40;
const MILLIMETRES_PER_UNIT: f32 = 10.0;
/// In the 68-point scheme, from each eye's inner corner to its outer one: upper lid, lower lid.
const LID_LANDMARKS: [[[usize; 4]; 2]; 2] =
    [[[39, 38, 37, 36], [39, 40, 41, 36]], [[42, 43, 44, 45], [42, 47, 46, 45]]];

/// The vertices that a shape moves, and by how much.
type Offsets = Vec<(usize, Vec3)>;

/// The vertices along the edge of an eye's opening, from the inner corner to the outer.
pub struct Rim {
    pub upper: Vec<usize>,
    pub lower: Vec<usize>,
}

pub struct HeadModel {
    pub(super) neutral: Vec<Vec3>,
    pub(super) identity: Vec<Vec<Vec3>>,
    /// For each side and [`Shape`].
    shapes: [Vec<Offsets>; 2],
    pub(super) triangles: Vec<[usize; 3]>,
    pub(super) rims: [Rim; 2],
    /// For each vertex, whether it lies behind a rim, where the eyeball hides it.
    pub(super) in_socket: Vec<bool>,
    /// For each vertex, how much light reaches it: little inside the nostrils.
    pub(super) exposure: Vec<f32>,
    pub(super) open_sky: Vec<OpenSky>,
}

#[derive(Deserialize)]
struct Index {
    expression_names: Vec<String>,
    parts: HashMap<String, Part>,
}

#[derive(Deserialize)]
struct Part {
    vertices: [usize; 2],
    triangles: [usize; 2],
}

impl HeadModel {
    /// From the folder that holds `ict_facekit.safetensors` and `ict_facekit.json`.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(folder)
            .with_context(|| format!("cannot read ICT-FaceKit in {}", folder.display()))
    }

    fn read(folder: &Path) -> Result<Self> {
        let index: Index =
            serde_json::from_slice(&std::fs::read(folder.join("ict_facekit.json"))?)?;
        let bytes = std::fs::read(folder.join("ict_facekit.safetensors"))?;
        let file = SafeTensors::deserialize(&bytes)?;
        let part =
            |name: &str| index.parts.get(name).with_context(|| format!("it has no part {name}"));
        let sockets = [part("eye_socket_right")?, part("eye_socket_left")?];
        let count = sockets[0].vertices[1].max(sockets[1].vertices[1]);

        let indices = |name| -> Result<Vec<usize>> {
            let numbers: Vec<u32> = bytemuck::pod_collect_to_vec(file.tensor(name)?.data());
            Ok(numbers.into_iter().map(|index| index as usize).collect())
        };
        let points = |numbers: &[f32]| -> Vec<Vec3> {
            numbers
                .as_chunks::<3>()
                .0
                .iter()
                .take(count)
                .map(|p| Vec3::from_row_slice(p) * MILLIMETRES_PER_UNIT)
                .collect()
        };
        let shapes = |name| -> Result<Vec<Vec<Vec3>>> {
            let tensor = file.tensor(name)?;
            let bits: Vec<u16> = bytemuck::pod_collect_to_vec(tensor.data());
            let numbers: Vec<f32> =
                bits.into_iter().map(|bits| half::f16::from_bits(bits).to_f32()).collect();
            Ok(numbers.chunks(numbers.len() / tensor.shape()[0]).map(points).collect())
        };

        let neutral = points(&bytemuck::pod_collect_to_vec(file.tensor("neutral")?.data()));
        let corners = indices("triangles")?;
        let triangles: Vec<[usize; 3]> =
            [part("face")?, part("head_and_neck")?, sockets[0], sockets[1]]
                .iter()
                .flat_map(|part| part.triangles[0]..part.triangles[1])
                .map(|t| [0, 1, 2].map(|corner| corners[3 * t + corner]))
                .collect();
        let mut neighbours = vec![Vec::new(); count];
        for &[a, b, c] in &triangles {
            for (from, to) in [(a, [b, c]), (b, [c, a]), (c, [a, b])] {
                neighbours[from].extend(to);
            }
        }
        let landmarks = indices("landmarks68")?;
        let rims = LID_LANDMARKS.map(|lids| {
            let [upper, lower] =
                lids.map(|lid| edge_path(lid.map(|i| landmarks[i]), &neutral, &neighbours));
            Rim { upper, lower }
        });

        let expressions: HashMap<_, _> =
            index.expression_names.iter().cloned().zip(shapes("expression")?).collect();
        let side_shapes = |side: usize| -> Result<Vec<Offsets>> {
            let ict = |name: &str| {
                let name = format!("{name}_{}", ["R", "L"][side]);
                let offsets = expressions.get(&name).map(Vec::as_slice);
                offsets.with_context(|| format!("it has no shape {name}"))
            };
            let lids = Lids::of(&rims[side], &neutral);
            let sparse = |shape: Shape| {
                let moved = shape.offsets(&neutral, &lids, ict)?.into_iter().enumerate();
                Ok(moved.filter(|(_, offset)| offset.norm() > 0.04).collect())
            };
            Shape::iter().map(sparse).collect()
        };
        let bends = [side_shapes(0)?, side_shapes(1)?];
        let in_socket = behind_rims(sockets.map(|socket| socket.vertices[0]), &rims, &neighbours);
        let mut identity = shapes("identity")?;
        identity.truncate(IDENTITY_SHAPES);
        let in_nostril = |v: &Vec3| {
            ramp(
                1.1,
                0.9,
                Vec3::new((v.x.abs() - 7.5) / 7.5, (v.y - 1.0) / 8.0, (v.z - 108.0) / 13.0).norm(),
            )
        };
        let exposure = neutral.iter().map(|vertex| 1.0 - 0.85 * in_nostril(vertex)).collect();
        let mut model = Self {
            neutral,
            identity,
            shapes: bends,
            triangles,
            rims,
            in_socket,
            exposure,
            open_sky: Vec::new(),
        };
        // Tested with the lids half down, so that skin which unfolds in a look down counts as visible.
        let mut drowsy = model.neutral.clone();
        (0..2).for_each(|side| model.bend(&mut drowsy, side, Shape::Blink, 0.4));
        model.open_sky = open_sky(&drowsy, &model.triangles);
        Ok(model)
    }

    pub(super) fn bend(&self, vertices: &mut [Vec3], side: usize, shape: Shape, weight: f32) {
        if weight != 0.0 {
            for (vertex, offset) in &self.shapes[side][shape as usize] {
                vertices[*vertex] += offset * weight;
            }
        }
    }

    /// The vertices of the person with these identity weights, in standard deviations.
    pub(super) fn person(&self, weights: &[f32]) -> Vec<Vec3> {
        let mut vertices = self.neutral.clone();
        for (shape, &weight) in self.identity.iter().zip(weights) {
            vertices.iter_mut().zip(shape).for_each(|(vertex, offset)| *vertex += offset * weight);
        }
        vertices
    }
}

/// The straightest walk along the mesh's edges through `stops`.
fn edge_path(stops: [usize; 4], vertices: &[Vec3], neighbours: &[Vec<usize>]) -> Vec<usize> {
    let mut path = vec![stops[0]];
    for goal in &stops[1..] {
        while let Some(&here) = path.last().filter(|here| *here != goal) {
            let progress = |next: &usize| {
                let step = (vertices[*next] - vertices[here]).normalize();
                step.dot(&(vertices[*goal] - vertices[here]).normalize())
            };
            let unvisited = neighbours[here].iter().filter(|next| !path.contains(next));
            let Some(&next) = unvisited.max_by(|a, b| progress(a).total_cmp(&progress(b))) else {
                return path;
            };
            path.push(next);
        }
    }
    path
}

fn behind_rims(seeds: [usize; 2], rims: &[Rim; 2], neighbours: &[Vec<usize>]) -> Vec<bool> {
    let on_rim =
        |vertex| rims.iter().any(|rim| rim.upper.contains(&vertex) || rim.lower.contains(&vertex));
    let (mut reached, mut pending) = (vec![false; neighbours.len()], seeds.to_vec());
    while let Some(vertex) = pending.pop() {
        if !reached[vertex] && !on_rim(vertex) {
            reached[vertex] = true;
            pending.extend(&neighbours[vertex]);
        }
    }
    reached
}
