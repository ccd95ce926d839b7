//! Lists a folder's photos and runs the face models on them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use nalgebra::Vector3;
use serde::Deserialize;

use super::PORTRAIT_TURN_DEG;
use super::measured::{Face, Faces, checksum, read_faces, read_padded};
use crate::faces::HeadPose;
use crate::geometry::{Angles, View};
use crate::research::synth::{Measurer, Texture};
use crate::support::atomic_file::{self, Readers};

/// So many photos are measured and saved at a time.
const PART: usize = 2000;
const FAIRFACE_LIST: &str = "fairface_label_train.csv";
/// FairFace's ages under 20. Some copies have been through a spreadsheet, which made dates of them.
const MINORS: [&str; 5] = ["0-2", "3-9", "10-19", "03-Sep", "Oct-19"];

/// Takes up what an earlier start left in `cache`.
pub fn faces_in(folder: &Path, cache: &Path) -> Result<Faces> {
    let (names, mut faces) = (list(folder)?, Faces::new());
    for (number, part) in names.chunks(PART).enumerate() {
        let checksum = checksum(part.iter().map(|name| (name, folder.join(name))));
        let file = cache.join(format!("photos-{checksum:08x}.json"));
        if !file.exists() {
            let found = Measurer::for_each(part, |measurer, name| {
                let picture = read_padded(&folder.join(name))
                    .inspect_err(|error| eprintln!("left out: {error:#}"));
                Some((name.clone(), measure(&picture.ok()?, measurer).ok()?))
            })?;
            let found: Faces = found.into_iter().flatten().collect();
            atomic_file::write(&file, &serde_json::to_vec(&found)?, Readers::Owner)?;
            eprintln!("measured {} of {} photos", number * PART + part.len(), names.len());
        }
        faces.extend(read_faces(&file).with_context(|| {
            format!("cannot read {}; delete it to have it made again", file.display())
        })?);
    }
    Ok(faces)
}

fn measure(picture: &Texture, measurer: &mut Measurer) -> Result<Face> {
    let (mut measurement, landmarks, camera) = measurer.measure_with_camera(picture)?;
    let pose = HeadPose::fit(&landmarks);
    let origin = pose.origin();
    let camera_from_view = View::rotation_toward(&origin.coords, &pose.left());
    let steps = [Vector3::zeros(), camera_from_view * Vector3::x(), -pose.up()];
    let pixels = camera.project(&steps.map(|step| origin.coords + step / 1000.0))?;
    let head = Angles::of(&(camera_from_view.inverse() * pose.forward()));
    measurement.shorten(head.degrees_to(Angles::default()) < PORTRAIT_TURN_DEG);
    Ok(Face {
        between_eyes: pixels[0].coords.cast(),
        right: (pixels[1] - pixels[0]).cast(),
        down: (pixels[2] - pixels[0]).cast(),
        head,
        measurement,
    })
}

/// Of FairFace the adults of its `train` split, and of any other folder every JPEG and PNG file.
fn list(folder: &Path) -> Result<Vec<String>> {
    let fairface = folder.join(FAIRFACE_LIST);
    let names = if fairface.exists() { adults(&fairface) } else { pictures(folder) };
    let names = names.with_context(|| format!("cannot list the photos in {}", folder.display()))?;
    ensure!(!names.is_empty(), "{} has no JPEG or PNG files", folder.display());
    Ok(names)
}

fn adults(list: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Row {
        file: String,
        age: String,
    }
    let rows = csv::Reader::from_path(list)?.deserialize().collect::<Result<Vec<Row>, _>>()?;
    Ok(rows.into_iter().filter(|row| !MINORS.contains(&&*row.age)).map(|row| row.file).collect())
}

fn pictures(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if [".jpg", ".jpeg", ".png"].iter().any(|end| name.to_lowercase().ends_with(end)) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}
