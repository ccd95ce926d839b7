//! Every parameter, defined once for the node, the parameter file and the command line.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_yaml::{Mapping, Value};

use crate::network::DeviceChoice;
use crate::robot_parts::{self, RobotPart};
use crate::{assets, yaml};

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    field: Field,
}

enum Field {
    /// Changes while the node runs.
    Number(fn(&mut Settings) -> &mut f64, RangeInclusive<f64>),
    /// Is read once, at the start.
    Text(fn(&mut Settings) -> &mut String),
}

impl Parameter {
    /// Whether the parameter or the part's field of this name changes while the node runs, or why
    /// there is no such name.
    pub fn is_live(name: &str) -> Result<bool> {
        match robot_parts::split(name) {
            Some(field) => field.map(|_| true),
            None => Ok(matches!(Self::named(name)?.field, Field::Number(..))),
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
}

macro_rules! parameters {
    (
        numbers { $($name:literal $number:ident = $default:literal in $range:expr, $about:literal;)* }
        texts { $($text:ident = $initial:literal, $text_about:literal;)* }
    ) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $about] pub $number: f64,)*
            $(#[doc = $text_about] pub $text: String,)*
            pub robot_parts: BTreeMap<String, RobotPart>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($number: $default,)* $($text: $initial.to_owned(),)* robot_parts: BTreeMap::new() }
            }
        }

        pub const PARAMETERS: &[Parameter] = &[
            $(Parameter {
                name: $name,
                description: $about,
                field: Field::Number(|settings| &mut settings.$number, $range),
            },)*
            $(Parameter {
                name: stringify!($text),
                description: $text_about,
                field: Field::Text(|settings| &mut settings.$text),
            },)*
        ];
    };
}

parameters! {
    numbers {
        "distance.min" min_distance = 0.2 in 0.0..=100.0,
            "Faces nearer to the camera are not reported (m)";
        "distance.max" max_distance = 4.0 in 0.1..=100.0,
            "Faces farther from the camera are not reported (m)";
        "robot.max_distance" robot_max_distance = 2.5 in 0.0..=100.0,
            "Farther faces never count as looking at the robot (m)";
        "robot.radius" robot_radius = 0.05 in 0.0..=2.0,
            "The robot is a sphere of this radius around the camera (m)";
        "robot.dwell" robot_dwell = 0.25 in 0.0..=60.0,
            "How long a look at the robot must last to start (s)";
        "robot.release" robot_release = 0.4 in 0.0..=60.0,
            "How long a look at the robot must be gone to end (s)";
        "pick.max_face_distance" pick_max_face_distance = 2.5 in 0.0..=100.0,
            "Faces farther from the camera pick nothing (m)";
        "pick.max_distance" pick_max_distance = 2.0 in 0.0..=100.0,
            "Objects farther from the eyes cannot be picked (m)";
        "pick.dwell" pick_dwell = 0.8 in 0.0..=60.0,
            "How long the gaze must rest on an object to pick it; its look starts after a third (s)";
        "pick.release" pick_release = 0.3 in 0.0..=60.0,
            "How long a look at an object must be gone to end (s)";
        "pick.confidence" pick_confidence = 0.95 in 0.5..=1.0,
            "An object is picked only with this share of the probability of all known things";
        "filter.window" filter_window = 0.3 in 0.0..=5.0,
            "A resting gaze is averaged over this long; 0 for no filter (s)";
        "camera_timeout" camera_timeout = 1.0 in 0.05..=3600.0,
            "Without a frame for this long the camera has stalled, and all looks end (s)";
        "camera_fov_deg" camera_fov_deg = 65.0 in 1.0..=170.0,
            "The horizontal field of view that is assumed without a calibration (degrees)";
    }
    texts {
        targets_file = "", "A YAML file of fixed targets; empty for none";
        fixed_frame = "", "Where stamped targets stay put and rays are filtered; empty for the camera's frame";
        output_frame = "", "The tf frame of all results; empty for the camera's";
        calibration_dir = "", "Where personal calibrations are saved; empty for prap_gaze/calibrations in ROS_HOME";
        image_transport = "raw", "raw or compressed";
        device = "auto", "Where the gaze network runs: auto, cpu, cuda or cuda:N";
        model = "", "A weights file; empty for the packaged weights";
    }
}

impl Settings {
    pub fn get(&self, parameter: &Parameter) -> Value {
        match &parameter.field {
            Field::Number(field, _) => (*field(&mut self.clone())).into(),
            Field::Text(field) => field(&mut self.clone()).as_str().into(),
        }
    }

    pub fn weights(&self) -> Result<PathBuf> {
        if self.model.is_empty() {
            assets::packaged_weights()
        } else {
            Ok(self.model.as_str().into())
        }
    }

