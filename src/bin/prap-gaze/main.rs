//! The command line: the node's pipeline on files.

mod analyze;
mod calibrate;
mod evaluate;
mod inputs;
mod options;
mod progress;
mod source;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use options::WrongCall;

/// Where people look, in pictures, videos and cameras
#[derive(Parser)]
#[command(name = "prap-gaze", version)]
enum Command {
    /// Write faces, gaze rays and events as one JSON line a frame
    #[command(after_long_help = prap_gaze::settings::help())]
    Analyze(analyze::Analyze),
    /// Learn one person's error from a few looks at known points
    Calibrate(calibrate::Calibrate),
    /// Measure the error on a folder of labelled pictures
    Evaluate(evaluate::Evaluate),
    /// Make weights from renders of public material
    #[cfg(feature = "train")]
    Train(prap_gaze::train::Job),
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Analyze(analyze) => analyze.run(),
        Command::Calibrate(calibrate) => calibrate.run(),
        Command::Evaluate(evaluate) => evaluate.run(),
        #[cfg(feature = "train")]
        Command::Train(job) => {
            prap_gaze::train::run(&job).map(|path| eprintln!("wrote {}", path.display()))
        }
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
    eprintln!("error: {error:#}");
    ExitCode::from(if error.is::<WrongCall>() { 2 } else { 1 })
}
