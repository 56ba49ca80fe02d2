//! The array library through its public API, on whichever device `CUDA_SAFE_DEVICE` picks.

mod algorithms;
mod own_kernels;
mod random;
