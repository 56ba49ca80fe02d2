//! What is kept of a loaded function. `launch` finds it and holds launches against it.

use crate::process::Handle;
use cuda_sys::CUfunc_st;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// A function of a module that its owner keeps loaded.
pub(crate) struct Function {
    pub(crate) raw: Handle<CUfunc_st>,
    pub(crate) name: Arc<str>,
    pub(crate) max_threads: u32,
    pub(crate) static_shared: u32,
    /// The dynamic shared memory that the driver allows it so far. Changed only under the context's lock.
    pub(crate) dynamic_shared: AtomicU32,
}
