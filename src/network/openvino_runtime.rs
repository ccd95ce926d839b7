//! OpenVINO, which runs the face models and, without a GPU, the gaze network.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use openvino::{Core, DeviceType, InferRequest, Model, RwPropertyKey};

use crate::support::assets;

static CORE: Mutex<Option<Core>> = Mutex::new(None);

/// Makes the model that `read` gives ready to run, on the calling thread and in f32.
pub fn compile(read: impl FnOnce(&mut Core) -> Result<Model>) -> Result<InferRequest> {
    let mut slot = CORE.lock().unwrap_or_else(PoisonError::into_inner);
    let core = match &mut *slot {
        Some(core) => core,
        empty => empty.insert(start()?),
    };
    let model = read(core)?;
    Ok(core.compile_model(&model, DeviceType::CPU)?.create_infer_request()?)
}

fn start() -> Result<Core> {
    openvino_sys::library::load_from(assets::openvino_library()?)
        .map_err(|cause| anyhow!("cannot load OpenVINO: {cause}"))?;
    let mut core = Core::new()?;
    let properties = [
        // Some processors would otherwise get bf16 or f16, whose landmarks are a pixel off.
        (RwPropertyKey::HintInferencePrecision, "f32"),
        // More make networks this small no faster, and take a robot's other cores.
        (RwPropertyKey::InferenceNumThreads, "1"),
        (RwPropertyKey::HintEnableCpuPinning, "NO"),
    ];
    core.set_properties(&DeviceType::CPU, properties)?;
    Ok(core)
}
