//! For libraries built on this one: untyped memory, generated kernels, and other libraries' calls, all ordered and kept
//! alive like the rest.

#[doc(hidden)]
pub use crate::graph_loop::repeat_while;
pub use crate::memory::Memory;
pub use crate::module::Routine;

use crate::compile::Compiler;
use crate::context::{batch, stack};
use crate::state::State;
use crate::{Context, Result, SourceBuilder};
use cuda_sys::CUstream;
use std::sync::Arc;

/// Compiles with the installed NVRTC alone, with no driver or device: a cubin for `sm_90`, or PTX for `compute_90`.
pub fn compile_for(architecture: &str, source: &str, options: &[&str]) -> Result<Vec<u8>> {
    let builder = SourceBuilder::with_options(source, options).architecture(architecture);
    Ok(Compiler::installed()?.compile(builder.request())?.code.clone())
}

/// The one `T` that belongs to `context`, such as a store of another library's handles. The first call makes it.
///
/// The context lets go of it as it ends, once its work is done and while it is current in the driver. So `T` must not
/// hold the context, or anything made in it: neither would ever be dropped.
pub fn context_local<T: Default + Send + Sync + 'static>(context: &Context) -> Result<Arc<T>> {
    context.usable()?;
    let find = |state: &State| state.locals.iter().find_map(|local| local.clone().downcast().ok());
    if let Some(known) = find(&context.state()) {
        return Ok(known);
    }
    // Made, and dropped if another thread came first, with no lock held.
    let new = Arc::new(T::default());
    let mut state = context.state();
    Ok(find(&state).unwrap_or_else(|| {
        state.locals.push(new.clone());
        new.clone()
    }))
}

/// The handle of the default stream, to name it and never to submit to it: a batch still holds its launches back.
#[doc(hidden)]
pub fn default_stream_handle(context: &Context) -> Result<CUstream> {
    Ok(context.default_stream()?.handle())
}

/// Makes room for another library that allocates for itself, such as cuBLAS or NCCL: unless the card has `bytes` free,
/// this waits for the device and has its pools give their caches back. It may be called in a capture.
///
/// With `usize::MAX` it always does, which suits a call that has failed and is to be made again.
pub fn make_room(context: &Context, bytes: usize) -> Result<()> {
    if !context.bind()?.card_has_free(bytes)? {
        context.device().give_back_caches();
    }
    Ok(())
}

/// Orders the work that `work` submits, such as a cuBLAS call, as if it were a kernel with these operands.
///
/// `work` gets this thread's current stream in `context`, and runs with the context current in the driver. In a
/// [capture](crate::Graph::capture), that stream records.
///
/// # Safety
///
/// The work goes to that stream, touches no memory of ours but the listed, and writes only `writes`. The caller may do
/// so, and no graph that writes them is launched meanwhile; see [`Memory`].
pub unsafe fn submit<R>(
    context: &Context,
    reads: &[&Memory],
    writes: &[&Memory],
    work: impl FnOnce(CUstream) -> Result<R>,
) -> Result<R> {
    // The stream is held, since `work` could drop the guard that pushed it.
    let (_bound, _stream, target) = (context.bind()?, context.current_stream()?, stack::target(context)?);
    let stamp = || -> Result<CUstream> {
        let mut queue = context.queue_on(target)?;
        reads.iter().try_for_each(|memory| queue.read(memory.resource()))?;
        writes.iter().try_for_each(|memory| queue.write(memory.resource()))?;
        Ok(queue.stream())
    };
    // `work` may block or call back, so it runs unlocked. The second stamp is the one that covers it, also on a panic.
    struct Again<F: Fn() -> Result<CUstream>>(Option<F>);
    impl<F: Fn() -> Result<CUstream>> Drop for Again<F> {
        fn drop(&mut self) {
            self.0.take().map(|stamp| stamp());
        }
    }
    let stream = stamp()?;
    let mut again = Again(Some(stamp));
    // Launches that `work` makes must keep their place among its raw calls.
    let _unbatched = batch::Mode::set(false);
    let result = work(stream);
    again.0 = None;
    stamp().and(result)
}
