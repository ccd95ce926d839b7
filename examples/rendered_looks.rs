//! Renders the pictures that the benchmarks ask for, of procedural people who are in no training
//! run. Each line of standard input is one `Request` in JSON.
//!
//!     ./run cargo run --release --example rendered_looks -- MATERIAL/ict-facekit < requests

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nalgebra::{Point3, Vector3};
use prap_gaze::research::synth::{Dice, Head, HeadModel, Placement, Scene, render};

/// Positions and directions are in the camera's optical frame.
#[derive(serde::Deserialize)]
struct Request {
    file: PathBuf,
    /// Chooses the head, its lids, glasses and hair, and the light.
    person: u64,
    eyes: Point3<f64>,
    facing: Vector3<f64>,
    looking_at: Point3<f64>,
    focal: f64,
    size: [u32; 2],
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).context("usage: rendered_looks ICT_FOLDER < REQUESTS")?;
    let model = HeadModel::load(folder.as_ref())?;
    let mut heads = HashMap::new();
    for request in serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter() {
        let Request { file, person, eyes, facing, looking_at, focal, size } = request?;
        let head = heads.entry(person).or_insert_with(|| {
            Head::procedural(&model, &mut Dice::new(0, "benchmark head", person))
        });
        let place = Placement::new(head, eyes, &facing);
        let (from, mut dice) =
            (place.viewpoint(focal, size), Dice::new(0, "benchmark scene", person));
        let scene = loop {
            let scene = Scene::random(head, place.in_head(looking_at), &from.position, &mut dice);
            if !scene.eyes_closed() && !scene.infrared {
                break scene;
            }
        };
        render(&model, head, &scene, &from).to_frame()?.write(&file)?;
    }
    Ok(())
}
