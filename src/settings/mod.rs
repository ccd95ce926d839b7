//! Every parameter, defined once for the node, the parameter file and the command line.

mod changes;
mod device;
mod parameter;
pub mod robot_parts;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde_yaml::Value;

pub use changes::{names_node, parse_change, read_parameter_file};
pub use device::DeviceChoice;
use parameter::Field;
pub use parameter::{Parameter, flag, help};
use robot_parts::RobotPart;

use crate::support::assets;

const MAX_CAMERAS: usize = 16;

macro_rules! parameters {
    (
        numbers { $($name:literal $number:ident = $default:literal in $range:expr, $about:literal;)* }
        flags { $($flag_name:literal $flag:ident = $raised:literal, $flag_about:literal;)* }
        topics { $($list:ident, $list_about:literal;)* }
        choices { $($choice_name:literal $choice:ident in $choices:expr, $choice_about:literal;)* }
        texts { $($text:ident = $initial:literal, $text_about:literal;)* }
    ) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $about] pub $number: f64,)*
            $(#[doc = $flag_about] pub $flag: bool,)*
            $(#[doc = $list_about] pub $list: Vec<String>,)*
            $(#[doc = $choice_about] pub $choice: String,)*
            $(#[doc = $text_about] pub $text: String,)*
            pub robot_parts: BTreeMap<String, RobotPart>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($number: $default,)*
                    $($flag: $raised,)*
                    $($list: Vec::new(),)*
                    $($choice: $choices[0].to_owned(),)*
                    $($text: $initial.to_owned(),)*
                    robot_parts: BTreeMap::new(),
                }
            }
        }

        pub const PARAMETERS: &[Parameter] = &[
            $(define($name, $about, Field::Number(|all| &mut all.$number, $range)),)*
            $(define($flag_name, $flag_about, Field::Flag(|all| &mut all.$flag)),)*
            $(define(stringify!($list), $list_about, Field::Topics(|all| &mut all.$list)),)*
            $(define($choice_name, $choice_about, Field::Choice(|all| &mut all.$choice, &$choices)),)*
            $(define(stringify!($text), $text_about, Field::Text(|all| &mut all.$text)),)*
        ];
    };
}

const fn define(name: &'static str, description: &'static str, field: Field) -> Parameter {
    Parameter { name, description, field }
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
        "engagement.dwell" engagement_dwell = 0.7 in 0.0..=60.0,
            "Somebody who is not walking past is engaged after looking at the robot for this long in all (s)";
        "engagement.release" engagement_release = 6.0 in 0.0..=3600.0,
            "An engagement ends after this long without a look at the robot (s)";
        "presence.release" presence_release = 2.0 in 0.0..=3600.0,
            "A face has left after this long out of view (s)";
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
        "detections.timeout" detections_timeout = 3.0 in 0.0..=3600.0,
            "Detected objects go this long after their detector's last message; 0 for never (s)";
        "filter.window" filter_window = 0.3 in 0.0..=5.0,
            "A resting gaze is averaged over this long; 0 for no filter (s)";
        "camera_timeout" camera_timeout = 1.0 in 0.05..=3600.0,
            "Without a frame for this long the camera has stalled, and all looks end (s)";
        "camera_fov_deg" camera_fov_deg = 65.0 in 1.0..=170.0,
            "The horizontal field of view that is assumed without a calibration (degrees)";
    }
    flags {
        "calibration.automatic" automatic_calibration = true, "Learn each person's offset from their looks at known things; nothing is stored";
        "pictures.detect" detect_pictures = true, "Mark faces that show no life as pictures, which start no looks; false to stream a still picture";
        "paused" paused = false, "While true no images are received, and all looks have ended";
        "ros4hri.enabled" ros4hri_enabled = true, "Publish /humans/faces and the faces' tf frames";
    }
    topics {
        image_topics, "The image topics of several cameras; empty for the one topic image";
        depth_topics, "The aligned depth topic of each of image_topics; empty for one without";
    }
    choices {
        "image_transport" image_transport in ["raw", "compressed"], "Whether images come from the topic itself or from its /compressed";
        "qos.input_reliability" input_reliability in ["auto", "reliable", "best_effort"], "Of the cameras' topics; auto takes the best that their publishers offer";
        "qos.output_reliability" output_reliability in ["reliable", "best_effort"], "Of the gaze topics that have a message a frame; events are always reliable";
    }
    texts {
        targets_file = "", "A YAML file of fixed targets; empty for none";
        fixed_frame = "", "Where stamped targets stay put and rays are filtered; empty for odom, or else the root of the camera's tf tree";
        output_frame = "", "The tf frame of all results; empty for the camera's";
        calibration_dir = "", "Where personal calibrations are saved; empty for prap_gaze/calibrations in ROS_HOME";
        device = "auto", "Where the gaze network runs: auto, cpu, cuda or cuda:N";
        model = "", "A weights file; empty for the packaged weights";
    }
}

