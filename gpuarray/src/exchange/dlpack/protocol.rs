//! The devices and streams of Python's `__dlpack__` and `__dlpack_device__`.

use super::structs::{CPU, CUDA};
use crate::{Error, Result};
use cuda_safe::{Context, Stream};
use std::ptr::{null_mut, with_exposed_provenance_mut};

/// Who must find an exported array's values ready.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Consumer {
    /// Later work on this stream waits for ours. The host does not wait.
    Stream(Stream),
    /// The host waits for our work, so the values are ready for anyone.
    Host,
    /// Nothing waits: the consumer orders the work itself.
    Unordered,
}

impl Consumer {
    /// The meaning of `__dlpack__`'s `stream` argument, for an array in `context`.
    ///
    /// | `stream` | consumer |
    /// | --- | --- |
    /// | `None` | the legacy default stream; on the CPU device, the host |
    /// | 0, 1 | the legacy default stream |
    /// | 2, the per-thread stream | the legacy default stream, which that waits for |
    /// | -1 | unordered |
    /// | above 2 | the stream with this handle |
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for a number below -1.
    ///
    /// # Safety
    ///
    /// A number above 2 is a stream of `context`, as [`Stream::borrow_raw`] asks.
    pub unsafe fn from_stream_argument(context: &Context, stream: Option<i64>) -> Result<Self> {
        let raw = match stream {
            None if context.device().is_cpu() => return Ok(Self::Host),
            Some(-1) => return Ok(Self::Unordered),
            Some(number @ ..-1) => {
                return Err(Error::argument(format!("DLPack: {number} is no stream; the only negative one is -1")));
            }
            None | Some(0..=2) => null_mut(),
            Some(handle) => with_exposed_provenance_mut(handle as usize),
        };
        // SAFETY: the caller's promise, and the legacy stream lives as long as its context.
        unsafe { Stream::borrow_raw(context, raw) }.map(Self::Stream)
    }
}

/// The device type and number that `__dlpack_device__` returns for an array in `context`.
///
/// A GPU is `kDLCUDA` with its ordinal, and the CPU device is `kDLCPU`.
pub fn device(context: &Context) -> (i32, i32) {
    if context.device().is_cpu() { (CPU, 0) } else { (CUDA, context.device().ordinal() as i32) }
}

/// The `stream` argument for a producer's `__dlpack__`: this thread's current stream, or `None` on the CPU device.
///
/// Call [`from_dlpack`](crate::DynArray::from_dlpack) with the same stream current.
pub fn stream_for_producer() -> Result<Option<i64>> {
    let stream = Stream::current()?;
    Ok((!stream.context().device().is_cpu()).then(|| stream.as_raw().expose_provenance() as i64))
}
