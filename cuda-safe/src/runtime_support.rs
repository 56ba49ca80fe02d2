//! What `cuda-runtime` needs of this crate's insides. The two are released together; nothing here is a stable API.

pub use crate::c_type::{CType, Scalar};
pub use crate::launch::Signature;

use crate::context::{batch, stack};
use crate::{Context, Device, Dim3, Error, Global, Kernel, Launch, Result, SourceModule, process};

/// Makes an [`Error::Runtime`].
pub fn error(code: u32, message: String) -> Error {
    Error::Runtime { message, code }
}

/// What a kernel did, if the code is that of a fault.
pub fn fault(code: u32) -> Option<&'static str> {
    crate::error::sticky_cause(cuda_sys::cudaError_enum(code))
}

/// The device of [`Context::current`], without making a context.
///
/// Every call of the runtime starts here, and may wait for the whole device, so this thread's batch is sent.
#[inline]
pub fn current_device() -> Result<Device> {
    process::usable()?;
    if batch::is_batching() {
        // A failure stays with its context, and the next work there returns it.
        _ = batch::send_all();
    }
    stack::top_device().map_or_else(Device::auto, Ok)
}

/// The primary context, kept for the rest of the process.
pub fn default_context(device: &Device) -> Result<Context> {
    device.default_context()
}

/// The one `T` that belongs to a module and its clones. It must not hold the module.
#[inline]
pub fn attachment<T: Default + Send + Sync + 'static>(module: &SourceModule) -> Option<&T> {
    module.attachment.get_or_init(|| Box::new(T::default())).downcast_ref()
}

/// The same code in another context, with variables of its own.
pub fn reload(module: &SourceModule, context: &Context) -> Result<SourceModule> {
    module.reload(context)
}

/// The bytes of a variable, whatever its type.
pub fn variable(module: &SourceModule, name: &str) -> Result<Global<u8>> {
    module.variable(name)
}

/// What is known of a kernel's parameters.
#[inline]
pub fn signature(kernel: &Kernel) -> &Signature {
    kernel.function_and_signature().1
}

/// Holds a grid and a block against the limits of the kernel and its device.
pub fn check_shape(kernel: &Kernel, grid: Dim3, block: Dim3) -> Result<()> {
    kernel.function_and_signature().0.check(kernel.context().device(), &Launch::new(grid, block))
}

/// The three extents.
#[inline]
pub fn extents(extents: Dim3) -> [i64; 3] {
    extents.0
}

/// The driver's format of a texel, and its count of channels.
pub fn texel<T: crate::Texel>() -> (cuda_sys::CUarray_format, u32) {
    (T::FORMAT, T::CHANNELS)
}