impl Settings {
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
            match robot_parts::split(&name).transpose()? {
                Some((part, field)) => {
                    let part = settings.robot_parts.entry(part.to_owned()).or_default();
                    part.set(field, value).map_err(|error| anyhow!("{name}: {error}"))?;
                }
                None => Parameter::named(&name)?.set(&mut settings, &value)?,
            }
        }
        settings.check()?;
        Ok(settings)
    }

    /// Removes the part of the robot that this parameter belongs to, if there is one.
    pub fn remove_part_of(&mut self, parameter: &str) -> Result<()> {
        let (part, _) = robot_parts::split(parameter).with_context(|| {
            format!("{parameter} cannot be deleted: only the parameters in robot.parts can")
        })??;
        self.robot_parts.remove(part);
        Ok(())
    }

    /// Values that are allowed, but probably a mistake.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let usual = Self::default();
        let limits = [
            ("robot.max_distance", self.robot_max_distance, usual.robot_max_distance),
            ("pick.max_face_distance", self.pick_max_face_distance, usual.pick_max_face_distance),
        ];
        let max = self.max_distance;
        let futile =
            limits.into_iter().filter(move |(_, limit, usual)| *limit > max && limit != usual);
        let futile = futile.map(move |(name, limit, _)| {
            format!("{name} is {limit}, but no face beyond distance.max ({max}) is reported")
        });
        let unplaced = self.robot_parts.iter().filter(|(_, part)| !part.is_placed());
        futile.chain(unplaced.map(|(name, _)| {
            format!("the robot's part {name} has no frame or position, so it is at the lens; check its name")
        }))
    }

    fn check(&self) -> Result<()> {
        let (min, max, cameras) = (self.min_distance, self.max_distance, &self.image_topics);
        ensure!(min < max, "distance.min ({min}) must be less than distance.max ({max})");
        ensure!(cameras.len() <= MAX_CAMERAS, "image_topics has more than {MAX_CAMERAS} cameras");
        ensure!(
            self.depth_topics.len() <= cameras.len(),
            "there are more depth_topics than image_topics"
        );
        for (index, topic) in cameras.iter().enumerate() {
            ensure!(!topic.is_empty(), "one of image_topics is empty");
            ensure!(!cameras[..index].contains(topic), "image_topics has {topic} twice");
        }
        for (name, part) in &self.robot_parts {
            part.shape().map_err(|error| anyhow!("the robot's part {name}: {error}"))?;
        }
        self.device.parse::<DeviceChoice>().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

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
            ("paused=1", "true or false"),
            ("qos.input_reliability=fast", "auto or reliable or best_effort"),
            ("image_topics=/a,/a", "twice"),
            ("depth_topics=[/a]", "more depth_topics"),
            ("robot.parts.head.radius=-1", "part head"),
            ("robot.parts.head.size=[1, 2]", "robot.parts.head.size"),
            ("robot.parts.head.colour=1", ".radius or .size"),
        ] {
            let error = with(&[change]).unwrap_err().to_string();
            assert!(error.contains(reason), "{change}: {error}");
        }
    }

    #[test]
    fn the_parameter_file_the_help_and_the_manual_agree_with_the_definitions() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let in_file = read_parameter_file(&root.join("config/gaze.yaml")).unwrap();
        let [file, manual] = ["config/gaze.yaml", "docs/node.md"]
            .map(|name| std::fs::read_to_string(root.join(name)).unwrap());
        assert_eq!(in_file.len(), PARAMETERS.len());
        assert_eq!(
            manual.matches("| from ").count(),
            PARAMETERS.iter().filter_map(Parameter::range).count()
        );
        for parameter @ Parameter { name, description, .. } in PARAMETERS {
            let [default, allowed] = parameter.terms();
            let row = format!("| `{name}` | `{default}` | {allowed} | {description} |");
            assert!(manual.contains(&row), "{row}");
            assert!(help().contains(&format!("{name} = {default} ({allowed})")), "{name}");
            let entry = ((*name).to_owned(), parameter.get(&Settings::default()));
            assert!(file.contains(description) && in_file.contains(&entry), "{name}");
        }
    }

    #[test]
    fn a_file_is_read_for_one_node_in_any_namespace() {
        let read = |sections: &[&str]| {
            let section =
                |(index, key)| format!("'{key}': {{ros__parameters: {{a: {{b: {index}}}}}}}\n");
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, sections.iter().enumerate().map(section).collect::<String>())?;
            let values =
                read_parameter_file(file.path())?.into_iter().filter(|(name, _)| name == "a.b");
            anyhow::Ok(values.filter_map(|(_, value)| value.as_u64()).collect::<Vec<_>>())
        };
        assert_eq!(
            read(&["/**", "camera", "/robot/gaze_node", "/*/gaze_node"]).unwrap(),
            [0, 2, 3]
        );
        assert_eq!(read(&["gaze_node", "/a/**"]).unwrap(), [0, 1]);
        let error = |sections| format!("{:#}", read(sections).unwrap_err());
        assert!(error(&["/a/gaze_node", "/b/gaze_node"]).contains("different nodes"));
        assert!(error(&["camera"]).contains("no ros__parameters"));
    }

    #[test]
    fn a_key_names_the_nodes_that_its_wildcards_cover() {
        for key in
            ["/**", "**", "gaze_node", "/a/b/gaze_node", "/**/gaze_node", "/a/*/gaze_node", "a/**"]
        {
            assert!(names_node(key, "/a/b/gaze_node"), "{key}");
        }
        for key in ["/*", "/gaze_node", "other", "/*/gaze_node", "/**/b", "/c/**"] {
            assert!(!names_node(key, "/a/b/gaze_node"), "{key}");
        }
    }
}
