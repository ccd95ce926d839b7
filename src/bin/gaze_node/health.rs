//! What both threads count about one camera, for `/diagnostics`.

use std::time::Duration;

use crate::shared::Shared;

pub type Health = Shared<CameraHealth>;

#[derive(Default)]
pub struct CameraHealth {
    /// Images since the start: those that arrived, and those that the worker got to.
    pub received: u64,
    pub taken: u64,
    /// Since the last report, for each processed image: from its arrival to its results.
    pub latencies: Vec<Duration>,
    /// The part of those in which the worker was on that image.
    pub work: Duration,
    pub frame_id: String,
    /// Why no image arrives, why the last could not be used, and why it had no calibration.
    pub silence: Option<String>,
    pub refusal: Option<String>,
    pub uncalibrated: Option<String>,
    pub has_depth: bool,
}
