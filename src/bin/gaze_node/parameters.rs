//! The settings as ROS parameters.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use prap_gaze::robot_parts;
use prap_gaze::settings::{PARAMETERS, Parameter, Settings};
use r2r::indexmap::IndexMap;
use r2r::{Node, ParameterValue, RosParams};
use serde_yaml::Value;

use crate::log;

const SIM_TIME: &str = "use_sim_time";

#[derive(Clone)]
pub struct Parameters(Arc<Mutex<Served>>);

struct Served(Settings);

impl Parameters {
    /// Takes the values that the node was started with, and answers the parameter services.
    pub fn serve(node: &mut Node) -> Result<Self> {
        let mut changes = Vec::new();
        node.params.lock().unwrap_or_else(PoisonError::into_inner).retain(|name, given| {
            match Parameter::is_live(name) {
                Ok(_) => changes.push((name.clone(), to_setting(&given.value))),
                Err(_) if name == SIM_TIME => return true,
                // A file for several nodes may hold the others' parameters under /**.
                Err(error) => r2r::log_warn!(log::name(), "ignored: {error}"),
            }
            false
        });
        let served = Arc::new(Mutex::new(Served(Settings::default().with(changes)?)));
        let (services, _changes) = node.make_derived_parameter_handler(served.clone())?;
        tokio::spawn(services);
        Ok(Self(served))
    }

    pub fn current(&self) -> Settings {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.clone()
    }
}

impl Served {
    fn changed(&self, name: &str, value: &ParameterValue) -> r2r::Result<Settings> {
        let change = || {
            ensure!(
                name != SIM_TIME && Parameter::is_live(name)?,
                "{name} can only be set when the node starts"
            );
            self.0.with([(name.to_owned(), to_setting(value))])
        };
        change().map_err(|error| r2r::Error::ParameterValueConv {
            name: name.to_owned(),
            msg: error.to_string(),
        })
    }

    /// Every parameter's name, description and value.
    fn all(&self) -> impl Iterator<Item = (String, &'static str, ParameterValue)> {
        let plain = PARAMETERS
            .iter()
            .map(|known| (known.name.to_owned(), known.description, self.0.get(known)));
        let of_parts = self.0.robot_parts.iter().flat_map(|(name, part)| {
            robot_parts::FIELDS.map(|(field, about)| {
                (robot_parts::parameter_name(name, field), about, part.get(field))
            })
        });
        plain.chain(of_parts).map(|(name, about, value)| (name, about, from_setting(value)))
    }
}

impl RosParams for Served {
    fn register_parameters(
        &mut self,
        _: &str,
        _: Option<r2r::Parameter>,
        declared: &mut IndexMap<String, r2r::Parameter>,
    ) -> r2r::Result<()> {
        declared
            .entry(SIM_TIME.to_owned())
            .or_insert(r2r::Parameter::new(ParameterValue::Bool(false)));
        for (name, description, value) in self.all() {
            declared.insert(name, r2r::Parameter { value, description });
        }
        Ok(())
    }

    fn get_parameter(&mut self, name: &str) -> r2r::Result<ParameterValue> {
        let value = self.all().find(|(known, ..)| known == name).map(|(.., value)| value);
        value.ok_or_else(|| r2r::Error::InvalidParameterName { name: name.to_owned() })
    }

    fn set_parameter(&mut self, name: &str, value: &ParameterValue) -> r2r::Result<()> {
        self.changed(name, value).map(|settings| self.0 = settings)
    }

    fn check_parameter(&self, name: &str, value: &ParameterValue) -> r2r::Result<()> {
        self.changed(name, value).map(drop)
    }
}

fn from_setting(value: Value) -> ParameterValue {
    match value {
        Value::String(text) => ParameterValue::String(text),
        Value::Sequence(numbers) => {
            ParameterValue::DoubleArray(numbers.iter().filter_map(Value::as_f64).collect())
        }
        number => number.as_f64().map_or(ParameterValue::NotSet, ParameterValue::Double),
    }
}

fn to_setting(value: &ParameterValue) -> Value {
    match value {
        ParameterValue::Bool(flag) => (*flag).into(),
        ParameterValue::Integer(number) => (*number).into(),
        ParameterValue::Double(number) => (*number).into(),
        ParameterValue::String(text) => text.as_str().into(),
        ParameterValue::IntegerArray(numbers) => numbers.as_slice().into(),
        ParameterValue::DoubleArray(numbers) => numbers.as_slice().into(),
        ParameterValue::NotSet => Value::Null,
        _ => Value::Sequence(Vec::new()),
    }
}
