//! Tests of `function`.
