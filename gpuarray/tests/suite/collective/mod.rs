//! Tests of `collective`.
