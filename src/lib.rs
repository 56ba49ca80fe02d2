//! The root package owns the examples and the benchmarks; the libraries are the workspace members.

/// Runs the samples in the README and in the pages on arrays.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/exchange.md")]
#[doc = include_str!("../docs/random.md")]
#[doc = include_str!("../docs/functions.md")]
#[doc = include_str!("../docs/own-kernels.md")]
#[doc = include_str!("../docs/linear-algebra.md")]
struct Manual;
