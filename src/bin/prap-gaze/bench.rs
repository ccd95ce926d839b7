//! `prap-gaze bench`.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use prap_gaze::support::stopwatch::Stage;
use serde::Serialize;

use crate::inputs::{Kind, expand};
use crate::options::Options;
use crate::source::{BagTopics, Source};
use crate::wrong_call::WrongCall;

#[derive(clap::Args)]
pub struct Bench {
    /// A video, a camera, a rosbag2 recording, a picture or a folder of them; else the demo's clip
    input: Option<PathBuf>,
    /// Stop after this many frames
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// A YAML file of the objects that can be picked
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    /// Print one JSON object instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    topics: BagTopics,
}

#[derive(Serialize)]
struct Figures {
    frames: usize,
    faces_a_frame: f64,
    loading_ms: f64,
    stages: Vec<Timing>,
}

/// Of one frame.
#[derive(Serialize)]
struct Timing {
    stage: &'static str,
    mean_ms: f64,
    median_ms: f64,
    p99_ms: f64,
}

impl Timing {
    fn of(stage: &'static str, times: impl Iterator<Item = Duration>) -> Self {
        let mut ms: Vec<_> = times.map(|time| time.as_secs_f64() * 1e3).collect();
        ms.sort_by(f64::total_cmp);
        let at = |percent: usize| ms[(ms.len() - 1) * percent / 100];
        Self {
            stage,
            mean_ms: ms.iter().sum::<f64>() / ms.len() as f64,
            median_ms: at(50),
            p99_ms: at(99),
        }
    }
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let figures = self.measure()?;
        let mut out = std::io::stdout();
        if self.json {
            return Ok(writeln!(out, "{}", serde_json::to_string(&figures)?)?);
        }
        let Figures { frames, faces_a_frame, loading_ms, stages } = figures;
        writeln!(
            out,
            "{frames} frames with {faces_a_frame:.1} faces each, after {loading_ms:.0} ms of loading"
        )?;
        writeln!(out, "{:<24}{:>8}{:>8}{:>8}", "ms a frame", "mean", "median", "99%")?;
        for Timing { stage, mean_ms, median_ms, p99_ms } in stages {
            writeln!(out, "{stage:<24}{mean_ms:>8.2}{median_ms:>8.2}{p99_ms:>8.2}")?;
        }
        Ok(())
    }

    fn measure(&self) -> Result<Figures> {
        let files =
            expand(&self.input.clone().map_or_else(prap_gaze::support::assets::demo_clip, Ok)?)?;
        if Kind::of(&files[0]) == Kind::JsonLines {
            return Err(
                anyhow!("bench needs pictures, and JSON Lines hold none").context(WrongCall)
            );
        }
        let setup = self.options.setup(self.targets.as_deref(), &self.topics)?;
        let started = Instant::now();
        let mut source = Source::for_inputs(&files, &self.options, setup)?;
        let (loading_ms, mut last) = (started.elapsed().as_secs_f64() * 1e3, Instant::now());
        // For each frame, the time of each stage and the whole time.
        let (mut laps, mut faces) = (Vec::new(), 0);
        'files: for file in &files {
            for frame in source.open(file)? {
                faces += frame?.decision.faces.len();
                laps.push((
                    Stage::ALL.map(|(stage, _)| stage.take()),
                    std::mem::replace(&mut last, Instant::now()).elapsed(),
                ));
                if laps.len() == self.frames as usize {
                    break 'files;
                }
            }
        }
        ensure!(!laps.is_empty(), "the input has no frames");
        let stage = |(index, (_, name)): (usize, (_, _))| {
            Timing::of(name, laps.iter().map(|(stages, _)| stages[index]))
        };
        let mut stages: Vec<_> = Stage::ALL.into_iter().enumerate().map(stage).collect();
        stages.push(Timing::of("all of these", laps.iter().map(|(stages, _)| stages.iter().sum())));
        stages.push(Timing::of(
            "reading and decoding",
            laps.iter().map(|(stages, whole)| whole.saturating_sub(stages.iter().sum())),
        ));
        Ok(Figures {
            frames: laps.len(),
            faces_a_frame: faces as f64 / laps.len() as f64,
            loading_ms,
            stages,
        })
    }
}
