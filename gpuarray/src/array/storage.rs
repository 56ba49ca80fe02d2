//! The untyped inside of an array.

use crate::dtype::DType;
use crate::layout::{Layout, Order, Reindex, checked_shape};
use crate::{Error, Result};
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Device memory that says whether a bad index went into an array's values.
#[derive(Clone)]
pub(crate) enum IndexFlag {
    /// Never written again, so other arrays can have it too.
    Shared(Memory),
    /// A graph holds its address, or a kernel in Rust sets it. It belongs to one storage for good, and is written in place.
    Pinned(Memory),
}

impl IndexFlag {
    pub(crate) fn into_memory(self) -> Memory {
        let (Self::Shared(memory) | Self::Pinned(memory)) = self;
        memory
    }
}

/// Device memory, and the flag of the values in it.
pub(crate) struct Storage {
    pub(crate) memory: Memory,
    /// Spares the lock for arrays that never met an index.
    has_index_flag: AtomicBool,
    index_flag: Mutex<Option<IndexFlag>>,
    /// Only a shared variable has one. An evaluation holds it while it submits its kernels.
    pub(crate) variable: OnceLock<Mutex<()>>,
}

impl Storage {
    /// In a capture, no other storage may have `index_flag`.
    pub(crate) fn new(memory: Memory, index_flag: Option<Memory>) -> Arc<Self> {
        let has_index_flag = AtomicBool::new(index_flag.is_some());
        let index_flag = index_flag.map(|flag| match flag.context().is_capturing() {
            true => IndexFlag::Pinned(flag),
            false => IndexFlag::Shared(flag),
        });
        Arc::new(Self { memory, has_index_flag, index_flag: Mutex::new(index_flag), variable: OnceLock::new() })
    }

    pub(crate) fn has_index_flag(&self) -> bool {
        self.has_index_flag.load(Ordering::Acquire)
    }

    pub(crate) fn index_flag(&self) -> Option<Memory> {
        self.has_index_flag().then(|| self.with_index_flag(|flag| flag.clone())).flatten().map(IndexFlag::into_memory)
    }

    /// Under a lock, since two halves of an array can be written from two threads.
    pub(crate) fn with_index_flag<R>(&self, work: impl FnOnce(&mut Option<IndexFlag>) -> R) -> R {
        let mut flag = self.index_flag.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(&mut flag);
        self.has_index_flag.store(flag.is_some(), Ordering::Release);
        result
    }
}

/// Elements of one dtype, laid out in a storage. The layout's invariants hold against that storage.
pub(crate) struct Strided {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl Strided {
    /// A dense array whose contents are unspecified.
    pub(crate) fn allocate(
        operation: &str,
        context: &Context,
        shape: &[usize],
        order: Order,
        dtype: DType,
    ) -> Result<Arc<Self>> {
        if dtype.size() == 0 {
            return Err(Error::argument(format!("{operation}: device memory cannot hold elements that have no size")));
        }
        let layout = Layout::dense(&checked_shape(operation, shape, dtype.size())?, order);
        let storage = Storage::new(Memory::allocate(context, layout.len() * dtype.size())?, None);
        Ok(Arc::new(Self { storage, layout, dtype }))
    }

    /// `layout` must derive from this array's, and count elements of `dtype`.
    pub(crate) fn viewed_as(&self, layout: Layout, dtype: DType) -> Arc<Self> {
        Arc::new(Self { storage: self.storage.clone(), layout, dtype })
    }

    pub(crate) fn reindexed(&self, map: &Reindex) -> Arc<Self> {
        self.viewed_as(self.layout.reindexed(map), self.dtype)
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.storage.memory
    }

    /// Where the element at index zero lies in the memory.
    pub(crate) fn byte_offset(&self) -> usize {
        self.layout.offset as usize * self.dtype.size()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.layout.len().saturating_mul(self.dtype.size())
    }
}
