//! Tests of `own_kernels`.
