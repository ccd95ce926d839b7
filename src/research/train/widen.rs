//! Gives a trained network more channels, without changing what it says.

use anyhow::{Result, ensure};

use crate::network::Description;
use crate::network::torch::Model;

/// The new channels start random, and the old ones do not read them yet.
pub fn widened(narrow: &Model, description: Description) -> Result<Model> {
    let (old, new) = (&narrow.description.architecture, &description.architecture);
    let mut allowed = narrow.description.clone();
    allowed.architecture.widths =
        std::array::from_fn(|level| old.widths[level].max(new.widths[level]));
    allowed.architecture.pyramid_width = old.pyramid_width.max(new.pyramid_width);
    ensure!(
        description == allowed,
        "with --start-from, --design can only raise widths and pyramid_width"
    );

    let (wide, trained) = (Model::untrained(description, narrow.device()), narrow.tensors());
    ensure!(wide.tensors().keys().eq(trained.keys()), "these widths need other layers");
    let _no_gradients = tch::no_grad_guard();
    for (weight, old) in wide.tensors().values().zip(trained.values()) {
        let shape = old.size();
        let _ = weight.narrow(0, 0, shape[0]).zero_();
        let leading = |part: tch::Tensor, (axis, side): (i64, &i64)| part.narrow(axis, 0, *side);
        (0..).zip(&shape).fold(weight.shallow_clone(), leading).copy_(old);
    }
    Ok(wide)
}

#[cfg(test)]
mod tests {
    use tch::{Device, Kind};

    use super::*;

    #[test]
    fn a_widened_network_says_the_same() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/weights/compact.safetensors");
        let narrow = Model::load(path.as_ref(), Device::Cpu).unwrap();
        let design = |change: &str| narrow.description.with(&[change.into()]).unwrap();
        let wide = widened(&narrow, design("widths=[40, 72, 136, 160, 200]")).unwrap();
        let samples = narrow.description.normalization.samples();
        let face: Vec<_> = (0..samples).map(|index| (index as f32 * 0.3).sin()).collect();
        let [a, b] = [&narrow, &wide].map(|model| model.predict(&face, Kind::Float).unwrap()[0]);
        assert!(a.angles.degrees_to(b.angles) < 1e-3);
        assert!(widened(&narrow, design("widths=[8, 8, 8, 8, 8]")).is_err());
        assert!(widened(&narrow, design("attention_blocks=1")).is_err());
    }
}
