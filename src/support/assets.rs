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
        None => {
            // Executables are in PREFIX/lib/prap_gaze. After `colcon build --symlink-install` they
            // are links into the build folder, and only the path that they were started by shows that.
            let started_by =
                std::env::args_os().next().and_then(|path| std::path::absolute(path).ok());
            let prefixes = started_by.into_iter().chain([std::env::current_exe()?]);
            let mut prefixes =
                prefixes.filter_map(|path| Some(path.ancestors().nth(3)?.to_owned()));
            prefixes.find(|prefix| prefix.join("share/prap_gaze").is_dir()).with_context(|| {
                format!("the package is not installed: install it with colcon, or set {PREFIX_VARIABLE} to where it is")
            })?
        }
    };
    let path = prefix.join(relative);
    ensure!(
        path.exists(),
        "{} is missing: install the package with colcon, or set {PREFIX_VARIABLE} to where it is",
        path.display()
    );
    Ok(path)
}
