//! Training pictures in safetensors files, which are read one picture at a time.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};

use super::loader::{Example, Examples};
use crate::research::synth::Dice;
use crate::support::atomic_file::{self, Readers};

/// Pictures with `N` numbers each. All files but the last must have the same number of pictures.
#[derive(Default)]
pub struct Shards<const N: usize = 4> {
    /// Each with where its pixels start.
    files: Vec<(PathBuf, File, u64)>,
    pub labels: Vec<[f32; N]>,
    pictures_a_file: usize,
    picture_bytes: usize,
}

impl<const N: usize> Shards<N> {
    /// Adds the file, after making it of `examples` if it is not there.
    pub fn add(
        &mut self,
        path: &Path,
        examples: impl FnOnce() -> Result<Vec<(Vec<u8>, [f32; N])>>,
    ) -> Result<()> {
        if !path.exists() {
            let examples = examples()?;
            write(path, &examples)?;
        }
        self.open(path).with_context(|| {
            format!("cannot read {}; delete it to have it made again", path.display())
        })
    }

    fn open(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path)?;
        let length = u64::from_le_bytes(read(&file, 0, 8)?[..].try_into()?);
        ensure!(length < 4096, "it is another kind of file");
        let (header, start): (Metadata, _) =
            (serde_json::from_slice(&read(&file, 8, length as usize)?)?, 8 + length);
        ensure!(file.metadata()?.len() == start + header.data_len() as u64, "it is cut short");
        let (pixels, labels) =
            header.info("pixels").zip(header.info("labels")).context("it has no pictures")?;
        let (first, end) = labels.data_offsets;
        ensure!(labels.shape.last() == Some(&N), "its labels are of another kind");
        let numbers: Vec<f32> =
            bytemuck::pod_collect_to_vec(&read(&file, start + first as u64, end - first)?);
        self.labels.extend(numbers.as_chunks().0);
        if self.files.is_empty() {
            [self.pictures_a_file, self.picture_bytes] = pixels.shape[..].try_into()?;
        }
        self.files.push((path.to_owned(), file, start + pixels.data_offsets.0 as u64));
        Ok(())
    }

    pub fn pixels(&self, index: usize) -> Result<Vec<u8>> {
        let (path, file, start) = &self.files[index / self.pictures_a_file];
        let pixels = read(
            file,
            start + (index % self.pictures_a_file * self.picture_bytes) as u64,
            self.picture_bytes,
        );
        pixels.with_context(|| format!("cannot read {}", path.display()))
    }
}

impl Examples for Shards {
    fn get(&self, index: usize, _: &mut Dice) -> Result<Example> {
        Ok(Example { pixels: self.pixels(index)?, label: self.labels[index].into() })
    }
}

fn read(file: &File, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

fn write<const N: usize>(path: &Path, examples: &[(Vec<u8>, [f32; N])]) -> Result<()> {
    let pixels = Vec::from_iter(examples.iter().map(|(pixels, _)| pixels.as_slice())).concat();
    let labels: Vec<_> = examples.iter().map(|(_, label)| *label).collect();
    let tensors = [
        (
            "pixels",
            TensorView::new(Dtype::U8, vec![labels.len(), pixels.len() / labels.len()], &pixels)?,
        ),
        (
            "labels",
            TensorView::new(
                Dtype::F32,
                vec![labels.len(), N],
                bytemuck::cast_slice(labels.as_flattened()),
            )?,
        ),
    ];
    atomic_file::write(path, &safetensors::serialize(tensors, None)?, Readers::Owner)
}
