//! Where the installed package keeps its models, weights and runtime.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// Names the install prefix for executables that run from elsewhere, such as tests.
const PREFIX_VARIABLE: &str = "PRAP_GAZE_PREFIX";

pub fn face_model(name: &str) -> Result<PathBuf> {
    installed(&format!("share/prap_gaze/models/{name}.tflite"))
}

pub fn packaged_weights() -> Result<PathBuf> {
    installed("share/prap_gaze/weights/compact.safetensors")
}

pub fn demo_clip() -> Result<PathBuf> {
    installed("share/prap_gaze/demo/clip.mp4")
}

pub fn fast_dds_profile() -> Result<PathBuf> {
    installed("share/prap_gaze/config/fastdds_node.xml")
}

pub fn openvino_library() -> Result<PathBuf> {
    // It finds the rest of OpenVINO beside its real path, not beside a link.
    Ok(installed("lib/prap_gaze/openvino/libopenvino_c.so")?.canonicalize()?)
}

fn installed(relative: &str) -> Result<PathBuf> {
    let prefix = match std::env::var_os(PREFIX_VARIABLE) {
        Some(prefix) => prefix.into(),
        // Executables are in PREFIX/lib/prap_gaze.
        None => std::env::current_exe()?
            .ancestors()
            .nth(3)
            .context("the executable is not inside an install prefix")?
            .to_owned(),
    };
    let path = prefix.join(relative);
    ensure!(
        path.exists(),
        "{} is missing: install the package with colcon, or set {PREFIX_VARIABLE} to where it is",
        path.display()
    );
    Ok(path)
}
