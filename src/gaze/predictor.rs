//! Runs the gaze network where it is fastest: in libtorch on a GPU, and else exported to OpenVINO.

use std::path::Path;

use anyhow::{Context, Result};
use openvino::{ElementType, InferRequest, Shape, Tensor};
use tch::Device;

use crate::network::{Description, Ir, Model, Prediction};
use crate::openvino_runtime;

/// cuDNN chooses its kernels anew for each size of batch, so each up to this is run once at the start.
const WARMED_FACES: usize = 8;

pub struct Predictor {
    pub description: Description,
    engine: Engine,
}

enum Engine {
    Torch(Box<Model>),
    /// With the weights, which the compiled model goes on reading.
    OpenVino(InferRequest, #[allow(dead_code)] Tensor),
}

impl Predictor {
    pub fn load(weights: &Path, device: Device) -> Result<Self> {
        // The setting belongs to this thread. Nothing here is worth a pool that would then idle.
        tch::set_num_threads(1);
        Self::new(Model::load(weights, device)?)
            .with_context(|| format!("cannot run {}", weights.display()))
    }

    pub fn new(model: Model) -> Result<Self> {
        let description = model.description.clone();
        if model.device().is_cuda() {
            for faces in 1..=WARMED_FACES {
                model.predict(
                    &vec![0.0; faces * description.normalization.samples()],
                    model.precision(),
                )?;
            }
            return Ok(Self { description, engine: Engine::Torch(Box::new(model)) });
        }
        let (Ir { xml, weights }, mut kept) = (model.export(), None);
        let request = openvino_runtime::compile(|core| {
            let tensor =
                kept.insert(Tensor::new(ElementType::U8, &Shape::new(&[weights.len() as i64])?)?);
            tensor.get_raw_data_mut()?.copy_from_slice(&weights);
            Ok(core.read_model_from_buffer(xml.as_bytes(), Some(tensor))?)
        })?;
        Ok(Self {
            description,
            engine: Engine::OpenVino(request, kept.context("no weights were read")?),
        })
    }

    pub fn device(&self) -> Device {
        if let Engine::Torch(model) = &self.engine { model.device() } else { Device::Cpu }
    }

    /// From standardised faces, one after another.
    pub fn predict(&mut self, pixels: &[f32]) -> Result<Vec<Prediction>> {
        let request = match &mut self.engine {
            Engine::Torch(model) => return model.predict(pixels, model.precision()),
            Engine::OpenVino(request, _) => request,
        };
        let one = |face: &[f32]| {
            request.get_input_tensor()?.get_data_mut()?.copy_from_slice(face);
            request.infer()?;
            Ok(self.description.prediction(request.get_output_tensor()?.get_data()?))
        };
        pixels.chunks_exact(self.description.normalization.samples()).map(one).collect()
    }
}
