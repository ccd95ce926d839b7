//! Weights files.

use prap_gaze::attention::Eyes;
use prap_gaze::gaze::Predictor;
use prap_gaze::network::tensor_file::{Arrays, Format};
use prap_gaze::network::torch::{Model, arrays_of};
use prap_gaze::network::{Description, Preset};
use prap_gaze::settings::DeviceChoice;
use tch::{Device, Kind, Tensor};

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
        (edited(r#"version\":4"#, r#"version\":7"#), "format version 7"),
        (edited(r#"heads\":1"#, r#"heads\":0"#), "cannot be built"),
        (edited(r#"pyramid_width\":32"#, r#"pyramid_width\":48"#), "has shape"),
        ([&whole[..whole.len() - 4], &f32::NAN.to_le_bytes()].concat(), "not numbers"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let error = format!("{:#}", Model::load(&path, Device::Cpu).err().unwrap());
        assert!(error.contains(cause) && error.contains("my weights"), "{error}");
    }
}

/// The header of release 0.1.0's weights, and tensors of the number and size that they have.
fn first_release() -> (serde_json::Value, Arrays) {
    let header = serde_json::json!({
        "preset": "compact",
        "architecture": {
            "stem_kernel": 5, "stem_pooling": false, "widths": [16, 32, 64, 96, 128],
            "blocks_per_level": 1, "pyramid_width": 32, "attention_width": 32,
            "attention_blocks": 2, "heads": 1,
        },
        "normalization": {"size": [112, 48], "pixel_size": 0.001, "centre_below_eyes": 0.0, "colour": false},
        "sigma": {"gain": 1.0, "floor_deg": 2.5},
    });
    let model = Model::untrained(migrated(&header), Device::Cpu);
    let tensors = with_four_outputs(arrays_of(&model.tensors()).expect("they are f32"));
    let numbers = tensors.values().map(|array| array.values.len()).sum();
    assert_eq!((tensors.len(), numbers), (128, 573_652));
    (header, tensors)
}

/// What a header of versions 1 to 3 should become.
fn migrated(header: &serde_json::Value) -> Description {
    let mut header = header.clone();
    header["closed_above"] = 0.03.into();
    serde_json::from_value(header).expect("its other fields have defaults")
}

/// With the last layer of versions 1 to 3.
fn with_four_outputs(mut tensors: Arrays) -> Arrays {
    for (_, array) in tensors.iter_mut().filter(|(name, _)| name.contains("linear.")) {
        array.values.truncate(array.values.len() / array.shape[0] as usize * 4);
        array.shape[0] = 4;
    }
    tensors
}

#[test]
fn weights_of_versions_1_to_3_open_and_say_what_they_said() {
    let (file, (header, mut tensors)) = (tempfile::NamedTempFile::new().unwrap(), first_release());
    // The last layer's matrix starts at zero, so its bias is the answer.
    for (version, closed, eyes) in
        [(1, 0.02, Eyes::Open), (2, 0.04, Eyes::Closed), (3, 0.9, Eyes::Closed)]
    {
        let logit = f64::ln(closed / (1.0 - closed)) as f32;
        tensors.get_mut("linear.bias").unwrap().values = vec![-0.5, 0.25, -2.0, logit];
        Format { key: "prap_gaze_weights", version }.write(file.path(), &header, &tensors).unwrap();
        let model = Model::load(file.path(), Device::Cpu).unwrap();
        assert!(!model.description.architecture.mirrored_halves);
        assert_eq!(with_four_outputs(arrays_of(&model.tensors()).unwrap()), tensors);

        let said = model.predict(&[0.0; 112 * 48], Kind::Float).unwrap()[0];
        assert_eq!((said.angles.pitch, said.angles.yaw, said.eyes()), (-0.5, 0.25, eyes));
        assert!((said.closed_probability - closed).abs() < 1e-6);
    }
}

#[cfg(feature = "train")]
#[test]
fn a_checkpoint_of_version_3_gets_optimiser_state_for_the_new_outputs() {
    let (file, (weights, mut tensors)) = (tempfile::NamedTempFile::new().unwrap(), first_release());
    tensors.insert("momentum.linear.bias".into(), tensors["linear.bias"].clone());
    let header = serde_json::json!({
        "recipe": {
            "preset": "compact", "design": [], "renders": 240_000, "steps": 30_000, "batch": 96,
            "replicas": 2, "learning_rate": 0.003, "bf16": true, "seed": 1,
        },
        "description": weights, "step": 250, "curve": [[250, 25.2]],
    });
    Format { key: "prap_gaze_checkpoint", version: 3 }
        .write(file.path(), &header, &tensors)
        .unwrap();
    let (progress, stored) = prap_gaze::research::train::checkpoint::read(file.path()).unwrap();
    assert_eq!(progress.description, migrated(&weights));
    assert_eq!(stored["momentum.linear.bias"].values[4..], [0.0; 2]);
    assert_eq!(with_four_outputs(stored), tensors);
}

#[cfg(feature = "train")]
#[test]
fn a_checkpoint_of_version_1_opens_with_its_own_network() {
    let (file, (weights, tensors)) = (tempfile::NamedTempFile::new().unwrap(), first_release());
    let header = serde_json::json!({
        "recipe": {
            "preset": "compact", "renders": 240_000, "steps": 30_000, "batch": 96,
            "learning_rate": 0.003, "bf16": true, "seed": 1,
        },
        "step": 250, "curve": [[250, 25.2]],
    });
    Format { key: "prap_gaze_checkpoint", version: 1 }
        .write(file.path(), &header, &tensors)
        .unwrap();
    let (progress, stored) = prap_gaze::research::train::checkpoint::read(file.path()).unwrap();
    let (first, stored) = (migrated(&weights), with_four_outputs(stored));
    assert_eq!((progress.step, progress.recipe.replicas, stored), (250, 2, tensors));
    assert_eq!(progress.description, Description { sigma: progress.description.sigma, ..first });
}

#[test]
fn the_export_to_openvino_gives_what_libtorch_gives() {
    let resnet50 = [
        "size=[72, 56]",
        "widths=[16, 32, 32, 64, 64]",
        "bottlenecks=[2, 1, 1, 2]",
        "pyramid_width=16",
    ];
    let odd = [
        "size=[50, 37]",
        "mirrored_halves=false",
        "pyramid_levels=2",
        "heads=4",
        "attention_blocks=1",
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    tch::manual_seed(4);
    for (preset, design) in
        [(Preset::Compact, &[][..]), (Preset::Compact, &odd), (Preset::Paper, &resnet50)]
    {
        let design: Vec<_> = design.iter().map(ToString::to_string).collect();
        let model = Model::untrained(Description::of(preset).with(&design).unwrap(), Device::Cpu);
        for (name, mut weight) in model.tensors() {
            let noise = weight.rand_like() - 0.5;
            let changed = if name.starts_with("linear") {
                noise * 1e-3
            } else {
                &weight * (0.6 + noise * 0.4) + weight.rand_like() * 0.004
            };
            tch::no_grad(|| weight.copy_(&changed));
        }
        model.save(file.path()).unwrap();
        let count = 3 * model.description.normalization.samples() as i64;
        let pixels =
            Vec::<f32>::try_from(Tensor::randn([count], (Kind::Float, Device::Cpu))).unwrap();
        let expected = model.predict(&pixels, Kind::Float).unwrap();
        let found =
            Predictor::load(file.path(), DeviceChoice::Cpu).unwrap().predict(&pixels).unwrap();
        // Against how much the faces differ from each other.
        let spread = expected[0].angles.degrees_to(expected[1].angles);
        assert_eq!(found.len(), 3);
        for (a, b) in expected.iter().zip(found) {
            assert!(
                a.angles.degrees_to(b.angles) < 0.01 * spread,
                "{design:?}: {a:?} {b:?} {spread}"
            );
            assert!(
                (a.sigma_deg / b.sigma_deg - 1.0).abs() < 1e-4
                    && (a.closed_probability - b.closed_probability).abs() < 1e-4
            );
        }
    }
}
