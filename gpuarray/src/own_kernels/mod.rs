//! Kernels from a user's own lines of C.
