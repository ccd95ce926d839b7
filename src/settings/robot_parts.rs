//! The parameters `robot.parts.NAME.FIELD`, which give the robot a body beside its camera.

use anyhow::{Context, Result, bail};
use nalgebra::Vector3;
use serde::{Deserialize, Serialize};
use serde_yaml::{Mapping, Value};

use super::parameter::number;
use crate::geometry::Shape;

const PREFIX: &str = "robot.parts.";
/// Each field and its description.
pub const FIELDS: [(&str, &str); 4] = [
    ("frame", "The tf frame that the part is fixed to; empty for the camera's"),
    ("position", "The part's middle in that frame (m)"),
    ("radius", "The radius of a part that is a sphere (m)"),
    ("size", "The sides of a part that is a box, along the frame's axes (m)"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RobotPart {
    pub frame: String,
    pub position: [f64; 3],
    radius: f64,
    size: [f64; 3],
}

/// The part and the field that a parameter's name stands for, if it starts with `robot.parts.`.
pub fn split(parameter: &str) -> Option<Result<(&str, &str)>> {
    let split = parameter.strip_prefix(PREFIX)?.rsplit_once('.');
    let known = split.filter(|(_, field)| FIELDS.iter().any(|(known, _)| known == field));
    Some(known.with_context(|| {
        format!("{parameter} must be {PREFIX}NAME.frame, .position, .radius or .size")
    }))
}

pub fn parameter_name(part: &str, field: &str) -> String {
    format!("{PREFIX}{part}.{field}")
}

impl RobotPart {
    pub fn get(&self, field: &str) -> Value {
        self.fields().remove(field).unwrap_or_default()
    }

    pub fn set(&mut self, field: &str, value: Value) -> Result<()> {
        let mut fields = self.fields();
        let radius = number(&value).filter(|_| field == "radius");
        fields.insert(field.into(), radius.map_or(value, Value::from));
        *self = serde_yaml::from_value(fields.into())?;
        Ok(())
    }

    /// Whether it has been given a frame or a position. Otherwise it lies at the lens.
    pub fn is_placed(&self) -> bool {
        !self.frame.is_empty() || self.position != [0.0; 3]
    }

    pub fn shape(&self) -> Result<Shape> {
        if !self.position.iter().all(|value| value.is_finite()) {
            bail!("its position is not a number");
        }
        Shape::new(self.radius, Vector3::from(self.size))
    }

    fn fields(&self) -> Mapping {
        serde_yaml::to_value(self).and_then(serde_yaml::from_value).unwrap_or_default()
    }
}
