//! Safe CUDA: contexts, memory, streams and kernels compiled at run time.
//!
//! ```
//! use cuda_safe::{In, Launch, Out, SourceModule};
//!
//! let module = SourceModule::new(
//!     "__global__ void square(float *out, const float *in, int n) {
//!          int i = blockIdx.x * blockDim.x + threadIdx.x;
//!          if (i < n) out[i] = in[i] * in[i];
//!      }",
//! )?;
//! let mut out = [0.0f32; 3];
//! // SAFETY: the kernel touches 3 elements of each array and writes only `out`.
//! unsafe { module.kernel("square")?.launch(&Launch::for_elements(3), (Out(&mut out), In(&[1.0f32, 2.0, 3.0]), 3)) }?;
//! assert_eq!(out, [1.0, 4.0, 9.0]);
//! # Ok::<(), cuda_safe::Error>(())
//! ```
//!
//! The [`guide`] has the manual. Start with [kernels in CUDA C](guide::kernels), [kernels in
//! Rust](guide::rust_kernels), or the table for those who come [from PyCUDA](guide::from_pycuda).
//!
//! # Where things are
//!
//! | to | use |
//! | --- | --- |
//! | choose a device | [`Device`], [`Context`] |
//! | hold data | [`DeviceBuffer`] and its [slices](DeviceSlice), [`PinnedBuffer`], [`ManagedBuffer`], [`PitchedBuffer`], [`GrowableBuffer`] |
//! | compile or load code | [`SourceModule`], [`SourceBuilder`], [`Module`], [`Linker`] |
//! | launch a kernel | [`Kernel::launch`], [`Launch`], [`Args`] |
//! | write a kernel in Rust | `#[kernel]`, [`RustKernel`], [`thread`] |
//! | overlap and time work | [`Stream`], [`Event`], [`Completion`] |
//! | launch at less cost | [`Graph`], [`batch()`] |
//! | sample images | [`CudaArray`], [`Texture`], [`Surface`] |
//! | share with others | [`IpcMemoryHandle`], [`gl`], [`raw`], [`sys`] |
//! | find what is wrong | [`load_report`], [`profiling`], and `CUDA_SAFE_CHECK` [below](#environment) |
//!
//! # The contract
//!
//! - **Things are made in the current context, and remember it.** That is the top of this thread's stack of
//!   [contexts](Context::push) and [streams](Stream::push), or else the primary context of [`Device::auto`]. Work runs in
//!   its operands' context, on the topmost stream pushed for it. Mixing contexts is an error.
//! - **Everything is `Send + Sync`, and may be dropped in any order,** also while the device still uses it. No call
//!   changes which context is current in the driver, except a push.
//! - **[Streams](Stream) order themselves.** Work waits for another stream only if it conflicts with work there, and
//!   may then wait for all that this stream has been given.
//! - **Launches and copies do not wait, except reads to the host.** A copy from or to a borrowed slice is done with the slice on return.
//! - **Launching a [kernel](Kernel::launch) is `unsafe`, and checked anyway,** against its real parameter types.
//!   A [kernel in Rust](RustKernel) launches safely.
//! - **Every failure is an [`Error`].** After a fault in a kernel, every call in its context returns that first cause.
//!
//! # Errors
//!
//! Each call lists the errors that are its own. These can come from any call that they apply to:
//!
//! | error | cause |
//! | --- | --- |
//! | [`Error::Driver`] | The driver refuses a call, or reports a fault of earlier work |
//! | [`Error::OutOfMemory`] | An allocation fails even after the pool gave back its cache |
//! | [`Error::Library`] | The driver or NVRTC is missing |
//! | [`Error::Argument`] | The operands belong to different contexts, a size overflows, or the host holds a guard on memory that the work uses |
//! | [`Error::Index`], [`Error::Panic`] | A kernel in Rust failed, and what it wrote is read |
//! | [`Error::Data`] | The host reads bits that are not valid for the element type |
//! | [`Error::Check`] | Under `CUDA_SAFE_CHECK`, a kernel faults or writes outside an allocation |
//! | [`Error::Capture`] | A call waits, or does something else that a [`Graph`] cannot record, while one is captured |
//! | [`Error::Callback`] | A host callback uses the device |
//! | [`Error::Forked`] | The process was forked after its first use of CUDA |
//!
//! # Environment
//!
//! | variable | effect |
//! | --- | --- |
//! | `CUDA_SAFE_DEVICE` | the default device: `gpu`, `gpu:N` or `cpu` |
//! | `CUDA_SAFE_CHECK=1` | guard bands round allocations and a wait after each launch, to find a kernel's stray writes |
//! | `CUDA_SAFE_CACHE_DIR` | the folder for compiled code, in place of `cuda-safe` in the user's cache folder |
//! | `CUDA_SAFE_CACHE_MIB` | that folder's bound, 512 by default; 0 turns the disk cache off |

#![warn(missing_debug_implementations)]

mod c_type;
mod compile;
mod element;
mod error;
pub mod gl;
mod graph;
mod graph_loop;
mod growable;
#[doc(hidden)]
pub mod harvest;
mod module;
mod process;
pub mod profiling;
pub mod raw;
#[doc(hidden)]
pub mod runtime_support;
mod rust;
mod state;
mod tensor_map;
mod texture;
mod transfer;
pub mod vector;

// In the order in which rustdoc shows their methods.
mod device;
mod stream;
mod context;
mod memory;
mod launch;
mod green;
mod ipc;

// The root package runs the manual's samples. A checkout on Windows may lack the symbolic link to it.
#[cfg(all(doc, not(doctest), not(windows)))]
pub mod guide;

pub use cuda_sys as sys;
pub use {bytemuck, half, num_complex, num_traits};

#[cfg(feature = "macros")]
pub use cuda_macros::{device, kernel};
#[doc(hidden)]
pub use rust::support as __rust;

pub use compile::{CompileStats, compile_stats};
pub use context::batch::batch;
pub use context::{CacheConfig, Context, Limit, MemoryInfo, Pushed, Stream};
pub use device::{Device, load_report};
pub use element::{DevicePtr, Element};
pub use error::{Error, Result};
pub use graph::Graph;
pub use green::GreenContext;
pub use growable::GrowableBuffer;
pub use ipc::{IpcEvent, IpcEventHandle, IpcMemoryHandle};
pub use launch::{Aliased, ArgList, Args, Dim3, Extent, In, InOut, Launch, Null, Out, Uses, Value};
pub use memory::{Advice, Location, ManagedBuffer, PinnedBuffer, ReadGuard, WriteGuard};
pub use memory::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Download, PitchedBuffer, Placement};
pub use module::{Global, Kernel, KernelAttributes, LinkedModule, Linker, Module, SourceBuilder, SourceModule};
pub use rust::{Arguments, DeviceFunction, Fits, NdSlice, NdSliceMut, Plain, RustKernel, Shaped, thread};
pub use state::PoolStats;
pub use stream::{Completion, Event, OnStream};
pub use tensor_map::{TensorMap, Tiling};
pub use texture::{AddressMode, ArrayShape, CudaArray, Filter, Sampling, Surface, Texel, Texture};
