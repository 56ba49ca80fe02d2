//! Handing memory and streams to `cuda-safe` and back, so that a port can move over a piece at a time.

use crate::error::{Check, Outcome, because};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, pointer};
use crate::*;
use cuda_safe::raw::Memory;
use cuda_safe::{Context, DeviceBuffer, Element, Result, Stream};
use cuda_sys::{Api, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_FOUND};
use std::sync::{Arc, OnceLock};

/// Runs `work` with the current context, and reports its failure as that of `name`.
///
/// # Safety
///
/// As for [`current_context`].
unsafe fn in_context<R>(name: &str, work: impl FnOnce(&Runtime, Context) -> Outcome<R>) -> Result<R> {
    // SAFETY: the caller's promise.
    let outcome = Runtime::bound().and_then(|api| work(&api, unsafe { api.safe_context() }?));
    outcome.map_err(|failure| failure.report(name))
}

/// The context that this thread's runtime calls work in. Push it to make `cuda-safe` follow [`cudaSetDevice`].
///
/// # Safety
///
/// If a raw driver call made that context, it outlives the result and all that is made in it.
pub unsafe fn current_context() -> Result<Context> {
    // SAFETY: the caller's promise.
    unsafe { in_context("current_context", |_, context| Ok(context)) }
}

/// A stream of the current device, also the null stream, for `cuda-safe` to send work to.
///
/// # Safety
///
/// The stream outlives the result and its clones, and is not captured meanwhile.
pub unsafe fn borrow_stream(stream: cudaStream_t) -> Result<Stream> {
    // SAFETY: the caller's promise.
    unsafe { in_context("borrow_stream", |_, context| Ok(Stream::borrow_raw(&context, stream)?)) }
}

/// [`borrow_stream`], and the last clone destroys the stream. The way back is [`Stream::as_raw`].
///
/// # Safety
///
/// The stream is of the current device, and nothing else destroys or captures it.
pub unsafe fn take_stream(stream: cudaStream_t) -> Result<Stream> {
    // SAFETY: the caller's promise.
    unsafe {
        in_context("take_stream", |api, context| {
            let taken = Stream::from_raw(&context, stream)?;
            api.forget(Kind::Stream, address(stream));
            Ok(taken)
        })
    }
}

/// `len` elements of the current device's memory as a buffer, whose work waits for what `stream` has now.
///
/// ```
/// use cuda_runtime::*;
/// use std::ptr::null_mut;
///
/// let (mut d_x, mut x) = (null_mut::<u32>(), [0u32; 4]);
/// // SAFETY: there are four elements, and the two layers take turns with them.
/// unsafe {
///     cudaMalloc(&mut d_x, 16)?;
///     cudaMemset(d_x, 0, 16)?;
///     let mut buffer = borrow_buffer(d_x, 4, null_mut())?;
///     buffer.slice_mut(2..)?.fill(7)?;
///     hand_over(&buffer, null_mut())?;
///     cudaMemcpy(x.as_mut_ptr(), d_x, 16, cudaMemcpyDeviceToHost)?;
///     cudaFree(d_x)?;
/// }
/// assert_eq!(x, [0, 0, 7, 7]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
///
/// # Errors
///
/// The elements do not lie in one allocation, or are misaligned.
///
/// # Safety
///
/// The memory is not freed while the buffer is used. Runtime calls use it only after [`hand_over`].
pub unsafe fn borrow_buffer<T: Element>(devPtr: *mut T, len: usize, stream: cudaStream_t) -> Result<DeviceBuffer<T>> {
    // SAFETY: the caller's promise.
    unsafe { in_context("borrow_buffer", |api, context| wrap(api, &context, devPtr, len, stream, ())) }
}

/// [`borrow_buffer`] for memory from [`cudaMalloc`] or [`cudaMallocManaged`], which the buffer then frees.
///
/// # Safety
///
/// As for `borrow_buffer`, and nothing else frees the memory.
pub unsafe fn take_buffer<T: Element>(devPtr: *mut T, len: usize, stream: cudaStream_t) -> Result<DeviceBuffer<T>> {
    struct Owner(&'static Api, Arc<OnceLock<u64>>);
    impl Drop for Owner {
        fn drop(&mut self) {
            // SAFETY: the memory is ours, and `cuda-safe` drops this after its last use, with the context current.
            self.1.get().map(|&address| unsafe { self.0.cuMemFree(address) });
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        in_context("take_buffer", |api, context| {
            // The owner gets the address last, so that a failure leaves the memory with the caller.
            let owned = Arc::default();
            let owner = Owner(context.device().api(), Arc::clone(&owned));
            let buffer = wrap(api, &context, devPtr, len, stream, owner)?;
            if !devPtr.is_null() && !api.forget(Kind::Device, address(devPtr)) {
                return Err(because(cudaErrorInvalidValue, format!("{devPtr:p} is not what cudaMalloc returned")));
            }
            _ = owned.set(address(devPtr));
            Ok(buffer)
        })
    }
}

/// # Safety
///
/// As for [`borrow_buffer`].
unsafe fn wrap<T: Element>(
    api: &Runtime,
    context: &Context,
    start: *mut T,
    len: usize,
    stream: cudaStream_t,
    owner: impl Send + 'static,
) -> Outcome<DeviceBuffer<T>> {
    let (start, bytes, mut base, mut size) = (address(start), len.saturating_mul(size_of::<T>()), 0, 0);
    // SAFETY: the caller's promise; the driver's pointers are to live locals.
    unsafe {
        match api.cuMemGetAddressRange(&mut base, &mut size, start) {
            CUDA_ERROR_NOT_FOUND | CUDA_ERROR_INVALID_VALUE => {}
            status => status.check()?,
        }
        if bytes as u64 > (base + size as u64).saturating_sub(start) {
            return Err(because(
                cudaErrorInvalidValue,
                format!("{bytes} bytes at {start:#x} are not in one allocation"),
            ));
        }
        let buffer = DeviceBuffer::from_memory(Memory::from_raw(context, start, bytes, owner)?)?;
        buffer.hand_to(&Stream::borrow_raw(context, stream)?)?;
        Ok(buffer)
    }
}

/// A buffer's address for runtime calls on `stream`, whose later work waits for `cuda-safe`'s work on the buffer.
///
/// To take the buffer back, call this again after those calls: `cuda-safe` then waits for them.
///
/// # Safety
///
/// `stream` is alive and of the buffer's context. The pointer is used as a borrow of the buffer would allow.
pub unsafe fn hand_over<T: Element>(buffer: &DeviceBuffer<T>, stream: cudaStream_t) -> Result<*mut T> {
    // SAFETY: the caller's promise.
    let stream = unsafe { Stream::borrow_raw(buffer.context(), stream) }?;
    Ok(pointer(buffer.hand_to(&stream)?.address()))
}
