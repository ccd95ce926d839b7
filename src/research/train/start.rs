//! The network that a run starts with: random, with an ImageNet backbone, or from a weights file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tch::Device;
use ureq::tls::{RootCerts, TlsConfig};

use super::Recipe;
use super::widen::widened;
use crate::network::tensor_file::{self, Arrays};
use crate::network::torch::{Model, restore};
use crate::network::{Description, RARE_LOGIT};
use crate::support::atomic_file::{self, Readers};

/// Models on Hugging Face, and the SHA-256 of their `model.safetensors`.
const BACKBONES: [(&str, &str); 2] = [
    ("timm/resnet18.a1_in1k", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"),
    ("timm/resnet50.a1_in1k", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"),
];

pub fn first_model(recipe: &Recipe, device: Device) -> Result<Model> {
    let mut model = match &recipe.start_from {
        Some(weights) => trained_model(weights, recipe, device)?,
        None => new_model(recipe, device)?,
    };
    if recipe.eye_labels.is_some() {
        model.description.closed_above = Description::CLOSED_ABOVE_FOR_PHOTOS;
    }
    Ok(model)
}

fn trained_model(weights: &Path, recipe: &Recipe, device: Device) -> Result<Model> {
    let given = Model::load(&weights_file(weights)?, device)?;
    let description = given.description.with(&recipe.design)?;
    let model =
        if description == given.description { given } else { widened(&given, description)? };
    // Weights of earlier versions never say lowered or hidden, and would be slow to learn it.
    if let Some(bias) = model.tensors().get_mut("linear.bias") {
        let _ = tch::no_grad(|| bias.clamp_min_(2.0 * f64::from(RARE_LOGIT)));
    }
    Ok(model)
}

fn new_model(recipe: &Recipe, device: Device) -> Result<Model> {
    let description = Description::of(recipe.preset).with(&recipe.design)?;
    let Some(name) = &recipe.backbone else { return Ok(Model::untrained(description, device)) };
    let read = || tensor_file::floats(&std::fs::read(backbone_file(name)?)?);
    let resnet = read().with_context(|| format!("cannot get the backbone {name}"))?;
    with_backbone(description, resnet, device)
        .with_context(|| format!("the backbone {name} does not fit; it needs --preset paper"))
}

/// The files of the weights that label the photos.
pub fn teachers(recipe: &Recipe) -> Result<Vec<PathBuf>> {
    let given = match &recipe.teachers[..] {
        [] => recipe.start_from.as_slice(),
        teachers => teachers,
    };
    ensure!(!given.is_empty(), "--photos needs --teacher or --start-from");
    given.iter().map(|weights| weights_file(weights)).collect()
}

fn weights_file(given: &Path) -> Result<PathBuf> {
    #[cfg(feature = "vision")]
    if given.as_os_str() == "packaged" {
        return crate::support::assets::packaged_weights();
    }
    Ok(given.to_owned())
}

fn with_backbone(mut description: Description, resnet: Arrays, device: Device) -> Result<Model> {
    if resnet.contains_key("layer1.0.conv3.weight") {
        let blocks = |level| {
            (0..)
                .take_while(|block| {
                    resnet.contains_key(&format!("layer{level}.{block}.conv3.weight"))
                })
                .count()
        };
        description.architecture.bottlenecks = Some([1, 2, 3, 4].map(blocks));
        description.architecture.widths = [64, 256, 512, 1024, 2048];
        description.check()?;
    }
    let model = Model::untrained(description, device);
    let own = model
        .tensors()
        .into_iter()
        .filter_map(|(name, tensor)| Some((name.strip_prefix("backbone.")?.to_owned(), tensor)));
    restore(own.collect(), resnet)?;
    Ok(model)
}

/// Puts all of [`BACKBONES`] into the user's cache.
pub fn fetch_backbones() -> Result<()> {
    BACKBONES.iter().try_for_each(|(name, _)| {
        backbone_file(name).map(drop).with_context(|| format!("cannot fetch {name}"))
    })
}

/// The name itself, or for one of [`BACKBONES`] its copy in the user's cache.
fn backbone_file(name: &str) -> Result<PathBuf> {
    let Some((_, sha256)) = BACKBONES.iter().find(|(known, _)| *known == name) else {
        return Ok(name.into());
    };
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = cache.context("there is no home folder")?.join("prap_gaze");
    let path = folder.join(format!("{}.safetensors", name.trim_start_matches("timm/")));
    if !path.exists() {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{hub}/{name}/resolve/main/model.safetensors");
        eprintln!("fetching {url}");
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let mut response =
            ureq::Agent::config_builder().tls_config(tls).build().new_agent().get(&url).call()?;
        let bytes = response.body_mut().with_config().limit(200 << 20).read_to_vec()?;
        let found: String =
            Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(found == *sha256, "{url} does not have the SHA-256 {sha256}");
        atomic_file::write(&path, &bytes, Readers::Anybody)?;
    }
    Ok(path)
}
