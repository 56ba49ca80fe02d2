//! Finding a function, and holding launches against its limits.

use super::{Dim3, Launch};
use crate::context::{Bound, Queue};
use crate::error::call;
use crate::process::Handle;
use crate::state::{Function, Start};
use crate::{Device, Error, Result};
use cuda_sys::*;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The first driver whose graphs have an edge for a dependent launch.
const GRAPHS_RECORD_DEPENDENT: (u32, u32) = (12, 3);

impl Function {
    /// Looks up `symbol`; `name` is for messages.
    ///
    /// # Safety
    ///
    /// `module` belongs to the bound context, and stays loaded while the result is used.
    pub(crate) unsafe fn find(bound: &Bound<'_>, module: CUmodule, symbol: &CStr, name: &str) -> Result<Option<Self>> {
        if symbol.is_empty() {
            return Ok(None);
        }
        let mut raw = null_mut();
        // SAFETY: the caller's promise; the pointers are to live values.
        let load = || unsafe { call!(bound, cuModuleGetFunction(&mut raw, module, symbol.as_ptr())) };
        // The driver loads a function's code only now.
        match bound.context().retry_when_full(load) {
            Err(error) if error.code() == Some(CUDA_ERROR_NOT_FOUND) => return Ok(None),
            other => other?,
        }
        let (raw, name) = (Handle::new(raw), name.into());
        let mut function = Self { raw, name, max_threads: 0, static_shared: 0, dynamic_shared: AtomicU32::new(0) };
        let get = |attribute| function.attribute(bound, attribute).map(i32::unsigned_abs);
        (function.max_threads, function.static_shared, *function.dynamic_shared.get_mut()) = (
            get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
        );
        Ok(Some(function))
    }

    pub(crate) fn raw(&self) -> CUfunction {
        self.raw.get()
    }

    pub(crate) fn attribute(&self, bound: &Bound<'_>, attribute: CUfunction_attribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is to a live local.
        unsafe { call!(bound, cuFuncGetAttribute(&mut value, attribute, self.raw())) }?;
        Ok(value)
    }

    /// Holds a launch against the limits of the device and of this function.
    #[inline]
    pub(crate) fn check(&self, device: &Device, launch: &Launch) -> Result<()> {
        let limits = device.limits();
        self.check_extents("grid", launch.grid, limits.grid)?;
        self.check_extents("block", launch.block, limits.block)?;
        let threads: i64 = launch.block.0.iter().product();
        if threads > i64::from(self.max_threads) {
            return self.refuse(format_args!("{threads} threads a block exceed its limit of {}", self.max_threads));
        }
        self.check_shared_memory(device, launch.shared_memory)?;
        let Some(cluster) = launch.cluster else { return Ok(()) };
        if device.compute_capability() < (9, 0) {
            return Err(Error::unsupported(format!("clusters need compute capability 9.0, which {device} lacks")));
        }
        self.check_extents("cluster", cluster, limits.grid)?;
        if !launch.empty && (0..3).any(|axis| launch.grid.0[axis] % cluster.0[axis] != 0) {
            return self
                .refuse(format_args!("clusters of {:?} do not divide a grid of {:?}", cluster.0, launch.grid.0));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_shared_memory(&self, device: &Device, bytes: usize) -> Result<()> {
        let (limit, fixed) = (device.limits().shared_memory, self.static_shared);
        if bytes > limit.saturating_sub(fixed) as usize {
            return self.refuse(format_args!(
                "{bytes} bytes of dynamic and {fixed} of static shared memory exceed the limit of {limit} a block"
            ));
        }
        Ok(())
    }

    #[inline]
    fn check_extents(&self, what: &str, extents: Dim3, limits: [u32; 3]) -> Result<()> {
        match (0..3).find(|&axis| !(1..=i64::from(limits[axis])).contains(&extents.0[axis])) {
            None => Ok(()),
            Some(axis) => self.refuse(format_args!(
                "the {what}'s {} extent is {}, but must be from 1 to the limit of {}",
                ["x", "y", "z"][axis],
                extents.0[axis],
                limits[axis]
            )),
        }
    }

    #[cold]
    fn refuse(&self, reason: std::fmt::Arguments<'_>) -> Result<()> {
        Err(Error::argument(format!("kernel `{}`: {reason}", self.name)))
    }

    /// Raises the driver's allowance where needed. The caller holds the context's lock and has checked `bytes`.
    #[inline]
    pub(crate) fn allow_shared_memory(&self, bound: &Bound<'_>, bytes: usize) -> Result<()> {
        if bytes as u32 > self.dynamic_shared.load(Relaxed) {
            // Another handle to this function may have been allowed more, and must not lose it.
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let allowed = self.attribute(bound, attribute)?.max(bytes as i32);
            // SAFETY: the function is loaded.
            unsafe { call!(bound, cuFuncSetAttribute(self.raw(), attribute, allowed)) }?;
            self.dynamic_shared.store(allowed.unsigned_abs(), Relaxed);
        }
        Ok(())
    }

    /// What starts a `launch` that has passed [`check`](Self::check), unless it is for no elements.
    #[inline]
    pub(crate) fn prepare(&self, queue: &Queue<'_>, launch: &Launch) -> Result<Option<Start>> {
        if launch.empty {
            return Ok(None);
        }
        self.allow_shared_memory(&queue.bound, launch.shared_memory)?;
        let narrow = |extents: Dim3| extents.0.map(|extent| extent as u32);
        let device = queue.bound.context().device();
        Ok(Some(Start {
            function: self.raw().expose_provenance(),
            grid: narrow(launch.grid),
            block: narrow(launch.block),
            shared_memory: launch.shared_memory as u32,
            cluster: launch.cluster.map(narrow),
            cooperative: launch.cooperative,
            dependent: launch.dependent
                && device.compute_capability() >= (9, 0)
                && (!queue.is_capturing() || device.driver_version() >= GRAPHS_RECORD_DEPENDENT),
        }))
    }
}
