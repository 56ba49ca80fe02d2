//! The cache key, and the cache in memory. The caches can change only speed.

use super::{Compiler, Image, Request, disk, includes, probe};
use crate::Result;
use crate::process::lock;
use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::Xxh3;

const MEMORY_LIMIT: usize = 64 << 20;

/// The most recently used last.
static RECENT: Mutex<VecDeque<(u128, Arc<Image>)>> = Mutex::new(VecDeque::new());
static COMPILED: AtomicU64 = AtomicU64::new(0);
static MEMORY_HITS: AtomicU64 = AtomicU64::new(0);
static DISK_HITS: AtomicU64 = AtomicU64::new(0);

/// How this process's requests for compiled code were served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompileStats {
    /// By the compiler, whether it succeeded or not.
    pub compiled: u64,
    /// From the cache in memory.
    pub memory_hits: u64,
    /// From the cache on disk.
    pub disk_hits: u64,
}

/// Counts the compilations and cache hits of this process, on all threads.
pub fn compile_stats() -> CompileStats {
    CompileStats {
        compiled: COMPILED.load(Relaxed),
        memory_hits: MEMORY_HITS.load(Relaxed),
        disk_hits: DISK_HITS.load(Relaxed),
    }
}

impl Compiler {
    pub(crate) fn compile(&self, request: &Request) -> Result<Arc<Image>> {
        let key = self.key(request);
        if let Some(image) = key.and_then(recall) {
            MEMORY_HITS.fetch_add(1, Relaxed);
            return Ok(image);
        }
        if let Some((key, image)) = key.zip(key.and_then(disk::load)) {
            DISK_HITS.fetch_add(1, Relaxed);
            return Ok(remember(key, image));
        }
        COMPILED.fetch_add(1, Relaxed);
        let image = self.run(request)?;
        // A header that changed meanwhile would leave the new code under the old key.
        let Some(key) = key.filter(|&key| self.key(request) == Some(key)) else { return Ok(Arc::new(image)) };
        disk::store(key, &image);
        Ok(remember(key, image))
    }

    fn key(&self, request: &Request) -> Option<u128> {
        let mut hasher = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), probe::SOURCE, self.nvrtc.identity(), self.toolkit, request).hash(&mut hasher);
        includes::hash_files(request, self.toolkit, &mut hasher)?;
        Some(hasher.digest128())
    }
}

fn recall(key: u128) -> Option<Arc<Image>> {
    let mut recent = lock(&RECENT);
    let index = recent.iter().rposition(|entry| entry.0 == key)?;
    let (_, image) = recent.remove(index)?;
    recent.push_back((key, image.clone()));
    Some(image)
}

fn remember(key: u128, image: Image) -> Arc<Image> {
    let (mut recent, image) = (lock(&RECENT), Arc::new(image));
    recent.push_back((key, image.clone()));
    let mut bytes: usize = recent.iter().map(|entry| entry.1.code.len()).sum();
    while bytes > MEMORY_LIMIT {
        bytes -= recent.pop_front().map_or(bytes, |entry| entry.1.code.len());
    }
    image
}
