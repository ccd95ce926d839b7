//! The library's layers use only the layers below them, and only the crates that are theirs.

use std::path::{Path, PathBuf};

/// From the bottom up, as `src/lib.rs` lists them.
const LAYERS: [&str; 11] = [
    "support",
    "geometry",
    "settings",
    "attention",
    "network",
    "camera",
    "faces",
    "gaze",
    "pipeline",
    "io",
    "research",
];
/// The lowest layer that may use each crate.
const FIRST_USE: [(&str, &str); 3] =
    [("tch", "network"), ("openvino", "network"), ("opencv", "camera")];
const MAX_FILES_A_FOLDER: usize = 15;

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder
        .read_dir()
        .expect("it is a folder")
        .map(|entry| entry.expect("it can be read").path())
        .collect()
}

/// Each Rust file under a folder, with its text.
fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    let contents = |path: PathBuf| match path.extension() {
        None => files(&path),
        Some(extension) if extension == "rs" => {
            vec![(path.clone(), std::fs::read_to_string(path).expect("it is text"))]
        }
        Some(_) => Vec::new(),
    };
    entries(folder).into_iter().flat_map(contents).collect()
}

/// The word after each `prefix` that starts a path. It is empty before a brace.
fn words_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let starts = text.match_indices(prefix).filter(move |(at, _)| !text[..*at].ends_with(in_word));
    starts.filter_map(move |(at, _)| {
        text[at + prefix.len()..].split(|letter| !in_word(letter)).next()
    })
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let mut folders: Vec<_> =
        entries(&source("")).into_iter().filter(|path| !path.ends_with("lib.rs")).collect();
    folders.retain(|folder| !LAYERS.iter().any(|layer| folder.ends_with(layer)));
    assert_eq!(folders, [source("bin")], "every module belongs to a layer");

    for (height, layer) in LAYERS.iter().enumerate() {
        let below = &LAYERS[..=height];
        let too_high = FIRST_USE.iter().filter(|(_, first)| !below.contains(first));
        let banned: Vec<_> =
            too_high.map(|(name, _)| *name).chain(["clap", "r2r", "super::super"]).collect();
        for (path, text) in files(&source(layer)) {
            for used in words_after(&text, "crate::") {
                assert!(below.contains(&used), "{} uses crate::{used}", path.display());
            }
            for name in &banned {
                let uses = words_after(&text, &format!("{name}::")).count();
                assert_eq!(uses, 0, "{} uses {name}", path.display());
            }
        }
    }
}

#[test]
fn the_nodes_ros_helpers_know_nothing_of_gaze() {
    for (path, text) in files(&source("bin/gaze_node/ros")) {
        assert!(!text.contains("prap_gaze") && !text.contains("crate::"), "{}", path.display());
    }
}

#[test]
fn no_folder_of_the_node_is_crowded() {
    for (path, _) in files(&source("bin/gaze_node")) {
        let folder = path.parent().unwrap();
        assert!(entries(folder).len() <= MAX_FILES_A_FOLDER, "{}", folder.display());
    }
}
