//! The exit status of prap-gaze and prap-gaze-net.

use std::process::ExitCode;

/// Marks an error in how the program was called, for exit status 2.
#[derive(Debug)]
pub struct WrongCall;

impl std::fmt::Display for WrongCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("wrong call")
    }
}

/// Prints the error, and returns its exit status.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::from(if error.is::<WrongCall>() { 2 } else { 1 })
}
