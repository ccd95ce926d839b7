pub mod assets;
pub mod camera;
pub mod faces;
pub mod gaze;
pub mod network;
mod yaml;
pub mod synth;
pub mod train;
