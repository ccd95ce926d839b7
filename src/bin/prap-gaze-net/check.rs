//! `prap-gaze-net check`.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use prap_gaze::network::torch::{Mode, Model};
use prap_gaze::network::{Prediction, standardized};
use prap_gaze::research::train::renders;
use prap_gaze::settings::DeviceChoice;
use tch::{Device, Kind, Tensor};

const TOLERANCE_DEG: f64 = 0.1;
const BATCHES: [usize; 2] = [1, 8];

#[derive(clap::Args)]
pub struct Check {
    weights: PathBuf,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Compute in half precision on a CPU too, as on a GPU
    #[arg(long)]
    half: bool,
    /// Render the faces from this material; without it they are smooth noise
    #[arg(long, value_name = "FOLDER")]
    material: Option<PathBuf>,
    /// How many faces to compare
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=4096))]
    faces: u32,
    /// Write the faces, the backbone's levels and the output as safetensors instead, for comparing
    /// with another program
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let (device, reference) =
            (self.device.in_torch()?, Model::load(&self.weights, Device::Cpu)?);
        let pixels = self.pixels(&reference)?;
        if let Some(path) = &self.save {
            return save(&reference, &pixels, path);
        }
        let tried = Model::load(&self.weights, device)?;
        let precision = if self.half { Kind::Half } else { tried.precision() };
        let (expected, found) =
            (reference.predict(&pixels, Kind::Float)?, tried.predict(&pixels, precision)?);
        let gap = |(a, b): (&Prediction, &Prediction)| a.angles.degrees_to(b.angles);
        let worst = expected.iter().zip(&found).map(gap).max_by(f64::total_cmp).unwrap_or_default();
        let spread = expected.iter().map(|face| gap((face, &expected[0]))).fold(0.0, f64::max);
        writeln!(
            stdout(),
            "{} faces whose gazes span {spread:.1}° differ by at most {worst:.4}°",
            self.faces
        )?;

        let face = &pixels[..reference.description.normalization.samples()];
        for (model, precision) in [(&reference, Kind::Float), (&tried, precision)] {
            for batch in BATCHES {
                let time = median_time(model, &face.repeat(batch), precision)?.as_secs_f64();
                writeln!(
                    stdout(),
                    "{:?} in {precision:?}, batch {batch}: {:.2} ms a face",
                    model.device(),
                    1e3 * time / batch as f64
                )?;
            }
        }
        ensure!(
            spread > 10.0 * TOLERANCE_DEG,
            "these weights give every face the same gaze, so they show nothing"
        );
        ensure!(worst.abs() <= TOLERANCE_DEG, "they differ by more than {TOLERANCE_DEG}°");
        Ok(())
    }

    fn pixels(&self, model: &Model) -> Result<Vec<f32>> {
        let input = &model.description.normalization;
        if let Some(material) = &self.material {
            return Ok(renders::sample(material, input, self.faces)?
                .iter()
                .flat_map(|face| standardized(face))
                .collect());
        }
        tch::manual_seed(1);
        let coarse = Tensor::randn(
            [self.faces.into(), input.channels() as i64, 9, 9],
            (Kind::Float, Device::Cpu),
        );
        let smooth = coarse.upsample_bicubic2d(
            [input.size[1].into(), input.size[0].into()],
            false,
            None,
            None,
        );
        Ok(smooth.permute([0, 2, 3, 1]).flatten(0, -1).try_into()?)
    }
}

/// From the host's pixels to the host's results, after a warm-up.
fn median_time(model: &Model, pixels: &[f32], precision: Kind) -> Result<Duration> {
    model.predict(pixels, precision)?;
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || started.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        model.predict(pixels, precision)?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

fn save(model: &Model, pixels: &[f32], path: &Path) -> Result<()> {
    let (_no_gradients, faces) =
        (tch::no_grad_guard(), model.description.normalization.batch(pixels)?);
    let live = |mode| model.live(faces.shallow_clone(), mode);
    let levels = model.network.levels(&live(Mode::Eval)).into_iter().zip(1..);
    let mut all: Vec<_> = levels
        .map(|(level, number)| (format!("level{number}"), level.tensor.contiguous()))
        .collect();
    for (name, mode) in [("output", Mode::Eval), ("folded_output", Mode::Frozen)] {
        all.push((name.into(), model.network.forward(&live(mode)).tensor));
    }
    all.push(("faces".into(), faces));
    Ok(Tensor::write_safetensors(&all, path)?)
}
