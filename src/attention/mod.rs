//! From measured gaze rays to looks and picks. Pure logic over times and rays: no pixels, no
//! network and no ROS.
//!
//! [`Attention`] turns each [`FaceMeasurement`] into a [`FaceDecision`]. [`CameraAttention`] adds
//! the targets and keeps the latest frame, and [`planner`] answers questions about all cameras.

mod belief;
mod blinks;
mod calibration;
mod camera;
mod decision;
mod engagement;
mod filter;
mod fixation;
mod history;
mod looks;
mod measurement;
mod people;
mod person;
pub mod planner;
mod scene;

pub use calibration::{Calibration, CalibrationLook};
pub use camera::{CameraAttention, LatestFrame};
pub use decision::{Event, EventKind, FaceDecision, FrameDecision, NoPick};
pub use measurement::{Eyes, FaceMeasurement, FrameMeasurement, GazeSample, Liveness};
pub use people::{Attention, Looker};
pub use scene::{
    Detection, DetectionTracker, GazePoint, MAX_TARGETS, Scene, Target, TargetFile, TargetSet,
    Targets,
};
