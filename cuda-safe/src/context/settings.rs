//! A context's limits, cache preference and access to peers.

use crate::error::call;
use crate::{Context, Error, Result};
use cuda_sys::*;
use std::ops::RangeInclusive;

/// A resource limit of a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "CUlimit")]
pub enum Limit {
    /// Bytes of stack for each device thread.
    StackSize,
    /// Bytes of the buffer behind device `printf`.
    PrintfFifoSize,
    /// Bytes of the heap behind device `malloc`.
    MallocHeapSize,
    /// Launches that kernels may have outstanding.
    PendingLaunchCount,
    /// Bytes that the L2 cache fetches at once; a hint.
    MaxL2FetchGranularity,
    /// Bytes of L2 cache set aside for persisting lines.
    PersistingL2CacheSize,
}

impl Limit {
    fn raw(self) -> CUlimit {
        match self {
            Self::StackSize => CU_LIMIT_STACK_SIZE,
            Self::PrintfFifoSize => CU_LIMIT_PRINTF_FIFO_SIZE,
            Self::MallocHeapSize => CU_LIMIT_MALLOC_HEAP_SIZE,
            Self::PendingLaunchCount => CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
            Self::MaxL2FetchGranularity => CU_LIMIT_MAX_L2_FETCH_GRANULARITY,
            Self::PersistingL2CacheSize => CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
        }
    }
}

/// How to split on-chip memory between the L1 cache and shared memory. The driver takes it as a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "func_cache")]
pub enum CacheConfig {
    /// Leave it to the driver.
    #[default]
    NoPreference,
    /// More shared memory.
    PreferShared,
    /// More L1 cache.
    PreferL1,
    /// Equal parts.
    PreferEqual,
}

impl CacheConfig {
    pub(crate) fn raw(self) -> CUfunc_cache {
        match self {
            Self::NoPreference => CU_FUNC_CACHE_PREFER_NONE,
            Self::PreferShared => CU_FUNC_CACHE_PREFER_SHARED,
            Self::PreferL1 => CU_FUNC_CACHE_PREFER_L1,
            Self::PreferEqual => CU_FUNC_CACHE_PREFER_EQUAL,
        }
    }
}

/// A device's memory as the driver sees it. What a pool has cached does not count as free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// Bytes that no process has allocated.
    pub free: usize,
    /// Bytes in all.
    pub total: usize,
}

/// # Limits, settings and peers
impl Context {
    /// Free and total memory of the device.
    #[doc(alias = "mem_get_info", alias = "cuMemGetInfo")]
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let (bound, mut info) = (self.bind()?, MemoryInfo { free: 0, total: 0 });
        // SAFETY: the pointers are to a live local.
        unsafe { call!(bound, cuMemGetInfo(&mut info.free, &mut info.total)) }?;
        Ok(info)
    }

    /// The value of a limit.
    #[doc(alias = "get_limit")]
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        let (bound, mut value) = (self.bind()?, 0);
        // SAFETY: the pointer is to a live local.
        unsafe { call!(bound, cuCtxGetLimit(&mut value, limit.raw())) }?;
        Ok(value)
    }

    /// Sets a limit, which the driver may round. The `printf` and `malloc` limits must be set before their first use.
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result<()> {
        self.forget_batch_graphs()?;
        let bound = self.bind()?;
        // SAFETY: takes no pointer.
        unsafe { call!(bound, cuCtxSetLimit(limit.raw(), value)) }
    }

    /// The preference of kernels that have none of their own.
    #[doc(alias = "get_cache_config")]
    pub fn cache_config(&self) -> Result<CacheConfig> {
        let (bound, mut raw) = (self.bind()?, CU_FUNC_CACHE_PREFER_NONE);
        // SAFETY: the pointer is to a live local.
        unsafe { call!(bound, cuCtxGetCacheConfig(&mut raw)) }?;
        let known = [CacheConfig::PreferShared, CacheConfig::PreferL1, CacheConfig::PreferEqual];
        Ok(known.into_iter().find(|config| config.raw() == raw).unwrap_or_default())
    }

    /// Sets the preference of kernels that have none of their own.
    pub fn set_cache_config(&self, config: CacheConfig) -> Result<()> {
        self.forget_batch_graphs()?;
        let bound = self.bind()?;
        // SAFETY: takes no pointer.
        unsafe { call!(bound, cuCtxSetCacheConfig(config.raw())) }
    }

    /// The priorities that a stream can have. Lower numbers run first.
    pub fn stream_priorities(&self) -> Result<RangeInclusive<i32>> {
        let (bound, mut least, mut greatest) = (self.bind()?, 0, 0);
        // SAFETY: the pointers are to live locals.
        unsafe { call!(bound, cuCtxGetStreamPriorityRange(&mut least, &mut greatest)) }?;
        Ok(greatest..=least)
    }

    /// Lets this context reach the memory of `peer` directly, which also speeds up copies between the two.
    /// Doing it twice is no error.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] unless [`can_access_peer`](crate::Device::can_access_peer) holds.
    pub fn enable_peer_access(&self, peer: &Context) -> Result<()> {
        let bound = self.bind_with_peer(peer)?;
        // SAFETY: both contexts are alive and belong to one driver.
        let enabled = unsafe { call!(bound, cuCtxEnablePeerAccess(peer.as_raw(), 0)) };
        tolerate(enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
    }

    /// Waits for this context's work, then undoes [`enable_peer_access`](Self::enable_peer_access).
    pub fn disable_peer_access(&self, peer: &Context) -> Result<()> {
        let bound = self.bind_with_peer(peer)?;
        self.synchronize()?;
        // SAFETY: both contexts are alive and belong to one driver.
        tolerate(unsafe { call!(bound, cuCtxDisablePeerAccess(peer.as_raw())) }, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
    }

    fn bind_with_peer(&self, peer: &Context) -> Result<super::Bound<'_>> {
        let (here, there) = (self.device(), peer.device());
        if !here.can_access_peer(there)? {
            return Err(Error::unsupported(format!("{here} cannot have peer access to {there}")));
        }
        self.bind()
    }
}

fn tolerate(result: Result<()>, code: CUresult) -> Result<()> {
    result.or_else(|error| if error.code() == Some(code) { Ok(()) } else { Err(error) })
}
