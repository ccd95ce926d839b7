//! The keys and values of a calibration file, whether it is YAML, XML or `ost.txt`.

use anyhow::{Context, Result, anyhow, ensure};
use serde_yaml::{Mapping, Value};

use crate::support::yaml;

/// Keys match whatever their case and underscores: OpenCV's samples have had `Camera_Matrix`,
/// `cameraMatrix` and `camera_matrix`.
pub struct Fields(Vec<(String, Value)>);

impl Fields {
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim_start().starts_with('<') {
            let document = roxmltree::Document::parse(text.trim_start())?;
            Self::new(xml_value(document.root_element()))
        } else if text.lines().any(|line| line.trim() == "[image]") {
            Self::from_ost(text)
        } else {
            // OpenCV's version line is not valid YAML, so it becomes a comment.
            Self::new(yaml::parse(&text.replacen("%YAML:", "#YAML:", 1))?)
        }
    }

    fn new(value: Value) -> Result<Self> {
        let mapping = value.as_mapping().context("it has no keys with values")?;
        let field = |(key, value): (&Value, &Value)| Some((plain(key.as_str()?), value.clone()));
        Ok(Self(mapping.iter().filter_map(field).collect()))
    }

    /// In `ost.txt`, each field is a line with its name, followed by lines of numbers.
    fn from_ost(text: &str) -> Result<Self> {
        let mut fields = Self(Vec::new());
        let lines = text.lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '['])) {
            if let (Some(more), Some((_, Value::Sequence(numbers)))) =
                (numbers_in(line), fields.0.last_mut())
            {
                numbers.extend(more);
                continue;
            }
            ensure!(line.starts_with(char::is_alphabetic), "{line:?} is not a row of numbers");
            let key = match line {
                "width" | "height" => plain(&format!("image {line}")),
                "projection" => plain("projection matrix"),
                _ => plain(line),
            };
            ensure!(fields.get(&key).is_err(), "it has two cameras: keep one in a copy");
            fields.0.push((key, Value::Sequence(Vec::new())));
        }
        ensure!(
            !fields.numbers("distortion").is_ok_and(|numbers| numbers.len() == 4),
            "it does not say whether its 4 distortion coefficients are a fisheye's: give the \
             ost.yaml that was saved with it"
        );
        Ok(fields)
    }

    /// In lower case, and without underscores.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn get(&self, key: &str) -> Result<&Value> {
        let wanted = plain(key);
        let found = self.0.iter().find(|(key, _)| *key == wanted);
        found.map(|(_, value)| value).with_context(|| format!("it has no {key}"))
    }

    pub fn section(&self, key: &str) -> Result<Self> {
        Self::new(self.get(key)?.clone())
    }

    /// Row by row, from a number, a list, a list of rows, or a matrix with `data`.
    pub fn numbers(&self, key: &str) -> Result<Vec<f64>> {
        flattened(self.get(key)?).with_context(|| format!("{key} holds what is not a number"))
    }

    pub fn array<const N: usize>(&self, key: &str) -> Result<[f64; N]> {
        (self.numbers(key)?.try_into())
            .map_err(|found: Vec<_>| anyhow!("{key} has {} numbers, not {N}", found.len()))
    }
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace(['_', ' '], "")
}

fn flattened(value: &Value) -> Option<Vec<f64>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::Mapping(matrix) => flattened(matrix.get("data")?),
        Value::Sequence(items) => {
            Some(items.iter().map(flattened).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => Some(vec![value.as_f64()?]),
    }
}

fn numbers_in(text: &str) -> Option<Vec<Value>> {
    text.split_whitespace().map(|word| word.parse::<f64>().ok().map(Value::from)).collect()
}

/// Converts OpenCV's XML to the values that its YAML would hold.
fn xml_value(element: roxmltree::Node) -> Value {
    let children = element.children().filter(roxmltree::Node::is_element);
    let mapping: Mapping =
        children.map(|child| (child.tag_name().name().into(), xml_value(child))).collect();
    let text = element.text().unwrap_or_default().trim();
    match numbers_in(text) {
        _ if !mapping.is_empty() => mapping.into(),
        Some(mut numbers) if numbers.len() == 1 => numbers.remove(0),
        Some(numbers) => numbers.into(),
        None => text.trim_matches('"').into(),
    }
}
