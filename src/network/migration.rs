//! Brings weights and checkpoints of format versions 1 to 3 up to version 4.

use serde_json::{Value, json};

use super::output;
use super::tensor_file::Arrays;

/// Those versions had pitch, yaw, sigma and the logit of closed eyes.
const OLD_OUTPUTS: i64 = 4;
/// They had learnt closed eyes from renders alone, and were timid about real ones.
const OLD_CLOSED_ABOVE: f64 = 0.03;
/// The logit of a state that the weights do not know.
const NEVER: f32 = -20.0;

/// Adds outputs for lowered and hidden eyes that never fire, so all else stays as it was.
pub fn add_eye_states(description: &mut Value, tensors: &mut Arrays) {
    if let Some(fields) = description.as_object_mut() {
        fields.insert("closed_above".into(), json!(OLD_CLOSED_ABOVE));
    }
    for (name, array) in tensors {
        // A checkpoint also has the optimiser's state for the last layer, under a prefix.
        let is_last_layer = name.ends_with("linear.weight") || name.ends_with("linear.bias");
        if is_last_layer && array.shape.first() == Some(&OLD_OUTPUTS) {
            let length = array.values.len() / OLD_OUTPUTS as usize * output::COUNT as usize;
            array.values.resize(length, if name == "linear.bias" { NEVER } else { 0.0 });
            array.shape[0] = output::COUNT;
        }
    }
}
