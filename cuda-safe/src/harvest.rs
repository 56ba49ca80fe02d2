//! Keeps the source of every [`Routine`](crate::raw::Routine), for `ci/architectures` to compile for each card.
//!
//! Not a stable API: it serves `gpuarray`, which is released with this crate.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::LazyLock;

static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("CUDA_SAFE_HARVEST_DIR").filter(|path| !path.is_empty()).map(PathBuf::from));

/// Whether sources are being kept.
pub fn is_on() -> bool {
    FOLDER.is_some()
}

/// Writes a kernel to a file, whose first line says how it is compiled and launched. No failure here stops a program.
///
/// `made_for` is `gpu`, `cpu` or `any`, and `threads` is the size of a block, or 0 if that is not known.
pub fn keep(made_for: &str, entry: &str, threads: usize, options: &[&str], source: &str) {
    let Some(folder) = &*FOLDER else { return };
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let name: String =
        entry.chars().filter(|&letter| letter.is_ascii_alphanumeric() || letter == '_').take(64).collect();
    let path = folder.join(format!("{name}-{:016x}.{made_for}.cu", hasher.finish()));
    if !path.exists() {
        let text = format!("// {entry} {threads} {}\n{source}", options.join(" "));
        _ = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, text));
    }
}
