//! `prap-gaze collect`.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prap_gaze::attention::Eyes;
use prap_gaze::camera::{Frame, Tone};
use prap_gaze::geometry::{Angles, View};
use prap_gaze::pipeline::ProcessedImage;
use prap_gaze::support::atomic_file::{self, Readers};
use serde::Serialize;

use crate::looks::Looks;

/// The pictures' side in pixels, and the metres that it spans at the face.
const SIDE: u32 = 512;
const FIELD: f64 = 0.32;

#[derive(clap::Args)]
pub struct Collect {
    /// The data set's folder. What it has already stays
    dataset: PathBuf,
    /// Whose looks these are
    #[arg(long, value_name = "NAME")]
    person: String,
    /// The split to put them in; train leaves out the one named test
    #[arg(long, value_name = "NAME", default_value = "train")]
    split: String,
    /// Seconds from one picture to the next
    #[arg(long, value_name = "SECONDS", default_value_t = 0.2)]
    every: f64,
    #[command(flatten)]
    looks: Looks,
}

const COLUMNS: &str = "file,split,person,pitch_deg,yaw_deg,fov_deg";

#[derive(Serialize)]
struct Row<'a>(String, &'a str, &'a str, f64, f64, f64);

impl Collect {
    pub fn run(self) -> Result<()> {
        let (wanted, mut source) = self.looks.open()?;
        let mut labels =
            self.labels().with_context(|| format!("cannot add to {}", self.dataset.display()))?;
        let names = (0..).map(|number| format!("images/{number:06}.png"));
        let (mut free, mut count) = (names.filter(|name| !self.dataset.join(name).exists()), 0);
        for look in &wanted {
            let mut last = f64::MIN;
            self.looks
                .each_frame(look, &mut source, |time, face, image| {
                    let ProcessedImage { frame, camera, .. } =
                        image.context("JSON Lines hold no pictures")?;
                    if face.eyes == Eyes::Closed || (time - last).abs() < self.every - 1e-4 {
                        return Ok(());
                    }
                    let distance = face.origin.coords.norm();
                    // Turned with the head, so that the pictures of a camera on its side are upright.
                    let view = View::toward(
                        &face.origin.coords,
                        &face.sideways(),
                        f64::from(SIDE) * distance / FIELD,
                        [SIDE; 2],
                    );
                    let gaze = view.camera_from_view.inverse() * (look.point - face.origin);
                    let (Angles { pitch, yaw }, name) =
                        (Angles::of(&gaze), free.next().unwrap_or_default());
                    let png =
                        Frame::from_bgr(view.capture(frame, camera, Tone::Bgr)?)?.encode("png")?;
                    atomic_file::write(&self.dataset.join(&name), &png, Readers::Owner)?;
                    let [pitch, yaw, fov] = [pitch, yaw, 2.0 * (FIELD / 2.0).atan2(distance)]
                        .map(|angle| (angle.to_degrees() * 1e3).round() / 1e3);
                    labels.serialize(Row(name, &self.split, &self.person, pitch, yaw, fov))?;
                    (last, count) = (time, count + 1);
                    labels.flush().context("cannot write labels.csv")
                })
                .with_context(|| look.about())?;
        }
        eprintln!("added {count} faces to {}", self.dataset.display());
        Ok(())
    }

    fn labels(&self) -> Result<csv::Writer<File>> {
        let path = self.dataset.join("labels.csv");
        DirBuilder::new().recursive(true).mode(0o700).create(self.dataset.join("images"))?;
        if !path.exists() {
            atomic_file::write(&path, format!("{COLUMNS}\n").as_bytes(), Readers::Owner)?;
        }
        let text = std::fs::read_to_string(&path)?;
        ensure!(
            text.lines().next() == Some(COLUMNS) && text.ends_with('\n'),
            "its labels.csv must have the columns {COLUMNS}, and end with a line break"
        );
        Ok(csv::WriterBuilder::new()
            .has_headers(false)
            .from_writer(File::options().append(true).open(path)?))
    }
}
