//! Green contexts: shares of a GPU's multiprocessors.
//!
//! A green context is never made current, which the driver allows on only one thread at a time. It is reached through
//! its streams, which belong to the primary context.

use crate::context::Resource;
use crate::error::call;
use crate::process::Handle;
use crate::{Context, Device, Error, Pushed, Result, Stream};
use cuda_sys::*;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;

/// A share of a GPU's multiprocessors, so that long kernels elsewhere cannot hold up the work given to it.
///
/// It uses the buffers and modules of the device's primary context, and its streams order themselves against that
/// context's others. Dropping the last handle to one of its streams waits for that stream. A [`Graph`](crate::Graph)
/// is not confined to it, wherever it is launched. Needs a driver for CUDA 12.5.
///
/// ```no_run
/// use cuda_safe::{Device, DeviceBuffer};
///
/// let (urgent, bulk) = Device::gpu(0)?.split_multiprocessors(16)?;
/// let mut data = bulk.with(|| DeviceBuffer::<f32>::zeros(1 << 20))?;
/// urgent.with(|| data.fill(1.0))?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUgreenCtx", alias = "cuGreenCtxCreate")]
pub struct GreenContext {
    stream: Stream,
    share: Share,
}

#[derive(Clone)]
struct Share {
    /// Each stream holds it too.
    resource: Arc<Resource>,
    raw: Handle<CUgreenCtx_st>,
    multiprocessors: usize,
}

/// # Green contexts
impl Device {
    /// `count` green contexts of equal size that have no multiprocessor in common.
    ///
    /// The driver rounds `multiprocessors` up to what the hardware can set apart: a multiple of 8 on compute capability
    /// 9.0 and later. Contexts from separate calls may overlap.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if either number is 0, or the shares do not fit in the device. [`Error::Unsupported`] with a
    /// driver for CUDA before 12.5.
    #[doc(alias = "cuDevSmResourceSplitByCount")]
    pub fn green_contexts(&self, count: usize, multiprocessors: usize) -> Result<Vec<GreenContext>> {
        let context = self.primary_context()?;
        let (groups, _) = split(&context, count, multiprocessors)?;
        groups.into_iter().map(|group| GreenContext::new(&context, group)).collect()
    }

    /// A green context with at least `multiprocessors`, and one with all the others.
    ///
    /// # Errors
    ///
    /// Those of [`green_contexts`](Self::green_contexts), and [`Error::Argument`] if no others are left.
    pub fn split_multiprocessors(&self, multiprocessors: usize) -> Result<(GreenContext, GreenContext)> {
        let context = self.primary_context()?;
        let (groups, rest) = split(&context, 1, multiprocessors)?;
        if size_of_share(&rest) == 0 {
            return Err(Error::argument(format!("a share of {multiprocessors} multiprocessors leaves none of {self}")));
        }
        Ok((GreenContext::new(&context, groups[0])?, GreenContext::new(&context, rest)?))
    }
}

/// `count` groups, and what is left.
fn split(context: &Context, count: usize, multiprocessors: usize) -> Result<(Vec<CUdevResource>, CUdevResource)> {
    let (bound, device) = (context.bind()?, context.device());
    if count == 0 || multiprocessors == 0 {
        return Err(Error::argument("ask for at least one green context, of at least one multiprocessor"));
    }
    if device.driver_version() < (12, 5) {
        return Err(Error::unsupported("green contexts need a driver for CUDA 12.5 or newer"));
    }
    let (mut whole, mut rest) = Default::default();
    // SAFETY: the pointer is to a live local.
    unsafe { call!(bound, cuDeviceGetDevResource(device.as_raw(), &mut whole, CU_DEV_RESOURCE_TYPE_SM)) }?;
    let total = size_of_share(&whole);
    let too_many = || {
        Error::argument(format!(
            "{count} shares of {multiprocessors} multiprocessors, after rounding up, do not fit in the {total} of {device}"
        ))
    };
    if count.saturating_mul(multiprocessors) > total {
        return Err(too_many());
    }
    let (mut groups, mut made, least) = (vec![CUdevResource::default(); count], count as u32, multiprocessors as u32);
    // SAFETY: `groups` has `made` elements, and the other pointers are to live locals.
    let divided = unsafe {
        call!(bound, cuDevSmResourceSplitByCount(groups.as_mut_ptr(), &mut made, &whole, &mut rest, 0, least))
    };
    match divided {
        Ok(()) if made as usize == count => Ok((groups, rest)),
        Err(error) if error.code() != Some(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION) => Err(error),
        _ => Err(too_many()),
    }
}

fn size_of_share(resource: &CUdevResource) -> usize {
    // SAFETY: the struct was zeroed before the driver filled it, and any bits are an integer.
    if resource.type_ == CU_DEV_RESOURCE_TYPE_SM { unsafe { resource.__bindgen_anon_1.sm.smCount as usize } } else { 0 }
}

impl Share {
    fn stream(&self, priority: i32) -> Result<Stream> {
        let (bound, mut raw) = (self.resource.context().bind()?, null_mut());
        // SAFETY: the green context is alive, and the pointer is to a live local.
        unsafe { call!(bound, cuGreenCtxStreamCreate(&mut raw, self.raw.get(), CU_STREAM_NON_BLOCKING, priority)) }?;
        Ok(Stream::within(&bound, raw, self.resource.clone()))
    }
}

impl GreenContext {
    fn new(context: &Context, mut group: CUdevResource) -> Result<Self> {
        let (bound, mut description, mut raw) = (context.bind()?, null_mut(), null_mut());
        // SAFETY: the pointers are to live locals.
        unsafe {
            call!(bound, cuDevResourceGenerateDesc(&mut description, &mut group, 1))?;
            let device = context.device().as_raw();
            call!(bound, cuGreenCtxCreate(&mut raw, description, device, CU_GREEN_CTX_DEFAULT_STREAM))?;
        }
        let raw = Handle::new(raw);
        // SAFETY: each stream holds the resource until it has been waited for and destroyed.
        let resource = Arc::new(Resource::new(context, move |api| _ = unsafe { api.cuGreenCtxDestroy(raw.get()) }));
        let share = Share { resource, raw, multiprocessors: size_of_share(&group) };
        Ok(Self { stream: share.stream(0)?, share })
    }

    /// The number of multiprocessors that its kernels run on.
    pub fn multiprocessors(&self) -> usize {
        self.share.multiprocessors
    }

    /// The primary context, whose buffers and modules it uses.
    pub fn context(&self) -> &Context {
        self.stream.context()
    }

    /// The stream that [`push`](Self::push) and [`with`](Self::with) send work to.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Another stream on the same multiprocessors; see [`Stream::with_priority`]. It keeps the green context alive.
    #[doc(alias = "cuGreenCtxStreamCreate")]
    pub fn create_stream(&self, priority: i32) -> Result<Stream> {
        self.share.stream(priority)
    }

    /// Sends this thread's work to these multiprocessors until the guard drops.
    pub fn push(&self) -> Result<Pushed> {
        self.stream.push()
    }

    /// Runs `work` with this green context pushed.
    pub fn with<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.stream.with(work)
    }

    /// The driver's handle, valid while this green context lives.
    pub fn as_raw(&self) -> CUgreenCtx {
        self.share.raw.get()
    }
}

impl fmt::Debug for GreenContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GreenContext({} multiprocessors of {})", self.multiprocessors(), self.context().device())
    }
}
