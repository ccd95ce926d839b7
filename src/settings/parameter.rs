//! One parameter: its kind, what it allows, and how it is read and written.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail};
use serde_yaml::Value;

use super::{PARAMETERS, Settings, robot_parts};

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub(super) field: Field,
}

type Place<T> = fn(&mut Settings) -> &mut T;

/// Numbers and flags change while the node runs. The others are read once, at the start.
pub(super) enum Field {
    Number(Place<f64>, RangeInclusive<f64>),
    Flag(Place<bool>),
    Topics(Place<Vec<String>>),
    Choice(Place<String>, &'static [&'static str]),
    Text(Place<String>),
}

impl Parameter {
    /// Whether this parameter can be changed while the node runs. Fails for an unknown name.
    pub fn is_live(name: &str) -> Result<bool> {
        match robot_parts::split(name) {
            Some(field) => field.map(|_| true),
            None => Ok(Self::named(name)?.changes_live()),
        }
    }

    /// The parameter with this name, or an error that suggests the nearest.
    pub fn named(name: &str) -> Result<&'static Self> {
        let nearest = PARAMETERS.iter().min_by_key(|known| strsim::levenshtein(known.name, name));
        match nearest.context("there are no parameters")? {
            known if known.name == name => Ok(known),
            known => bail!("there is no parameter {name:?}; the nearest is {}", known.name),
        }
    }

    pub fn changes_live(&self) -> bool {
        matches!(self.field, Field::Number(..) | Field::Flag(_))
    }

    pub fn range(&self) -> Option<&RangeInclusive<f64>> {
        let Field::Number(_, range) = &self.field else { return None };
        Some(range)
    }

    pub fn allowed(&self) -> String {
        match &self.field {
            Field::Number(_, range) => format!("from {} to {}", range.start(), range.end()),
            Field::Flag(_) => "true or false".into(),
            Field::Topics(_) => "a list of topics".into(),
            Field::Choice(_, choices) => choices.join(" or "),
            Field::Text(_) => "text".into(),
        }
    }

    /// The default and the allowed values, as the help prints them.
    pub(super) fn terms(&self) -> [String; 2] {
        let default = serde_json::to_string(&self.get(&Settings::default())).unwrap_or_default();
        [default, self.allowed() + if self.changes_live() { "" } else { "; at start" }]
    }

    pub fn get(&self, settings: &Settings) -> Value {
        let settings = &mut settings.clone();
        match &self.field {
            Field::Number(place, _) => (*place(settings)).into(),
            Field::Flag(place) => (*place(settings)).into(),
            // ROS has no empty list in a parameter file, since that would have no type.
            Field::Topics(place) => match place(settings).as_slice() {
                [] => vec![""].into(),
                topics => topics.into(),
            },
            Field::Choice(place, _) | Field::Text(place) => place(settings).as_str().into(),
        }
    }

    pub(super) fn set(&self, settings: &mut Settings, value: &Value) -> Result<()> {
        let mut set = || {
            match &self.field {
                Field::Number(place, range) => {
                    *place(settings) = number(value).filter(|n| range.contains(n))?
                }
                Field::Flag(place) => *place(settings) = flag(value)?,
                Field::Topics(place) => *place(settings) = topics(value)?,
                Field::Choice(place, choices) => {
                    let text = value.as_str()?.trim().to_lowercase();
                    *place(settings) = choices.contains(&text.as_str()).then_some(text)?;
                }
                Field::Text(place) => {
                    *place(settings) =
                        value.as_null().map_or(value.as_str(), |()| Some(""))?.to_owned()
                }
            }
            Some(())
        };
        set().with_context(|| {
            let shown = serde_yaml::to_string(value).unwrap_or_default();
            let number = if self.range().is_some() { "a number " } else { "" };
            format!("{} is {}, but must be {number}{}", self.name, shown.trim(), self.allowed())
        })
    }
}

/// Also from text, which is what a launch file gives.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Also from the words that mean true and false in a ROS parameter file.
pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match value.as_str()?.to_lowercase().as_str() {
        "y" | "yes" | "on" | "true" => Some(true),
        "n" | "no" | "off" | "false" => Some(false),
        _ => None,
    })
}

/// From a list, or from text with commas.
fn topics(value: &Value) -> Option<Vec<String>> {
    let listed: Vec<_> = match value {
        Value::Sequence(items) => items.iter().map(Value::as_str).collect::<Option<_>>()?,
        Value::Null => Vec::new(),
        text => text.as_str()?.split(',').collect(),
    };
    let mut topics: Vec<_> = listed.iter().map(|topic| topic.trim().to_owned()).collect();
    while topics.pop_if(|last| last.is_empty()).is_some() {}
    Some(topics)
}

/// Every parameter, for `--help`.
pub fn help() -> String {
    let entry = |parameter: &Parameter| {
        let ([default, allowed], Parameter { name, description, .. }) =
            (parameter.terms(), parameter);
        format!("  {name} = {default} ({allowed})\n      {description}\n")
    };
    let parts = robot_parts::FIELDS.map(|(field, about)| {
        format!("  {}\n      {about}\n", robot_parts::parameter_name("NAME", field))
    });
    format!("Parameters:\n{}{}", PARAMETERS.iter().map(entry).collect::<String>(), parts.concat())
}
