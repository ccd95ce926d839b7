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

pub fn node_executable() -> Result<PathBuf> {
    installed("lib/prap_gaze/gaze_node")
}

pub fn openvino_library() -> Result<PathBuf> {
    // It finds the rest of OpenVINO beside its real path, not beside a link.
    Ok(installed("lib/prap_gaze/openvino/libopenvino_c.so")?.canonicalize()?)
}

fn installed(relative: &str) -> Result<PathBuf> {
    let remedy =
        format!("install the package with colcon, or set {PREFIX_VARIABLE} to where it is");
    let prefix = std::env::var_os(PREFIX_VARIABLE).map(PathBuf::from).or_else(own_prefix);
    let path = prefix.with_context(|| format!("{relative} is not found: {remedy}"))?.join(relative);
    ensure!(path.exists(), "{} is missing: {remedy}", path.display());
    Ok(path)
}

/// Executables are in PREFIX/lib/prap_gaze. After `colcon build --symlink-install` they are links
/// into the build folder, so the path that started them is tried first, and ROS's own list last.
fn own_prefix() -> Option<PathBuf> {
    let started_by = std::env::args_os().next().and_then(|path| std::path::absolute(path).ok());
    let executables = started_by.into_iter().chain(std::env::current_exe());
    let sourced = std::env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    executables
        .filter_map(|path| Some(path.ancestors().nth(3)?.to_owned()))
        .chain(std::env::split_paths(&sourced))
        .find(|prefix| prefix.join("share/prap_gaze").is_dir())
}
