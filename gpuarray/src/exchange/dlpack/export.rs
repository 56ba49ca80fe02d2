//! Our arrays as managed tensors.

use super::structs::{CODES, Description, IS_COPIED, Legacy, READ_ONLY, VERSION, Versioned};
use super::tensor::Contents;
use super::{Abi, Consumer, Tensor, device};
use crate::array::Strided;
use crate::eval::bad_index;
use crate::exchange::contiguous::copied;
use crate::layout::{Layout, Order};
use crate::{DynArray, Error, RawParts, Result, Scalar};
use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

/// A C struct, followed by what it keeps alive.
#[repr(C)]
struct Export<M> {
    managed: M,
    array: Arc<Strided>,
    shape_and_strides: Vec<i64>,
}

/// The manager of every export, by which one is known when it comes back.
fn our_manager() -> *mut c_void {
    static MARK: u8 = 0;
    (&raw const MARK).cast_mut().cast()
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    if !managed.is_null() {
        // SAFETY: it is the first field of a boxed export, and a consumer calls the deleter once.
        drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
    }
}

/// The array behind a tensor that we exported.
pub(super) fn own_array(tensor: &Tensor, contents: &Contents) -> Option<Arc<Strided>> {
    // SAFETY: only `export` names this manager, so the struct is the first field of a live export.
    (contents.manager == our_manager()).then(|| unsafe {
        match tensor.abi() {
            Abi::Versioned => (*tensor.address().cast::<Export<Versioned>>()).array.clone(),
            Abi::Legacy => (*tensor.address().cast::<Export<Legacy>>()).array.clone(),
        }
    })
}

fn make_ready(array: &Strided, consumer: &Consumer) -> Result<()> {
    let memory = array.memory();
    if memory.context().is_capturing() {
        return Err(Error::capture("to_dlpack: a graph cannot record an export"));
    }
    // The consumer would never learn of it.
    bad_index::check(array)?;
    match consumer {
        Consumer::Stream(stream) => memory.hand_to(stream).map(drop),
        Consumer::Unordered => memory.untrack().map(drop),
        Consumer::Host => {
            let stream = memory.context().current_stream()?;
            memory.hand_to(&stream)?;
            stream.synchronize()
        }
    }
}

/// Strides that mean nothing are made positive, since some consumers refuse any negative one.
fn shape_and_strides(layout: &Layout) -> Vec<i64> {
    let matters = |extent: usize| extent > 1 && layout.len() > 0;
    let strides = layout.shape.iter().zip(&layout.strides).map(|(&n, &s)| if matters(n) { s } else { s.abs() } as i64);
    layout.shape.iter().map(|&extent| extent as i64).chain(strides).collect()
}

fn export(array: Arc<Strided>, flags: u64, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
    if abi == Abi::Legacy && flags & READ_ONLY != 0 {
        return Err(Error::argument(
            "to_dlpack: a legacy tensor cannot be marked read-only; use `to_dlpack_mut` or `copy_to_dlpack`",
        ));
    }
    let &(code, _) = CODES.iter().find(|(_, dtypes)| dtypes.contains(&array.dtype)).expect("every scalar has a code");
    make_ready(&array, consumer)?;

    let (rank, mut shape_and_strides) = (array.layout.shape.len(), shape_and_strides(&array.layout));
    let (shape, (device_type, device_id)) = (shape_and_strides.as_mut_ptr(), device(array.memory().context()));
    let description = Description {
        data: match array.layout.len() {
            0 => null_mut(),
            _ => with_exposed_provenance_mut(RawParts::of(&array).address() as usize),
        },
        device_type,
        device_id,
        ndim: rank as i32,
        code,
        bits: (array.dtype.size() * 8) as u8,
        lanes: 1,
        shape,
        strides: shape.wrapping_add(rank),
        // Some releases of PyTorch ignore it.
        byte_offset: 0,
    };
    let manager = our_manager();
    let pointer = match abi {
        Abi::Versioned => {
            let managed = Versioned { version: VERSION, manager, deleter: Some(delete), flags, description };
            Box::into_raw(Box::new(Export { managed, array, shape_and_strides })).cast()
        }
        Abi::Legacy => {
            let managed = Legacy { description, manager, deleter: Some(delete) };
            Box::into_raw(Box::new(Export { managed, array, shape_and_strides })).cast()
        }
    };
    // SAFETY: the struct was just made, and arrays can be dropped on any thread.
    unsafe { Tensor::from_raw(pointer, abi) }
}

stored_methods! {
    /// # DLPack
    ///
    /// The module [`dlpack`](crate::dlpack) has an example.
    impl[T: Scalar] for T {
        /// Shares the memory as a read-only DLPack tensor, which keeps it alive. That takes [`Abi::Versioned`].
        ///
        /// Only our work so far is ordered before the consumer's. For later turns, see [`hand_to`](Self::hand_to).
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] for [`Abi::Legacy`], [`Error::Capture`] while a graph is captured, and any error that
        /// was [found on the device](crate#errors) while the values were computed.
        #[doc(alias = "__dlpack__")]
        pub fn to_dlpack(&self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
            export(self.strided.clone(), READ_ONLY, abi, consumer)
        }

        /// A row-major copy as a DLPack tensor, which is the consumer's alone.
        pub fn copy_to_dlpack(&self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
            export(copied(&self.strided, Order::RowMajor)?, IS_COPIED, abi, consumer)
        }
    }
}

mutable_methods! {
    impl[T: Scalar] for T {
        /// [`to_dlpack`](Self::to_dlpack) for a consumer that may write, in either ABI.
        pub fn to_dlpack_mut(&mut self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
            export(self.strided.clone(), 0, abi, consumer)
        }
    }
}

impl DynArray {
    /// See [`GpuArray::to_dlpack`](crate::GpuArray::to_dlpack).
    pub fn to_dlpack(&self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
        export(self.strided.clone(), READ_ONLY, abi, consumer)
    }

    /// [`to_dlpack`](Self::to_dlpack) for a consumer that may write. The array must [be writable](Self::is_writable).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if it is not.
    pub fn to_dlpack_mut(&mut self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
        self.require_writable("to_dlpack_mut")?;
        export(self.strided.clone(), 0, abi, consumer)
    }

    /// A row-major copy as a DLPack tensor, which is the consumer's alone.
    pub fn copy_to_dlpack(&self, abi: Abi, consumer: &Consumer) -> Result<Tensor> {
        export(copied(&self.strided, Order::RowMajor)?, IS_COPIED, abi, consumer)
    }
}
