//! Strided arrays on the GPU, whose expressions fuse into tuned kernels.
//!
//! It is NumPy's model in Rust. Operators and methods record an expression, and evaluating it compiles and launches as
//! few kernels as it takes. Building needs no CUDA toolkit, and with no GPU the same code runs on the CPU.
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
//! The [`guide`] has the manual. Start with its [tutorial](guide::tutorial), or with what differs [from
//! NumPy](guide::from_numpy) or [from PyCUDA](guide::from_pycuda).
//!
//! # Where things are
//!
//! An array takes four forms, which share most of their methods. [`GpuArray`'s page](GpuArray#finding-a-method) has
//! them in groups.
//!
//! | form | is |
//! | --- | --- |
//! | [`GpuArray`] | an array that owns its device memory |
//! | [`View`], [`ViewMut`] | a borrowed part of one, to read or to write |
//! | [`Expr`] | a computation that has not run yet |
//!
//! | to | use |
//! | --- | --- |
//! | make an array | the [constructors](GpuArray#constructors), [`meshgrid`], [`concatenate`], [`stack`] |
//! | run an expression | [`eval`](Expr::eval), [`assign`](GpuArray::assign), [`update`](GpuArray::update); [`Eval`] and [`Update`] for several at once |
//! | read the result | [`to_vec`](GpuArray::to_vec), [`item`](GpuArray::item), or print an array |
//! | see what will run | [`explain`](Expr::explain) |
//! | slice and index | [`s!`], [views](GpuArray#views), [`take`](GpuArray::take), [`filter`](GpuArray::filter), [`with_slice`](GpuArray::with_slice) |
//! | reduce and sort | [reductions](GpuArray#reductions), [sorting](GpuArray#sorting-and-searching), [quantiles](GpuArray#medians-and-quantiles), [histograms](GpuArray#histograms) |
//! | draw random numbers | [`Generator`], [`Sobol`] |
//! | filter and transform | [convolution](GpuArray#convolution-filters-and-windows), [Fourier transforms](GpuArray#fourier-transforms) |
//! | do linear algebra | [`matmul`](GpuArray::matmul), [`einsum`], [solvers](GpuArray#solvers-and-decompositions), [`Csr`], [`ConjugateGradient`] |
//! | loop on the device | [`for_loop`], [`while_loop`], [`scan`], [`map`] |
//! | differentiate | [`grad`](Expr::grad), [`vjp`], [`jvp`], [`custom_gradient`] |
//! | trace once and call often | [`Function`], [`Shared`] |
//! | write your own kernel | [`Apply`] in Rust; [`ElementwiseKernel`], [`ReductionKernel`], [`ScanKernel`] and [`Op`] in CUDA C |
//! | exchange data | [`load_npy`](GpuArray::load_npy), [`save_npy`](GpuArray::save_npy), [`dlpack`], [`DynArray`], [`RawParts`] |
//! | use several GPUs | [`to_device`](GpuArray::to_device), [`Communicator`] |
//! | write generic code | [`Scalar`], [`Number`], [`Ordered`], [`Integer`], [`Inexact`], [`Float`] |
//! | choose a device or a stream | [`cuda_safe`] |
//!
//! # The contract
//!
//! - Reads to the host wait for the device. Other calls do not, unless they say so.
//! - Types are as in Rust: arrays never promote, and [`cast`](GpuArray::cast) is free. Values are as in NumPy.
//! - Fusion never changes an elementwise result. Reductions repeat bit for bit on the same layouts and device.
//! - Bad input is an [`Error`] that names the cause. Kernels stay in bounds whatever the data.
//! - Arrays are made in the current [`cuda_safe::Context`], and work runs on the current stream of its operands'
//!   context.
//!
//! # Errors
//!
//! An error comes at one of three times:
//!
//! - **From the call,** if that returns a [`Result`].
//! - **From evaluation,** if the call returns an [`Expr`]. The expression carries the error, with the file and line of
//!   the operation, to `eval`, `assign`, `to_vec` or whatever else runs it.
//! - **From a read to the host,** if it is found on the device, where nothing waits for it. It marks the result and all
//!   that is computed from it, until the whole array is overwritten. These are [`Error::Index`] for an index that comes
//!   from data, [`Error::LinearAlgebra`], [`Error::Limit`] for a loop that does not end, [`Error::Panic`] in Rust code
//!   on the device, and [`Error::Argument`] for the weights of a random choice.
//!
//! Each call lists the errors that are its own, and a variant such as `min_axis` has those of `min`. These can come
//! from any call that they apply to:
//!
//! | error | cause |
//! | --- | --- |
//! | [`Error::Shape`] | An axis is out of range or named twice, operands do not broadcast, or a shape has more than [`MAX_RANK`] axes or a size that overflows |
//! | [`Error::Argument`] | The arrays live in different contexts |
//! | [`Error::OutOfMemory`] | The device has no room for a result or a temporary |
//! | [`Error::Capture`] | A call that waits is made while a [graph](cuda_safe::Graph) is captured |
//! | [`Error::Library`] | The driver or NVRTC is missing, or a library such as cuBLAS fails |
//! | [`Error::Compile`] | The compiler refuses a kernel |
//! | [`Error::Driver`] | The driver refuses a call, or reports a fault of earlier work |
//!
//! # Features
//!
//! | feature | default | adds |
//! | --- | --- | --- |
//! | `emu` | yes | the CPU device, for machines with no GPU |
//! | `macros` | yes | `#[kernel]` and `#[device]` |
//! | `ndarray` | no | `from_ndarray` and `to_ndarray` |
//! | `npz` | no | `NpzReader` and `NpzWriter`, for NumPy's archives, and the files of `Csr` |

#[macro_use]
mod forms;
#[macro_use]
mod library_table;

mod codegen;
mod dispatch;
mod dtype;
mod layout;
mod location;
mod plan;

// In the order in which rustdoc shows their methods.
mod eval;
mod array;
#[macro_use]
mod expr;
mod algorithms;
mod windows;
mod fft;
mod linalg;
mod gradient;
mod exchange;

mod collective;
mod function;
mod loops;
mod own_kernels;
mod random;
mod rust;
mod sparse;

// The root package runs the manual's samples. A checkout on Windows may lack the symbolic link to it.
#[cfg(all(doc, not(doctest), not(windows)))]
pub mod guide;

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
