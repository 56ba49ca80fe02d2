//! The toolkit's headers that device code can have, and the words that show a need for them.
//!
//! A file often includes one for its host code alone. Leaving it out then saves seconds, and lets the file load where
//! that library is not installed.

use rustc_hash::FxHashSet;

const HALF: &[&str] = &["*half*"];
const BFLOAT: &[&str] = &["*half*", "*bfloat16*"];
const COMPLEX: &[&str] = &["*cu*Complex*", "cuC*"];

/// A header's name and the words of it, as patterns.
const DEVICE: &[(&str, &[&str])] = &[
    ("cuda_fp16.h*", HALF),
    ("cuda_bf16.h*", BFLOAT),
    ("cuda_fp*", &["*half*", "*bfloat16*", "__nv_*"]),
    ("mma.h", &["nvcuda", "*half*", "*bfloat16*"]),
    ("cuComplex.h", COMPLEX),
    ("math_constants.h", &["CUDART_*"]),
    ("cooperative_groups*", &["cooperative_groups"]),
    ("cuda_pipeline*", &["__pipeline_*", "nvcuda"]),
    ("cuda_awbarrier*", &["__mbarrier_*", "nvcuda"]),
    ("curand_*kernel.h", &["curand*"]),
    ("cuda/*", &["cuda"]),
    ("nv/*", &["NV_*", "nv"]),
    ("cub/*", &["cub"]),
    ("thrust/complex.h", &["complex"]),
    ("thrust/pair.h", &["pair", "make_pair"]),
    ("thrust/tuple.h", &["tuple", "make_tuple"]),
    ("thrust/functional.h", &["plus", "minus", "multiplies", "minimum", "maximum", "less", "greater"]),
    ("gpuarray/complex.h", &["gpuarray"]),
];

/// Headers for the host that include some of the above.
const HOST: &[(&str, &[&str])] = &[
    ("cublas*.h", &["cuda_fp16.h", "cuda_bf16.h", "cuComplex.h"]),
    ("cusparse*.h", &["cuda_fp16.h", "cuComplex.h"]),
    ("cusolver*.h", &["cuda_fp16.h", "cuComplex.h"]),
    ("cufft*.h", &["cuComplex.h"]),
    ("nccl.h", &["cuda_fp16.h", "cuda_bf16.h"]),
    ("thrust/*", &[]),
];

/// The namespaces of those libraries, which a `using namespace` may name.
pub(super) const NAMESPACES: [&str; 5] = ["cooperative_groups", "nvcuda", "cuda", "cub", "gpuarray"];

/// Whether `text` fits `pattern`, in which `*` stands for anything.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn look_up(table: &[(&str, &'static [&'static str])], header: &str) -> Option<&'static [&'static str]> {
    table.iter().find(|(pattern, _)| fits(pattern, header)).map(|entry| entry.1)
}

/// Whether `header` belongs to one of NVIDIA's libraries, wherever it lies. A project may have a `cuda/` of its own, or
/// a `cublas_helper.h`, so this goes by how the toolkit names its files.
pub(crate) fn is_library(header: &str) -> bool {
    match header.split_once('/') {
        Some(("cuda" | "nv", rest)) => !rest.contains('.'),
        Some((folder, _)) => matches!(folder, "cub" | "thrust" | "cooperative_groups"),
        None => look_up(DEVICE, header).is_some(),
    }
}

pub(super) fn is_known(header: &str) -> bool {
    look_up(DEVICE, header).or(look_up(HOST, header)).is_some()
}

/// Whether `word` could be one that a library declares.
pub(super) fn declares(word: &str) -> bool {
    [BFLOAT, COMPLEX, &NAMESPACES, &["curandState*", "thrust"]]
        .iter()
        .copied()
        .flatten()
        .any(|pattern| fits(pattern, word))
}

/// Answers which headers device code with these words needs.
pub(super) struct Needs<'a> {
    patterns: FxHashSet<&'static str>,
    /// The headers of CUB's basics, and of the block and warp primitives that it names.
    cub: Vec<String>,
    given: FxHashSet<&'a str>,
}

impl<'a> Needs<'a> {
    pub(super) fn new(words: &FxHashSet<&str>) -> Self {
        let patterns: FxHashSet<&str> = DEVICE.iter().flat_map(|entry| entry.1).copied().chain(["thrust"]).collect();
        let patterns = patterns.into_iter().filter(|pattern| words.iter().any(|word| fits(pattern, word))).collect();
        let both = ["Reduce", "Scan", "Load", "Store", "Exchange", "MergeSort"];
        let block = ["RadixSort", "RadixRank", "Histogram", "Discontinuity", "AdjacentDifference", "Shuffle"];
        let primitives =
            both.iter().chain(&block).map(|name| ("Block", name)).chain(both.iter().map(|name| ("Warp", name)));
        let cub = primitives.filter(|(scope, name)| words.contains(format!("{scope}{name}").as_str())).map(
            |(scope, name)| {
                let file = name.replace(char::is_uppercase, "_");
                let initials = name.matches(char::is_uppercase).map(str::to_lowercase);
                let file: String =
                    initials.zip(file.split('_').skip(1)).map(|(first, rest)| format!("_{first}{rest}")).collect();
                format!("cub/{0}/{0}{file}.cuh", scope.to_lowercase())
            },
        );
        Self {
            patterns,
            cub: cub.chain(["cub/thread/thread_operators.cuh".into(), "cub/util_ptx.cuh".into()]).collect(),
            given: FxHashSet::default(),
        }
    }

    /// What to include in place of `header`.
    pub(super) fn headers_for(&mut self, header: &'a str) -> Vec<&str> {
        let is_needed = |header: &str| {
            look_up(DEVICE, header).is_some_and(|words| words.iter().any(|pattern| self.patterns.contains(pattern)))
                && (!header.starts_with("thrust/") || self.patterns.contains("thrust"))
        };
        match look_up(HOST, header) {
            _ if !self.given.insert(header) => Vec::new(),
            // NVRTC cannot compile the whole of CUB.
            _ if is_needed(header) && (header == "cub/cub.cuh" || header.starts_with("cub/device/")) => {
                self.cub.iter().map(String::as_str).collect()
            }
            _ if is_needed(header) && header == "thrust/complex.h" => vec!["gpuarray/thrust_complex.h"],
            _ if is_needed(header) => vec![header],
            included => included.unwrap_or_default().iter().copied().filter(|header| is_needed(header)).collect(),
        }
    }
}
