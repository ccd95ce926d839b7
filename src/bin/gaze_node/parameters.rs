//! The settings as ROS parameters.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use prap_gaze::settings::{PARAMETERS, Parameter, Settings, flag, names_node, robot_parts};
use r2r::Node;
use r2r::rcl_interfaces::msg::{
    self, FloatingPointRange, ParameterDescriptor, ParameterType, ParameterValue,
};
use serde_yaml::Value;

use crate::ros::arguments::Arguments;
use crate::ros::log;
use crate::ros::parameter_services::ParameterStore;

const SIM_TIME: &str = "use_sim_time";

pub struct Parameters {
    pub settings: Arc<Settings>,
    sim_time: bool,
}

impl Parameters {
    /// With the values that the node was started with.
    pub fn given(arguments: &Arguments, node: &mut Node) -> Result<Self> {
        let (mut changes, mut sim_time) = (Vec::new(), false);
        let full_name = node.fully_qualified_name()?;
        for (name, value) in arguments.parameters(|section| names_node(section, &full_name))? {
            match (Parameter::is_live(&name), value) {
                (_, value) if name == SIM_TIME => {
                    sim_time = flag(&value).context("use_sim_time must be true or false")?;
                }
                (Ok(_), value) => changes.push((name, value)),
                // A file for several nodes may hold the others' parameters under /**.
                (Err(error), _) => log::problem(format!("ignored: {error}")),
            }
        }
        if sim_time {
            node.get_time_source().enable_sim_time(node)?;
        }
        Ok(Self { settings: Arc::new(Settings::default().with(changes)?), sim_time })
    }
}

impl ParameterStore for Parameters {
    fn change(&mut self, changes: &[msg::Parameter]) -> Result<()> {
        const AT_START: &str = "can only be set when the node starts";
        let mut settings = Settings::clone(&self.settings);
        let mut values = Vec::new();
        for msg::Parameter { name, value } in changes {
            let given = from_message(value);
            if value.type_ == NOT_SET {
                settings.remove_part_of(name)?;
            } else if name == SIM_TIME {
                ensure!(flag(&given) == Some(self.sim_time), "{name} {AT_START}");
            } else if Parameter::is_live(name)? {
                values.push((name.clone(), given));
            } else {
                // A dump of the parameters holds these too, and must load.
                let same = settings.with([(name.clone(), given)]).is_ok_and(|new| new == settings);
                ensure!(same, "{name} {AT_START}");
            }
        }
        self.settings = Arc::new(settings.with(values)?);
        Ok(())
    }

    fn all(&self) -> Vec<(ParameterDescriptor, ParameterValue)> {
        let settings = &self.settings;
        let entry = |name: &str, description: &str, live: bool, value: Value| {
            let (name, description, value) = (name.into(), description.into(), to_message(value));
            // Dynamic, so that a client takes 2 for 2.0 too.
            let (type_, dynamic_typing) = (value.type_, live);
            let descriptor = ParameterDescriptor {
                name,
                type_,
                description,
                read_only: !live,
                dynamic_typing,
                ..Default::default()
            };
            (descriptor, value)
        };
        let mut all = vec![entry(
            SIM_TIME,
            "Whether the node's clock follows /clock",
            false,
            self.sim_time.into(),
        )];
        for known in PARAMETERS {
            let (mut descriptor, value) =
                entry(known.name, known.description, known.changes_live(), known.get(settings));
            match known.range() {
                Some(range) => {
                    let (from_value, to_value) = range.clone().into_inner();
                    descriptor.floating_point_range =
                        vec![FloatingPointRange { from_value, to_value, step: 0.0 }];
                }
                None => descriptor.additional_constraints = known.allowed(),
            }
            all.push((descriptor, value));
        }
        for (name, part) in &settings.robot_parts {
            let field = |(field, about)| {
                entry(&robot_parts::parameter_name(name, field), about, true, part.get(field))
            };
            all.extend(robot_parts::FIELDS.map(field));
        }
        all
    }
}

const NOT_SET: u8 = ParameterType::PARAMETER_NOT_SET as u8;
const BOOL: u8 = ParameterType::PARAMETER_BOOL as u8;
const INTEGER: u8 = ParameterType::PARAMETER_INTEGER as u8;
const DOUBLE: u8 = ParameterType::PARAMETER_DOUBLE as u8;
const STRING: u8 = ParameterType::PARAMETER_STRING as u8;
const INTEGERS: u8 = ParameterType::PARAMETER_INTEGER_ARRAY as u8;
const DOUBLES: u8 = ParameterType::PARAMETER_DOUBLE_ARRAY as u8;
const STRINGS: u8 = ParameterType::PARAMETER_STRING_ARRAY as u8;

fn to_message(value: Value) -> ParameterValue {
    let mut message = ParameterValue::default();
    match value {
        Value::Bool(flag) => (message.type_, message.bool_value) = (BOOL, flag),
        Value::String(text) => (message.type_, message.string_value) = (STRING, text),
        Value::Sequence(items) => {
            message.double_array_value = items.iter().filter_map(Value::as_f64).collect();
            message.string_array_value =
                items.iter().filter_map(|item| Some(item.as_str()?.into())).collect();
            message.type_ = if message.double_array_value.is_empty() { STRINGS } else { DOUBLES };
        }
        number => {
            (message.type_, message.double_value) = (DOUBLE, number.as_f64().unwrap_or_default())
        }
    }
    message
}

fn from_message(message: &ParameterValue) -> Value {
    match message.type_ {
        BOOL => message.bool_value.into(),
        INTEGER => message.integer_value.into(),
        DOUBLE => message.double_value.into(),
        STRING => message.string_value.as_str().into(),
        INTEGERS => message.integer_array_value.as_slice().into(),
        DOUBLES => message.double_array_value.as_slice().into(),
        STRINGS => message.string_array_value.as_slice().into(),
        _ => Value::Null,
    }
}
