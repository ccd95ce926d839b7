//! Training pictures in safetensors files, which are read one picture at a time.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};

use super::loader::{Example, Examples, Label};
use crate::support::atomic_file::{self, Readers};

/// All but the last must have the same number of pictures.
#[derive(Default)]
pub struct Shards {
    /// Each with where its pixels start.
    files: Vec<(PathBuf, File, u64)>,
    pub labels: Vec<Label>,
    pictures_a_file: usize,
    picture_bytes: usize,
}

impl Shards {
    /// Adds the file, after making it of `examples` if it is not there.
    pub fn add(
        &mut self,
        path: &Path,
        examples: impl FnOnce() -> Result<Vec<Example>>,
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
        self.labels.extend(bytemuck::pod_collect_to_vec::<u8, Label>(&read(
            &file,
            start + first as u64,
            end - first,
        )?));
        if self.files.is_empty() {
            [self.pictures_a_file, self.picture_bytes] = pixels.shape[..].try_into()?;
        }
        self.files.push((path.to_owned(), file, start + pixels.data_offsets.0 as u64));
        Ok(())
    }
}

impl Examples for Shards {
    fn get(&self, index: usize) -> Result<Example> {
        let (path, file, start) = &self.files[index / self.pictures_a_file];
        let pixels = read(
            file,
            start + (index % self.pictures_a_file * self.picture_bytes) as u64,
            self.picture_bytes,
        );
        Ok(Example {
            pixels: pixels.with_context(|| format!("cannot read {}", path.display()))?,
            label: self.labels[index],
        })
    }
}

fn read(file: &File, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

fn write(path: &Path, examples: &[Example]) -> Result<()> {
    let pixels = Vec::from_iter(examples.iter().map(|example| example.pixels.as_slice())).concat();
    let labels: Vec<_> = examples.iter().map(|example| example.label).collect();
    let tensors = [
        (
            "pixels",
            TensorView::new(Dtype::U8, vec![labels.len(), pixels.len() / labels.len()], &pixels)?,
        ),
        (
            "labels",
            TensorView::new(Dtype::F32, vec![labels.len(), 3], bytemuck::cast_slice(&labels))?,
        ),
    ];
    atomic_file::write(path, &safetensors::serialize(tensors, None)?, Readers::Owner)
}
