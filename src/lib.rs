//! Tells a robot where people look. Nothing here knows of ROS or of the command line.
//!
//! The modules are layers, from the bottom up. Each uses only those before it:
//!
//! 1. [`support`]: files, timing and other helpers that know nothing of gaze
//! 2. [`geometry`]: rays, shapes, virtual views and the tf tree
//! 3. [`settings`]: the parameters
//! 4. [`attention`]: from measured rays to looks and picks
//! 5. [`network`]: P-RAP and its runtimes
//! 6. [`camera`]: intrinsics, pixel encodings and depth
//! 7. [`faces`]: detection, landmarks, head pose and ids
//! 8. [`gaze`]: from a face to its gaze ray
//! 9. [`pipeline`]: one camera, from an image to what was measured and what was decided
//! 10. [`io`]: bags, videos, JSON lines, drawing and stored calibrations
//! 11. [`research`]: data sets, evaluation, the renderer and the trainer

pub mod attention;
#[cfg(feature = "vision")]
pub mod camera;
#[cfg(feature = "vision")]
pub mod faces;
#[cfg(feature = "vision")]
pub mod gaze;
pub mod geometry;
pub mod io;
pub mod network;
#[cfg(feature = "vision")]
pub mod pipeline;
pub mod research;
pub mod settings;
pub mod support;
