//! Changes to the settings, as users type them or keep them in a parameter file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_yaml::{Mapping, Value};

use super::Parameter;
use crate::yaml;

/// A change as typed on a command line: `NAME=VALUE`.
pub fn parse_change(text: &str) -> Result<(String, Value)> {
    let (name, value) = text.split_once('=').context("the form is NAME=VALUE")?;
    let (name, value) = (name.trim().trim_end_matches(':'), value.trim());
    let numeric = Parameter::is_live(name).unwrap_or(false) && !name.ends_with(".frame")
        || name.ends_with("_topics");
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

/// Whether a key of a parameter file, with its wildcards, names the node with this full name.
pub fn names_node(key: &str, node: &str) -> bool {
    fn matches(key: &[&str], node: &[&str]) -> bool {
        match (key, node) {
            (["**", rest @ ..], _) => {
                (0..=node.len()).any(|skipped| matches(rest, &node[skipped..]))
            }
            ([word, rest @ ..], [name, below @ ..]) => {
                ["*", name].contains(word) && matches(rest, below)
            }
            _ => key.is_empty() && node.is_empty(),
        }
    }
    let [words, names] =
        [key, node].map(|path| Vec::from_iter(path.split('/').filter(|word| !word.is_empty())));
    // A bare name holds in any namespace.
    matches(&words, &names) || names.last() == Some(&key)
}
