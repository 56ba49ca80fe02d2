//! Kernels in Rust: translating, compiling and launching them.

use super::arguments::{Arguments, Signature};
use super::binder::Binder;
use super::translate::{self, Kernel};
use super::tree::Definition;
use crate::module::Routine;
use crate::process::lock;
use crate::{Device, Launch, Result};
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, OnceLock};

/// Rust never contracts a product and a sum.
const OPTIONS: &[&str] = &["--std=c++17", "--fmad=false"];

/// A function marked `#[kernel]`. `P` is the tuple of its parameters' types.
///
/// It is translated to CUDA C and compiled at its first launch on each device, through the caches.
///
/// ```
/// use cuda_safe::{Error, InOut, Launch, kernel, thread};
///
/// #[kernel]
/// fn scale(x: &mut [f32], by: f32) {
///     x[thread::index()] *= by;
/// }
///
/// let mut x = [1.0, 2.0, 3.0];
/// scale.launch(&Launch::new(1, 3), (InOut(&mut x), 10.0))?;
/// assert_eq!(x, [10.0, 20.0, 30.0]);
///
/// let too_many = scale.launch(&Launch::new(1, 4), (InOut(&mut x), 1.0));
/// assert!(matches!(too_many, Err(Error::Index { .. })));
/// # Ok::<(), cuda_safe::Error>(())
/// ```
pub struct RustKernel<P> {
    define: fn() -> Definition,
    translated: OnceLock<Result<Kernel>>,
    routines: Routines,
    parameters: PhantomData<fn(P)>,
}

/// What `#[kernel]` declares.
pub const fn kernel<P>(define: fn() -> Definition) -> RustKernel<P> {
    RustKernel { define, translated: OnceLock::new(), routines: Routines::new(), parameters: PhantomData }
}

/// The one instance of a generic kernel that the type `I` stands for.
pub fn kernel_instance<I: 'static, P: 'static>(define: fn() -> Definition) -> &'static RustKernel<P> {
    static INSTANCES: Mutex<BTreeMap<TypeId, &'static (dyn Any + Send + Sync)>> = Mutex::new(BTreeMap::new());
    let instance =
        *lock(&INSTANCES).entry(TypeId::of::<(I, P)>()).or_insert_with(|| Box::leak(Box::new(kernel::<P>(define))));
    instance.downcast_ref().expect("the key includes the type")
}

impl<P: Signature> RustKernel<P> {
    #[inline]
    fn translated(&self) -> Result<&Kernel> {
        let translate = || translate::kernel((self.define)(), &P::describe());
        self.translated.get_or_init(translate).as_ref().map_err(Clone::clone)
    }

    /// Runs the kernel on the current stream of its arguments' context. `arguments` is a tuple; see [`Fits`](crate::Fits).
    ///
    /// It waits only if there is an [`Out`](crate::Out) or an [`InOut`](crate::InOut), or nothing at all to write.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`](crate::Error::Argument) if `launch` exceeds a limit, an array has the wrong layout, or
    /// contexts are mixed. Nothing has run then.
    ///
    /// A thread stops where Rust would panic, and the others go on. That is an [`Error::Index`](crate::Error::Index) or
    /// an [`Error::Panic`](crate::Error::Panic), with the kernel's name and the line. A launch that waits returns it. So
    /// does each read of a buffer or an array that the kernel could write, and of what is computed from one, until all of
    /// it is overwritten from elsewhere. The context stays usable.
    #[inline]
    pub fn launch(&self, launch: &Launch, arguments: impl Arguments<P>) -> Result<()> {
        let kernel = self.translated()?;
        let mut binder = Binder::new(kernel);
        arguments.bind(&mut binder)?;
        let compile = |device: &Device| Routine::compile(device, &kernel.source, &kernel.entry, OPTIONS);
        binder.launch(launch, &|device| self.routines.get(device, compile))
    }

    /// The kernel in CUDA C, after all that it needs. It is compiled with `--std=c++17 --fmad=false`.
    pub fn source(&self) -> Result<&str> {
        self.translated().map(|kernel| &*kernel.source)
    }
}

impl<P> fmt::Debug for RustKernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RustKernel({})", (self.define)().source.name)
    }
}

/// One source compiled for each device so far: a list that only grows, so that finding one takes no lock.
pub(super) struct Routines(OnceLock<Box<(Device, Routine, Routines)>>);

impl Routines {
    pub(super) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(super) fn get(&self, device: &Device, compile: impl Fn(&Device) -> Result<Routine>) -> Result<&Routine> {
        let mut rest = self;
        loop {
            match rest.0.get().map(|entry| &**entry) {
                Some((known, routine, _)) if known == device => return Ok(routine),
                Some((_, _, next)) => rest = next,
                None => _ = rest.0.set(Box::new((device.clone(), compile(device)?, Self::new()))),
            }
        }
    }
}
