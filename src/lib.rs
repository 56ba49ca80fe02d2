//! The root package owns the examples and the benchmarks; the libraries are the workspace members.
