//! Weights files.

use prap_gaze::network::{Description, Model, Preset};
use tch::Device;

#[test]
fn weights_come_back_whole_and_damaged_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my weights.safetensors");
    let model = Model::untrained(
        Description::of(Preset::Compact).with(&["size=[64, 40]".into()]).unwrap(),
        Device::Cpu,
    );
    model.save(&path).unwrap();
    let loaded = Model::load(&path, Device::Cpu).unwrap();
    assert_eq!(loaded.description, model.description);
    assert_eq!(loaded.tensors(), model.tensors());

    let whole = std::fs::read(&path).unwrap();
    let edited = |from: &str, to: &str| {
        let start = whole.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        [&whole[..start], to.as_bytes(), &whole[start + from.len()..]].concat()
    };
    for (bytes, cause) in [
        (whole[..whole.len() / 2].to_vec(), "not a whole safetensors file"),
        (edited("prap_gaze_weights", "some_other_format"), "another program's"),
        (edited(r#"version\":1"#, r#"version\":7"#), "format version 7"),
        (edited(r#"heads\":1"#, r#"heads\":0"#), "cannot be built"),
        (edited(r#"pyramid_width\":32"#, r#"pyramid_width\":48"#), "has shape"),
        ([&whole[..whole.len() - 4], &f32::NAN.to_le_bytes()].concat(), "not numbers"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let error = format!("{:#}", Model::load(&path, Device::Cpu).err().unwrap());
        assert!(error.contains(cause) && error.contains("my weights"), "{error}");
    }
}
