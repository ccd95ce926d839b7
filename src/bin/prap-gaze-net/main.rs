//! The network alone. Built without the feature `vision` it needs nothing but libtorch, so it runs
//! on a GPU machine that has only PyTorch.

mod check;
#[path = "../shared/overwriting.rs"]
mod overwriting;
#[path = "../shared/training_arguments.rs"]
mod training_arguments;
#[path = "../shared/wrong_call.rs"]
mod wrong_call;

use std::process::ExitCode;

use clap::Parser;

/// Check, time and train the gaze network, with nothing but libtorch
#[derive(Parser)]
#[command(name = "prap-gaze-net", version)]
enum Command {
    /// Compare a device with the CPU in f32, and time both
    Check(check::Check),
    /// Fetch the ImageNet backbones now, to train without a network later
    Fetch,
    /// Train on renders, as prap-gaze train does
    Train(Box<training_arguments::TrainingArguments>),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Check(check) => check.run(),
        Command::Fetch => prap_gaze::research::train::fetch_backbones(),
        Command::Train(arguments) => arguments.protect_inputs().and_then(|()| {
            arguments.job().on_renders().map(|path| eprintln!("wrote {}", path.display()))
        }),
    };
    result.map_or_else(|error| wrong_call::fail(&error), |()| ExitCode::SUCCESS)
}
