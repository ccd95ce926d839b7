//! Runs MediaPipe's face models on OpenVINO.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use opencv::core::Mat;
use opencv::prelude::*;
use openvino::InferRequest;

use crate::network::openvino_runtime;
use crate::support::assets;

/// A model that takes one RGB picture and gives two tensors.
pub struct FaceModel {
    request: InferRequest,
    input_range: RangeInclusive<f32>,
}

impl FaceModel {
    /// `input_range` is what the model expects for black and for white.
    pub fn load(name: &str, input_range: RangeInclusive<f32>) -> Result<Self> {
        let path = assets::face_model(name)?;
        let request = openvino_runtime::compile(|core| {
            Ok(core.read_model_from_file(&path.to_string_lossy(), "")?)
        })
        .with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self { request, input_range })
    }

    /// Takes BGR or grey.
    pub fn run(&mut self, picture: &Mat) -> Result<[Vec<f32>; 2]> {
        let mut tensor = self.request.get_input_tensor()?;
        let (input, bytes) =
            (tensor.get_data_mut::<f32>()?.as_chunks_mut::<3>().0, picture.data_bytes()?);
        ensure!(input.len() == picture.total(), "the picture is not the model's size");
        let black = *self.input_range.start();
        let gain = (self.input_range.end() - black) / 255.0;
        let level = |byte: u8| black + gain * f32::from(byte);
        if picture.channels() == 1 {
            input.iter_mut().zip(bytes).for_each(|(rgb, grey)| *rgb = [level(*grey); 3]);
        } else {
            input
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(rgb, &[b, g, r])| *rgb = [r, g, b].map(level));
        }
        self.request.infer()?;
        let output = |index| -> Result<Vec<f32>> {
            Ok(self.request.get_output_tensor_by_index(index)?.get_data()?.to_vec())
        };
        Ok([output(0)?, output(1)?])
    }
}
