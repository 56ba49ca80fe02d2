//! DLPack: arrays to and from PyTorch, CuPy, JAX and others, with no copy.
//!
//! [`to_dlpack`](crate::GpuArray::to_dlpack) and its kin make a [`Tensor`], and
//! [`DynArray::from_dlpack`](crate::DynArray::from_dlpack) takes one. The memory lives until both sides have let go.
//!
//! ```
//! use gpuarray::dlpack::{Abi, Consumer, Tensor};
//! use gpuarray::{Copying, DynArray, GpuArray};
//!
//! let mut ours = GpuArray::from_slice(&[1, 2, 3])?;
//! let pointer = ours.to_dlpack_mut(Abi::Versioned, &Consumer::Host)?.into_raw();
//! drop(ours);
//! // SAFETY: the pointer is to a managed tensor of that ABI, and nothing else uses the memory.
//! let back = unsafe { DynArray::from_dlpack(Tensor::from_raw(pointer, Abi::Versioned)?, Copying::Never) }?;
//! assert_eq!(back.view::<i32>()?.to_vec()?, [1, 2, 3]);
//! # Ok::<(), gpuarray::Error>(())
//! ```

mod export;
mod import;
mod protocol;
mod structs;
mod tensor;

pub use protocol::{Consumer, device, stream_for_producer};
pub use tensor::{Abi, Tensor};
