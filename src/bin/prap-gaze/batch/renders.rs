//! Where annotated copies go.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::inputs::Kind;
use crate::wrong_call::WrongCall;

/// A picture, video or bag in one of the inputs: that input's index, and the file that shows it.
pub type Shown = (usize, PathBuf);

/// The annotated copy of each, in this folder.
pub fn renders_in(folder: &Path, shown: &[Shown]) -> Result<HashMap<Shown, PathBuf>> {
    let mut taken = HashSet::new();
    let in_folder = |shown @ (_, file): &Shown| {
        let path = folder.join(file.file_name().unwrap_or_default());
        let path = if Kind::of(file) != Kind::Picture { path.with_extension("mp4") } else { path };
        match taken.insert(path.clone()) {
            true => Ok((shown.clone(), path)),
            false => Err(anyhow!("two inputs would both be rendered to {}", path.display())
                .context(WrongCall)),
        }
    };
    shown.iter().map(in_folder).collect()
}

/// `--render *.png` becomes `--render a.png b.png`, which would replace the user's `a.png`.
pub fn refuse_glob(render: &Path, input: &Path) -> Result<()> {
    let words: Vec<_> = std::env::args_os().map(PathBuf::from).collect();
    let are_adjacent = words.windows(2).any(|pair| pair == [render, input]);
    let are_alike = (render.parent(), render.extension()) == (input.parent(), input.extension());
    if are_adjacent && are_alike && render.exists() {
        let (render, input) = (render.display(), input.display());
        return Err(anyhow!(
            "{render} exists, and may be meant as an input. To replace it, put --render after {input}"
        )
        .context(WrongCall));
    }
    Ok(())
}
