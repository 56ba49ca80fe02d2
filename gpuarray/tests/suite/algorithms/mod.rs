//! Tests of `algorithms`.
