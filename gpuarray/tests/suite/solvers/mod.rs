//! Solvers and decompositions. The emulator compiles for each kernel, so the wider sweeps are left to a GPU.

mod edges;
mod fixtures;
mod gradients;
mod host;
mod on_gpu;
mod residuals;
