//! The CUDA runtime API under its C names, so that a program written for nvcc moves to Rust line for line.
//!
//! It is written over the driver, so it needs no `libcudart`, and it runs on the CPU emulator too.
//!
//! ```
//! use cuda_runtime::*;
//! use cuda_safe::SourceModule;
//! use std::ptr::null_mut;
//!
//! let module = SourceModule::new("__global__ void scale(float *x, float by) { x[threadIdx.x] *= by; }")?;
//! let (mut x, mut d_x) = ([1.0f32, 2.0, 3.0], null_mut::<f32>());
//! // SAFETY: as in C. Both pointers are to three floats, and three threads run.
//! unsafe {
//!     cudaMalloc(&mut d_x, size_of_val(&x))?;
//!     cudaMemcpy(d_x, x.as_ptr(), size_of_val(&x), cudaMemcpyHostToDevice)?;
//!     launch!(module, scale<<<1, 3>>>(d_x, 10))?;
//!     cudaMemcpy(x.as_mut_ptr(), d_x, size_of_val(&x), cudaMemcpyDeviceToHost)?;
//!     cudaFree(d_x)?;
//! }
//! assert_eq!(x, [10.0, 20.0, 30.0]);
//! # Ok::<(), cuda_safe::Error>(())
//! ```
//!
//! # The contract
//!
//! - **Semantics are C's.** Each thread has a current device, whose primary context it works in unless another context
//!   is current in the driver, such as a [pushed](cuda_safe::Context::push) one. The null stream is the legacy default
//!   stream. Nothing is ordered or kept alive for you.
//! - **Prototypes are CUDA 13's,** with any pointer type where C has `void *`. They work on CUDA 12 drivers too.
//! - **A call returns [`cuda_safe::Result`],** whose [`cuda_error`](CudaError::cuda_error) is what C would return. It is
//!   also kept for [`cudaGetLastError`].
//! - **Kernels and variables belong to a module:** [`launch!`] stands for `<<<>>>`, and [`symbol!`] for a kernel's or
//!   variable's name passed to a function. The module is loaded into each device that uses it.
//! - **Structs have C's fields, and their `Default` is all zeros.** A union is a struct with all its members.
//! - **Memory and streams can be handed to `cuda-safe` and back:** see [`borrow_buffer`] and [`hand_over`].

#![warn(missing_debug_implementations)]
// The names and the parameter lists are C's.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

mod device;
mod error;
mod event;
mod graph;
mod graphics;
mod handover;
mod launch;
mod memory;
mod properties;
mod reset;
mod runtime;
mod stream;
mod texture;
mod types;

// Each file's public items are the C names of one part of the API.
pub use {device::*, event::*, graph::*, graphics::*, handover::*, launch::*, memory::*, properties::*};
pub use {error::*, reset::*, stream::*, texture::*, types::*};