    /// These settings with all of the changes, or the reason why the result makes no sense.
    pub fn with(&self, changes: impl IntoIterator<Item = (String, Value)>) -> Result<Self> {
        let mut settings = self.clone();
        for (name, value) in changes {
            if let Some((part, field)) = robot_parts::split(&name).transpose()? {
                let part = settings.robot_parts.entry(part.to_owned()).or_default();
                part.set(field, value).map_err(|error| anyhow!("{name}: {error}"))?;
                continue;
            }
            let shown = || serde_yaml::to_string(&value).unwrap_or_default().trim().to_owned();
            match &Parameter::named(&name)?.field {
                Field::Number(field, range) => {
                    let (low, high) = (range.start(), range.end());
                    *field(&mut settings) = (value
                        .as_f64()
                        .filter(|number| range.contains(number)))
                    .with_context(|| {
                        format!("{name} is {}, but must be a number from {low} to {high}", shown())
                    })?;
                }
                Field::Text(field) => {
                    let text = value
                        .as_str()
                        .with_context(|| format!("{name} is {}, but must be text", shown()))?;
                    *field(&mut settings) = text.to_owned();
                }
            }
        }
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> Result<()> {
        let (min, max, transport) = (self.min_distance, self.max_distance, &self.image_transport);
        ensure!(min < max, "distance.min ({min}) must be less than distance.max ({max})");
        ensure!(
            ["raw", "compressed"].contains(&transport.as_str()),
            "image_transport is {transport:?}, but must be raw or compressed"
        );
        for (name, part) in &self.robot_parts {
            part.shape().map_err(|error| anyhow!("the robot's part {name}: {error}"))?;
        }
        self.device.parse::<DeviceChoice>().map(drop)
    }
}

/// A change as typed on a command line: `NAME=VALUE`.
pub fn parse_change(text: &str) -> Result<(String, Value)> {
    let (name, value) = text.split_once('=').context("the form is NAME=VALUE")?;
    let (name, value) = (name.trim().trim_end_matches(':'), value.trim());
    let numeric = Parameter::is_live(name).unwrap_or(false) && !name.ends_with(".frame");
    let numbers = value.parse::<f64>().map(Value::from).or_else(|_| serde_yaml::from_str(value));
    Ok((name.to_owned(), numbers.ok().filter(|_| numeric).unwrap_or_else(|| value.into())))
}

/// The values that a ROS parameter file gives to a node named `gaze_node`, in any namespace.
pub fn read_parameter_file(path: &Path) -> Result<Vec<(String, Value)>> {
    yaml::read(path, |file: Mapping| {
        let mut leaves = Vec::new();
        flatten("", Value::Mapping(file), &mut leaves);
        let ours = |(path, value): (String, Value)| {
            let (node, name) = path.split_once(".ros__parameters.")?;
            let node = node.rsplit(['/', '.']).next()?;
            ["**", "*", "gaze_node"].contains(&node).then(|| (name.to_owned(), value))
        };
        let mut changes: Vec<_> = leaves.into_iter().filter_map(ours).collect();
        ensure!(!changes.is_empty(), "it has no ros__parameters under /** or gaze_node");
        changes.retain(|(name, _)| name != "use_sim_time");
        Ok(changes)
    })
}

fn flatten(path: &str, value: Value, leaves: &mut Vec<(String, Value)>) {
    let Value::Mapping(entries) = value else {
        return leaves.push((path.to_owned(), value));
    };
    for (key, value) in entries {
        flatten(&format!("{path}.{}", key.as_str().unwrap_or_default()), value, leaves);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(changes: &[&str]) -> Result<Settings> {
        Settings::default().with(changes.iter().map(|change| parse_change(change).unwrap()))
    }

    #[test]
    fn changes_are_checked_as_a_whole() {
        assert_eq!(with(&["distance.min=5", "distance.max=6.5"]).unwrap().min_distance, 5.0);
        assert_eq!(with(&["model=1.5"]).unwrap().model, "1.5");
        for (change, reason) in [
            ("distance.min=5", "less than distance.max"),
            ("robot.dwell=-1", "from 0 to 60"),
            ("robot.dwell=nan", "from 0 to 60"),
            ("robot.dwell=soon", "robot.dwell is soon"),
            ("robot.dwel=1", "the nearest is robot.dwell"),
            ("device=gpu", "cuda:N"),
            ("robot.parts.head.radius=-1", "part head"),
            ("robot.parts.head.size=[1, 2]", "robot.parts.head.size"),
            ("robot.parts.head.colour=1", ".radius or .size"),
        ] {
            let error = with(&[change]).unwrap_err().to_string();
            assert!(error.contains(reason), "{change}: {error}");
        }
    }

    #[test]
    fn the_parameter_file_and_the_manual_agree_with_the_definitions() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let in_file = read_parameter_file(&root.join("config/gaze.yaml")).unwrap();
        let [file, manual] = ["config/gaze.yaml", "docs/node.md"]
            .map(|name| std::fs::read_to_string(root.join(name)).unwrap());
        assert_eq!(in_file.len(), PARAMETERS.len());
        for parameter @ Parameter { name, description, field } in PARAMETERS {
            let default = Settings::default().get(parameter);
            let row = match field {
                Field::Number(_, range) => {
                    format!("{} | {} to {}", default.as_f64().unwrap(), range.start(), range.end())
                }
                Field::Text(_) => format!("{:?} | at start", default.as_str().unwrap()),
            };
            assert!(
                manual.contains(&format!("| `{name}` | {row} | {description} |")),
                "{name}: {row}"
            );
            assert!(
                file.contains(description) && in_file.contains(&((*name).to_owned(), default)),
                "{name}"
            );
        }
    }
}
