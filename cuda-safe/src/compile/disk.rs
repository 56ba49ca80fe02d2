//! The cache on disk. Any failure is a miss.
//!
//! An entry is a checksum followed by length-prefixed fields, and appears by rename. Entries are spread over sixteen
//! folders, each bounded on its own, so that a store looks at only a few.

use super::{Image, Symbol};
use crate::process::notice;
use std::fs::{self, DirBuilder, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use xxhash_rust::xxh3::xxh3_128;

const SHARDS: u64 = 16;
const DEFAULT_MIB: u64 = 512;
const SUFFIX: &str = ".kernel";

struct Settings {
    folder: PathBuf,
    shard_bytes: u64,
}

static SETTINGS: LazyLock<Option<Settings>> = LazyLock::new(|| {
    let path = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let base =
        || path("XDG_CACHE_HOME").or_else(|| path("LOCALAPPDATA")).or_else(|| Some(path("HOME")?.join(".cache")));
    let folder = path("CUDA_SAFE_CACHE_DIR").or_else(|| Some(base()?.join("cuda-safe")))?;
    let mib = path("CUDA_SAFE_CACHE_MIB").map_or(DEFAULT_MIB, |value| parse_bound(&value.to_string_lossy()));
    let shard_bytes = mib.saturating_mul((1 << 20) / SHARDS);
    (mib > 0).then_some(Settings { folder: std::path::absolute(folder).ok()?, shard_bytes })
});

/// A bad value is no error, since the cache can change only speed.
fn parse_bound(value: &str) -> u64 {
    value.trim().parse().unwrap_or_else(|_| {
        notice(&format!("CUDA_SAFE_CACHE_MIB is `{value}`, but must be a whole number; using {DEFAULT_MIB}"));
        DEFAULT_MIB
    })
}

impl Settings {
    fn entry(&self, key: u128) -> (PathBuf, PathBuf) {
        let shard = self.folder.join(format!("{:x}", key % u128::from(SHARDS)));
        let file = shard.join(format!("{key:032x}{SUFFIX}"));
        (shard, file)
    }
}

/// Entries are code that we run, so nobody else may be able to write them.
fn is_private(folder: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // SAFETY: takes no argument and cannot fail.
        let user = unsafe { libc::geteuid() };
        folder.metadata().is_ok_and(|metadata| metadata.uid() == user && metadata.mode() & 0o022 == 0)
    }
    #[cfg(not(unix))]
    folder.is_dir()
}

pub(super) fn load(key: u128) -> Option<Image> {
    let settings = SETTINGS.as_ref()?;
    let ((shard, path), mut bytes) = (settings.entry(key), Vec::new());
    let mut file = (is_private(&settings.folder) && is_private(&shard)).then(|| File::open(path).ok())??;
    file.read_to_end(&mut bytes).ok()?;
    // Eviction goes by this time.
    _ = file.set_modified(SystemTime::now());
    decode(key, &bytes)
}

pub(super) fn store(key: u128, image: &Image) -> Option<()> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let settings = SETTINGS.as_ref()?;
    let (shard, path) = settings.entry(key);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true);
    for folder in [&settings.folder, &shard] {
        builder.create(folder).ok().filter(|()| is_private(folder))?;
    }
    let draft = shard.join(format!("{key:032x}-{}-{}{SUFFIX}", std::process::id(), COUNTER.fetch_add(1, Relaxed)));
    let mut file = File::create_new(&draft).ok()?;
    let written = file.write_all(&encode(key, image));
    drop(file);
    if written.and_then(|()| fs::rename(&draft, path)).is_err() {
        _ = fs::remove_file(draft);
    }
    evict(&shard, settings.shard_bytes)
}

/// Removes the longest unused entries, and with them the drafts of processes that died.
fn evict(shard: &Path, limit: u64) -> Option<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|_| entry.file_name().to_string_lossy().ends_with(SUFFIX))?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(shard).ok()?.flatten().filter_map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > limit {
            _ = fs::remove_file(path);
        }
    }
    Some(())
}

fn encode(key: u128, image: &Image) -> Vec<u8> {
    let names = image.symbols.iter().flat_map(|symbol| [&symbol.name, &symbol.lowered, &symbol.signature]);
    let mut body = Vec::new();
    for field in [&image.code[..], image.log.as_bytes()].into_iter().chain(names.map(String::as_bytes)) {
        body.extend_from_slice(&(field.len() as u64).to_le_bytes());
        body.extend_from_slice(field);
    }
    // With the key mixed in, an entry under another's name fails too.
    [&(xxh3_128(&body) ^ key).to_le_bytes()[..], &body].concat()
}

fn decode(key: u128, bytes: &[u8]) -> Option<Image> {
    let (checksum, mut body) = bytes.split_first_chunk()?;
    if u128::from_le_bytes(*checksum) != xxh3_128(body) ^ key {
        return None;
    }
    let mut fields = Vec::new();
    while let Some((len, rest)) = body.split_first_chunk() {
        let (field, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*len)).ok()?)?;
        fields.push(field);
        body = rest;
    }
    let text = |field: &[u8]| String::from_utf8_lossy(field).into_owned();
    let ([code, log], names) = fields.split_first_chunk()?;
    let symbol = |names: &[&[u8]]| Symbol { name: text(names[0]), lowered: text(names[1]), signature: text(names[2]) };
    Some(Image { code: code.to_vec(), log: text(log), symbols: names.chunks_exact(3).map(symbol).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_under_its_own_key_decodes() {
        let symbol = Symbol { name: "f".into(), lowered: "_Z1fv".into(), signature: String::new() };
        let image = Image { code: vec![1, 2, 3], log: "warning".into(), symbols: vec![symbol] };
        let bytes = encode(7, &image);
        assert_eq!(decode(7, &bytes), Some(image));
        assert_eq!(decode(8, &bytes), None);
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            assert_eq!((decode(7, &changed), decode(7, &bytes[..index])), (None, None));
        }
    }

    #[test]
    fn eviction_keeps_the_newest_and_leaves_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["notes.txt", "old.kernel", "middle.kernel", "new.kernel"];
        for (age, name) in names.iter().enumerate() {
            let mut file = File::create(folder.path().join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(age as u64)).unwrap();
        }
        evict(folder.path(), 250).unwrap();
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true]);
    }
}
