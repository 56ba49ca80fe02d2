//! Compiled functions, shared variables and custom operations.
