//! Changes to the settings, as users type them or keep them in a parameter file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_yaml::{Mapping, Value};

use super::Parameter;
use crate::support::yaml;

/// A change as typed on a command line: `NAME=VALUE`.
pub fn parse_change(text: &str) -> Result<(String, Value)> {
    let (name, value) = text.split_once('=').context("the form is NAME=VALUE")?;
    let (name, value) = (name.trim().trim_end_matches(':'), value.trim());
    let numeric = Parameter::is_live(name).unwrap_or(false) && !name.ends_with(".frame")
        || name.ends_with("_topics");
    let numbers = value.parse::<f64>().map(Value::from).or_else(|_| serde_yaml::from_str(value));
    Ok((name.to_owned(), numbers.ok().filter(|_| numeric).unwrap_or_else(|| value.into())))
}

/// The values that a ROS parameter file gives to the node named `gaze_node`, in whichever namespace
/// the file has it.
pub fn read_parameter_file(path: &Path) -> Result<Vec<(String, Value)>> {
    yaml::read(path, |file: Mapping| {
        let mut entries = Vec::new();
        collect_entries(&[], Value::Mapping(file), &mut entries);
        let sections: BTreeSet<_> = entries.iter().map(|entry| entry.section.as_str()).collect();
        let node = node_meant(&sections)?;
        entries.retain(|entry| names_node(&entry.section, &node) && entry.name != "use_sim_time");
        Ok(entries.into_iter().map(|entry| (entry.name, entry.value)).collect())
    })
}

/// The full name of the one `gaze_node` that all sections for such a node apply to.
fn node_meant(sections: &BTreeSet<&str>) -> Result<String> {
    let node_in_namespace_of =
        |section: &str| format!("/{}/gaze_node", section.rsplit_once('/').unwrap_or_default().0);
    let ours: Vec<_> = (sections.iter().copied())
        .filter(|section| names_node(section, &node_in_namespace_of(section)))
        .collect();
    ensure!(!ours.is_empty(), "it has no ros__parameters under /** or gaze_node");
    let mut nodes = ours.iter().map(|section| node_in_namespace_of(section));
    nodes.find(|node| ours.iter().all(|section| names_node(section, node))).with_context(|| {
        format!("it has sections for different nodes ({}); keep one node's", ours.join(", "))
    })
}

struct Entry {
    /// The key above `ros__parameters`, such as `/**/gaze_node`.
    section: String,
    name: String,
    value: Value,
}

/// Nested keys are joined as ROS does it: with slashes in a section, and with dots in a name.
fn collect_entries(keys: &[&str], value: Value, entries: &mut Vec<Entry>) {
    if let Value::Mapping(children) = value {
        for (key, child) in children {
            collect_entries(&[keys, &[key.as_str().unwrap_or_default()]].concat(), child, entries);
        }
    } else if let Some(split) = keys.iter().position(|key| *key == "ros__parameters")
        && split + 1 < keys.len()
    {
        let (section, name) = (keys[..split].join("/"), keys[split + 1..].join("."));
        entries.push(Entry { section, name, value });
    }
}

/// Whether a section of a parameter file, with its wildcards, applies to the node of this full name.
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
