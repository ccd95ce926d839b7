//! Runs the gaze network where it is fastest: in libtorch on a GPU, and else exported to OpenVINO.

use std::path::Path;

use anyhow::{Context, Result};
use openvino::{ElementType, InferRequest, Shape, Tensor};

use crate::network::{Description, Ir, Prediction, Weights, openvino_runtime};
use crate::settings::DeviceChoice;

type Run = Box<dyn FnMut(&[f32]) -> Result<Vec<Prediction>> + Send>;

pub struct Predictor {
    pub description: Description,
    /// Never `Auto`.
    pub device: DeviceChoice,
    pub(crate) run: Run,
}

impl Predictor {
    pub fn load(path: &Path, wanted: DeviceChoice) -> Result<Self> {
        let device = wanted.resolve()?;
        #[cfg(feature = "torch")]
        if device != DeviceChoice::Cpu {
            let model = crate::network::torch::Model::load(path, device.in_torch()?)?;
            // cuDNN chooses its kernels anew for each size of batch, which no frame should wait for.
            for faces in 1..=8 {
                model.predict(
                    &vec![0.0; faces * model.description.normalization.samples()],
                    model.precision(),
                )?;
            }
            let description = model.description.clone();
            return Ok(Self {
                description,
                device,
                run: Box::new(move |pixels| model.predict(pixels, model.precision())),
            });
        }
        let weights = Weights::read(path)?;
        let mut exported =
            Exported::new(&weights).with_context(|| format!("cannot run {}", path.display()))?;
        Ok(Self {
            description: weights.description,
            device,
            run: Box::new(move |pixels| exported.predict(pixels)),
        })
    }

    /// From standardised faces, one after another.
    pub fn predict(&mut self, pixels: &[f32]) -> Result<Vec<Prediction>> {
        (self.run)(pixels)
    }
}

struct Exported {
    description: Description,
    request: InferRequest,
    /// The compiled model goes on reading them.
    _weights: Option<Tensor>,
}

impl Exported {
    fn new(file: &Weights) -> Result<Self> {
        let (Ir { xml, weights }, mut kept) = (file.export(), None);
        let request = openvino_runtime::compile(|core| {
            let tensor =
                kept.insert(Tensor::new(ElementType::U8, &Shape::new(&[weights.len() as i64])?)?);
            tensor.get_raw_data_mut()?.copy_from_slice(&weights);
            Ok(core.read_model_from_buffer(xml.as_bytes(), Some(tensor))?)
        })?;
        Ok(Self { description: file.description.clone(), request, _weights: kept })
    }

    fn predict(&mut self, pixels: &[f32]) -> Result<Vec<Prediction>> {
        let faces = pixels.chunks_exact(self.description.normalization.samples());
        let one = |face: &[f32]| {
            self.request.get_input_tensor()?.get_data_mut()?.copy_from_slice(face);
            self.request.infer()?;
            Ok(self.description.prediction(self.request.get_output_tensor()?.get_data()?))
        };
        faces.map(one).collect()
    }
}
