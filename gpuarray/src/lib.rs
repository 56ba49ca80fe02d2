//! Strided arrays on the GPU, whose expressions fuse into tuned kernels.
//!
//! ```
//! use gpuarray::prelude::*;
//!
//! let x = GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?;
//! let y = GpuArray::<f32>::ones([3])?;
//! let z = (2.0 * &x + &y).eval()?; // one kernel, no temporary
//! assert_eq!(z.to_vec()?, [3.0, 5.0, 7.0]);
//! assert_eq!((&z - &x).max().item()?, 4.0);
//! # Ok::<(), gpuarray::Error>(())
//! ```
//!
//! # The contract
//!
//! - A [`GpuArray`] owns its memory; a [`View`] or [`ViewMut`] borrows it. Operators and methods build an [`Expr`], and
//!   [`Expr::eval`], [`GpuArray::assign`] or [`GpuArray::update`] runs it. Only reads to the host wait.
//! - Types are as in Rust: arrays never promote, and [`cast`](GpuArray::cast) is free. Values are as in NumPy.
//! - Fusion never changes an elementwise result. Reductions repeat bit for bit on the same layouts and device.
//! - Bad input is an [`Error`] that names the cause. Kernels stay in bounds whatever the data.
//! - Arrays are made in the current [`cuda_safe::Context`], and work runs on the current stream of its operands' context.

#[macro_use]
mod forms;
#[macro_use]
mod library_table;

mod array;
mod codegen;
mod dispatch;
mod dtype;
mod eval;
#[macro_use]
mod expr;
mod layout;
mod location;
mod plan;

mod algorithms;
mod collective;
mod exchange;
mod fft;
mod function;
mod gradient;
mod linalg;
mod loops;
mod own_kernels;
mod random;
mod rust;
mod sparse;
mod windows;

pub use algorithms::{Running, Unique};
pub use array::{GpuArray, View, ViewMut, WithStrides};
pub use collective::{Communicator, CommunicatorId, Reduce, World, nccl_version};
pub use cuda_safe::{self, Element, Error, Result};
pub use dtype::{Bits, DType, Integer, Number, Ordered, Scalar};
pub use eval::{Download, Eval, Plan, Update};
pub use exchange::{Copying, DynArray, RawParts, dlpack};
#[cfg(feature = "npz")]
pub use exchange::{NpzEntry, NpzReader, NpzWriter};
pub use expr::{Edge, Expr, Exprs, Float, HostMath, Inexact, MAX_NODES, Operand, Part, Zip, concatenate, stack};
pub use expr::{broadcast_arrays, broadcast_shapes, meshgrid, meshgrid_ij};
pub use fft::{Fft, FftNorm, cufft_version, fftfreq, next_fast_len, rfftfreq};
pub use function::{Bind, Elements, Function, Op, OpCall, Shared, Updates, map};
pub use gradient::{custom_gradient, jvp, vjp};
pub use half::{bf16, f16};
pub use layout::{Index, MAX_RANK, NewAxis, Order};
pub use linalg::{Matmul, Norm, Solver, Triangle, cublas_version, cusolver_version, einsum, einsum_with};
pub use loops::{WHILE_LOOP_LIMIT, for_loop, scan, while_loop, while_loop_with_limit};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::Complex;
pub use own_kernels::{ArrayArgs, ElementwiseKernel, ReductionKernel, ScanKernel};
pub use random::{Generator, Sobol};
pub use rust::Apply;
pub use sparse::{ConjugateGradient, Csr, Solution};
pub use windows::{Boundary, Interpolation, Overlap};

/// What nearly every program needs.
pub mod prelude {
    pub use crate::{Eval, Expr, GpuArray, NewAxis, Update, View, ViewMut, s};
}
