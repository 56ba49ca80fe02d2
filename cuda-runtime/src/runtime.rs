//! What every function starts with: this thread's driver and context.

use crate::error::{Check, Outcome, because};
use crate::*;
use cuda_safe::{Context, Device, runtime_support as support};
use cuda_sys::{Api, CUcontext};
use std::cell::Cell;
use std::ops::Deref;
use std::ptr::null_mut;

thread_local! {
    /// What `cudaSetDevice` chose last.
    static CHOSEN: Cell<Option<i32>> = const { Cell::new(None) };
}

/// The driver that a call goes to: a GPU's, or the emulator.
pub(crate) struct Runtime {
    /// The device that `cuda-safe` would use.
    default: Device,
    /// The driver's current context. Null only for functions that need none.
    pub(crate) context: CUcontext,
}

impl Runtime {
    /// For functions that must not make a context.
    #[inline]
    pub(crate) fn unbound() -> Outcome<Self> {
        let (default, mut context) = (support::current_device().map_err(error::no_device)?, null_mut());
        // SAFETY: the pointer is to a live local.
        unsafe { default.api().cuCtxGetCurrent(&mut context) }.check()?;
        Ok(Self { default, context })
    }

    /// Makes the chosen device's primary context current if none is.
    #[inline]
    pub(crate) fn bound() -> Outcome<Self> {
        let runtime = Self::unbound()?;
        if !runtime.context.is_null() {
            return Ok(runtime);
        }
        Ok(Self { context: runtime.choose(runtime.ordinal()?)?, ..runtime })
    }

    pub(crate) fn choose(&self, ordinal: i32) -> Outcome<CUcontext> {
        let context = self.primary_context(ordinal)?;
        // SAFETY: the context stays for the rest of the process.
        unsafe { self.cuCtxSetCurrent(context) }.check()?;
        CHOSEN.set(Some(ordinal));
        Ok(context)
    }

    /// The current device.
    pub(crate) fn ordinal(&self) -> Outcome<i32> {
        let mut ordinal = CHOSEN.get().unwrap_or(self.default.ordinal() as i32);
        if !self.context.is_null() {
            // SAFETY: the pointer is to a live local.
            unsafe { self.cuCtxGetDevice(&mut ordinal) }.check()?;
        }
        Ok(ordinal)
    }

    pub(crate) fn device(&self, ordinal: i32) -> Outcome<Device> {
        let count = if self.default.is_cpu() { 1 } else { Device::count()? };
        match usize::try_from(ordinal) {
            Ok(0) if self.default.is_cpu() => Ok(self.default.clone()),
            Ok(ordinal) if ordinal < count => Ok(Device::gpu(ordinal)?),
            _ => Err(because(cudaErrorInvalidDevice, format!("there is no device {ordinal}: the driver sees {count}"))),
        }
    }

    pub(crate) fn primary_context(&self, ordinal: i32) -> Outcome<CUcontext> {
        Ok(support::default_context(&self.device(ordinal)?)?.as_raw())
    }

    /// The current context as `cuda-safe` knows it.
    ///
    /// # Safety
    ///
    /// If another library made that context, it outlives the result and all that is made in it.
    pub(crate) unsafe fn safe_context(&self) -> Outcome<Context> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Context::borrow_raw(&self.device(self.ordinal()?)?, self.context) }?)
    }

    pub(crate) fn version(&self) -> (u32, u32) {
        self.default.driver_version()
    }

    /// Tells the GPUs' driver from the emulator, whose handles could be equal.
    pub(crate) fn is_cpu(&self) -> bool {
        self.default.is_cpu()
    }
}

impl Deref for Runtime {
    type Target = Api;

    #[inline]
    fn deref(&self) -> &Api {
        self.default.api()
    }
}

/// Defines functions of the API from bodies that give an [`Outcome`]. `$api` is their [`Runtime`], made by `$start`.
macro_rules! functions {
    ($api:ident = $start:ident; $(
        $(#[$doc:meta])*
        fn $name:ident $(<$($generic:ident),*>)? ($($argument:ident: $type:ty),* $(,)?) $body:block
    )*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// As for the C function.
        pub unsafe fn $name $(<$($generic),*>)? ($($argument: $type),*) -> cuda_safe::Result<()> {
            let run = || -> $crate::error::Outcome {
                #[allow(unused_variables)]
                let $api = &$crate::runtime::Runtime::$start()?;
                // SAFETY: the caller keeps the C function's contract, which covers that of the driver calls made for it.
                #[allow(unused_unsafe)]
                unsafe { $body }
            };
            run().map_err(|failure| failure.report(stringify!($name)))
        }
    )*};
}
pub(crate) use functions;

/// Stores a result.
///
/// # Safety
///
/// `out` is null or writable.
pub(crate) unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
    // SAFETY: the caller's promise.
    required(out).map(|()| unsafe { out.write(value) })
}

/// Reads a parameter.
///
/// # Safety
///
/// `pointer` is null or readable.
pub(crate) unsafe fn get<T: Copy>(pointer: *const T) -> Outcome<T> {
    // SAFETY: the caller's promise.
    required(pointer).map(|()| unsafe { pointer.read() })
}

pub(crate) fn required<T>(pointer: *const T) -> Outcome {
    if pointer.is_null() { Err(because(cudaErrorInvalidValue, "a pointer is null")) } else { Ok(()) }
}

/// A pointer as the driver takes it.
#[inline]
pub(crate) fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

pub(crate) fn pointer<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
