//! The cache key, and the cache in memory. The caches can change only speed.

use super::{Compiler, Image, Request, disk, includes, probe};
use crate::Result;
use crate::process::lock;
use cuda_source::standard;
use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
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

/// The right to look for one key and compile it, so that threads that ask together compile it once.
struct Turn(u128);

static TURNS: Mutex<Vec<u128>> = Mutex::new(Vec::new());
static TURN_ENDED: Condvar = Condvar::new();

impl Turn {
    fn wait_for(key: u128) -> Self {
        let turns = TURN_ENDED.wait_while(lock(&TURNS), |turns| turns.contains(&key));
        turns.unwrap_or_else(PoisonError::into_inner).push(key);
        Self(key)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&TURNS).retain(|&key| key != self.0);
        TURN_ENDED.notify_all();
    }
}

impl Compiler {
    pub(crate) fn compile(&self, request: &Request) -> Result<Arc<Image>> {
        let (key, stand_ins) = self.survey(request);
        let _turn = key.map(Turn::wait_for);
        if let Some(image) = key.and_then(recall) {
            MEMORY_HITS.fetch_add(1, Relaxed);
            return Ok(image);
        }
        if let Some((key, image)) = key.zip(key.and_then(disk::load)) {
            DISK_HITS.fetch_add(1, Relaxed);
            return Ok(remember(key, image));
        }
        COMPILED.fetch_add(1, Relaxed);
        let image = self.run(&Request { headers: [&request.headers[..], &stand_ins].concat(), ..request.clone() })?;
        // A header that changed meanwhile would leave the new code under the old key.
        let Some(key) = key.filter(|&key| self.survey(request).0 == Some(key)) else { return Ok(Arc::new(image)) };
        disk::store(key, &image);
        Ok(remember(key, image))
    }

    /// The key, if the text settles the result, and the standard headers that the request needs.
    fn survey(&self, request: &Request) -> (Option<u128>, Vec<(String, String)>) {
        let mut hasher = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), probe::SOURCE, self.nvrtc.identity(), self.toolkit, request).hash(&mut hasher);
        let survey = includes::hash_files(request, self.toolkit, &mut hasher);
        let stand_ins = standard::headers(|name| survey.lacks(name), survey.tests_version);
        stand_ins.hash(&mut hasher);
        ((!survey.unsettled).then(|| hasher.digest128()), stand_ins)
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
    let size = |entry: &(u128, Arc<Image>)| entry.1.code.len() + entry.1.log.len();
    let mut bytes: usize = recent.iter().map(size).sum();
    while bytes > MEMORY_LIMIT {
        bytes -= recent.pop_front().map_or(bytes, |entry| size(&entry));
    }
    image
}

#[cfg(test)]
mod tests {
    use super::*;
    use cuda_sys::Nvrtc;

    fn key(identity: &str, request: &Request) -> Option<u128> {
        // SAFETY: a table with no functions.
        let nvrtc = unsafe { Nvrtc::from_resolver(|_| std::ptr::null()) }.with_identity(identity);
        Compiler::new(Box::leak(Box::new(nvrtc))).survey(request).0
    }

    #[test]
    fn every_input_changes_the_key() {
        let folder = tempfile::tempdir().unwrap();
        let options = vec!["-I".into(), folder.path().display().to_string(), "--pre-include=first.h".into()];
        let source = "#if __has_include(<maybe.h>)\n#endif\nchar text[] = \"ERROR\";".into();
        let mut request = Request { source, options, ..Request::default() };
        let mut keys = vec![key("one", &request), key("two", &request)];
        for (file, text) in [("maybe.h", ""), ("first.h", "#include \"first.h\""), ("first.h", "int x;")] {
            std::fs::write(folder.path().join(file), text).unwrap();
            keys.push(key("one", &request));
        }
        request.headers.push(("memory.h".into(), String::new()));
        keys.push(key("one", &request));
        request.options.push("--gpu-architecture=sm_80".into());
        keys.push(key("one", &request));
        assert_eq!(keys.last(), Some(&key("one", &request)));
        assert_eq!(keys.iter().flatten().collect::<std::collections::HashSet<_>>().len(), 7);
    }

    #[test]
    fn a_source_whose_text_does_not_settle_the_result_has_no_key() {
        for source in ["#include NAME", "const char *built = __TIME__;"] {
            assert_eq!(key("one", &Request { source: source.into(), ..Request::default() }), None, "{source}");
        }
    }
}
