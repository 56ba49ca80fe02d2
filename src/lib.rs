//! The root package owns the examples and the benchmarks; the libraries are the workspace members.

/// Runs the samples in the README and the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/installing.md")]
#[doc = include_str!("../docs/from-numpy.md")]
#[doc = include_str!("../docs/mistakes.md")]
#[doc = include_str!("../docs/kernels.md")]
#[doc = include_str!("../docs/rust-kernels.md")]
#[doc = include_str!("../docs/streams-and-memory.md")]
#[doc = include_str!("../docs/textures.md")]
#[doc = include_str!("../docs/advanced.md")]
#[doc = include_str!("../docs/porting-c.md")]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/exchange.md")]
#[doc = include_str!("../docs/random.md")]
#[doc = include_str!("../docs/functions.md")]
#[doc = include_str!("../docs/own-kernels.md")]
#[doc = include_str!("../docs/linear-algebra.md")]
#[doc = include_str!("../docs/contractions.md")]
#[doc = include_str!("../docs/routines.md")]
#[doc = include_str!("../docs/several-gpus.md")]
struct Manual;
