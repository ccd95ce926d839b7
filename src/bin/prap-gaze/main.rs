use clap::Parser;
#[derive(Parser)]
struct A { #[command(flatten)] job: prap_gaze::train::Job }
fn main() -> anyhow::Result<()> { prap_gaze::train::run(&A::parse().job)?; Ok(()) }
