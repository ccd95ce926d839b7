//! The command line: the node's pipeline on files.

mod analyze;
mod batch;
mod bench;
mod calibrate;
mod collect;
mod evaluate;
mod inputs;
mod line_writer;
mod looks;
mod options;
#[path = "../shared/overwriting.rs"]
mod overwriting;
mod progress;
mod report;
mod source;
#[cfg(feature = "train")]
mod train;
#[cfg(feature = "train")]
#[path = "../shared/training_arguments.rs"]
mod training_arguments;
mod workers;
#[path = "../shared/wrong_call.rs"]
mod wrong_call;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Where people look, in pictures, videos and cameras
#[derive(Parser)]
#[command(name = "prap-gaze", version)]
enum Command {
    /// Write faces, gaze rays and events as one JSON line a frame
    #[command(after_long_help = prap_gaze::settings::help())]
    Analyze(analyze::Analyze),
    /// Write tables of frames, looks and people, ELAN files and a web page
    #[command(after_long_help = prap_gaze::settings::help())]
    Report(report::Report),
    /// Time each stage of the pipeline on this machine
    Bench(bench::Bench),
    /// Learn one person's error from a few looks at known points
    Calibrate(calibrate::Calibrate),
    /// Add labelled faces to a data set, from looks at known points
    Collect(collect::Collect),
    /// Measure the error on a data set
    Evaluate(evaluate::Evaluate),
    /// Make weights from renders of public material, or from a data set
    #[cfg(feature = "train")]
    Train(train::Train),
    /// Measure material or photos, for prap-gaze-net on a machine without OpenCV
    #[cfg(feature = "train")]
    Pack(train::Pack),
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Analyze(analyze) => analyze.run(),
        Command::Report(report) => report.run(),
        Command::Bench(bench) => bench.run(),
        Command::Calibrate(calibrate) => calibrate.run(),
        Command::Collect(collect) => collect.run(),
        Command::Evaluate(evaluate) => evaluate.run(),
        #[cfg(feature = "train")]
        Command::Train(train) => train.run(),
        #[cfg(feature = "train")]
        Command::Pack(pack) => pack.run(),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Command::parse()) else { return ExitCode::SUCCESS };
    // A reader such as `head` has all that it wants.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    wrong_call::fail(&error)
}
