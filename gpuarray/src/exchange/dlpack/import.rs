//! Managed tensors as our arrays.

use super::export::own_array;
use super::structs::{CODES, CPU, CUDA, CUDA_HOST, CUDA_MANAGED, Description, READ_ONLY};
use super::{Tensor, device};
use crate::array::{Storage, Strided};
use crate::exchange::contiguous::{copied, dense_order};
use crate::exchange::raw_parts::Extent;
use crate::layout::{MAX_RANK, Order, checked_shape};
use crate::{Copying, DType, DynArray, Error, RawParts, Result};
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use cuda_safe::sys::{CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CUDA_SUCCESS};
use std::ptr::with_exposed_provenance;
use std::slice;
use std::sync::Arc;

const OPERATION: &str = "from_dlpack";

impl DynArray {
    /// Takes over a DLPack tensor on the current context's device, in any layout.
    ///
    /// Pageable host memory takes a copy. The deleter runs once: when the array is dropped and our work on it is done,
    /// or sooner if nothing is shared. One of our own tensors comes back as the memory that it was, in its own context.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for a version, a dtype or a kind of device that is not known here, and [`Error::Data`]
    /// for a malformed description. [`Error::Argument`] for a tensor on another GPU, one that is misaligned, or one
    /// that takes a copy under [`Copying::Never`].
    ///
    /// # Safety
    ///
    /// The tensor describes its memory truly, and the promises of [`RawParts`] hold. A producer that was given
    /// [`stream_for_producer`](super::stream_for_producer) has ordered its work so far.
    pub unsafe fn from_dlpack(tensor: Tensor, copying: Copying) -> Result<Self> {
        let contents = tensor.contents()?;
        let shared = match own_array(&tensor, &contents) {
            Some(array) => array,
            None => {
                let (context, dtype) = (Context::current()?, dtype(&contents.description)?);
                // SAFETY: the tensor is valid and alive.
                let parts = unsafe { parts(&contents.description, dtype) }?;
                let Some(address) = device_address(&context, &contents.description, &parts)? else {
                    copying.decide(OPERATION, Some("the tensor is in host memory".into()))?;
                    // SAFETY: the caller's promise, and the tensor is alive.
                    return Ok(Self::new(unsafe { upload(&context, &parts, dtype) }?, false));
                };
                let parts = RawParts::strided(address, parts.shape(), parts.strides())?;
                // SAFETY: the caller's promise.
                unsafe { parts.adopt(OPERATION, dtype, tensor) }?
            }
        };
        match copying.decide(OPERATION, None)? {
            true => Ok(Self::new(copied(&shared, Order::RowMajor)?, false)),
            false => Ok(Self::new(shared, contents.flags & READ_ONLY != 0)),
        }
    }
}

fn dtype(&Description { code, bits, lanes, .. }: &Description) -> Result<DType> {
    let mut of_code = CODES.iter().filter(|known| known.0 == code && lanes == 1).flat_map(|known| known.1);
    of_code.find(|dtype| dtype.size() * 8 == usize::from(bits)).copied().ok_or_else(|| {
        Error::unsupported(format!("{OPERATION}: no dtype here has type code {code}, {bits} bits and {lanes} lanes"))
    })
}

/// # Safety
///
/// The shape and the strides are null or have `ndim` entries.
unsafe fn parts(description: &Description, dtype: DType) -> Result<RawParts> {
    let malformed = |cause: String| Error::data(format!("{OPERATION}: {cause}"));
    let Description { data, ndim, byte_offset, .. } = *description;
    let rank = usize::try_from(ndim).ok().filter(|&rank| rank <= MAX_RANK);
    let rank = rank.ok_or_else(|| malformed(format!("the tensor has {ndim} axes, and the limit is {MAX_RANK}")))?;
    let list = |first: *mut i64| match rank {
        0 => Some(&[][..]),
        // SAFETY: the caller's promise.
        _ => (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, rank) }),
    };
    let extents = list(description.shape).ok_or_else(|| malformed("the shape is null".into()))?;
    let shape: Result<Vec<usize>, _> = extents.iter().map(|&extent| extent.try_into()).collect();
    let shape = shape.map_err(|_| malformed(format!("shape {extents:?} has a negative length")))?;
    checked_shape(OPERATION, &shape, dtype.size())?;
    let address = if data.is_null() { Some(0) } else { (data.expose_provenance() as u64).checked_add(byte_offset) };
    let address = address.ok_or_else(|| malformed(format!("the byte offset {byte_offset} overflows")))?;
    let Some(strides) = list(description.strides) else { return RawParts::dense(address, shape, Order::RowMajor) };
    // Addresses wrap. A producer that divides a negative stride in bytes by an unsigned size relies on that.
    let size = dtype.size() as isize;
    let strides: Vec<isize> = strides.iter().map(|&stride| (stride as isize).wrapping_mul(size) / size).collect();
    RawParts::strided(address, shape, strides)
}

/// Where kernels find the tensor. `None` for host memory that the context cannot use, and an error for another device's.
fn device_address(context: &Context, description: &Description, parts: &RawParts) -> Result<Option<u64>> {
    let (theirs, ours) = ((description.device_type, description.device_id), device(context));
    match (theirs.0, ours.0) {
        (CUDA, CUDA) if theirs == ours => Ok(Some(parts.address())),
        (CUDA_MANAGED, CUDA) => Ok(Some(parts.address())),
        (CUDA_HOST, CUDA) | (CPU, CPU) if parts.shape().contains(&0) => Ok(Some(parts.address())),
        (CUDA_HOST, CUDA) | (CPU, CPU) => context.with(|| Ok(mapped_address(context, parts.address()))),
        (CPU | CUDA_HOST, _) => Ok(None),
        (CUDA | CUDA_MANAGED, _) => Err(Error::argument(format!(
            "{OPERATION}: the tensor is on GPU {}, but the current context is on {}; push one of that GPU",
            theirs.1,
            context.device()
        ))),
        (other, _) => Err(Error::unsupported(format!("{OPERATION}: device type {other} is neither CUDA nor the host"))),
    }
}

/// The device's address of memory that the driver allocated or registered. For registered memory it can differ from the
/// host's, as on Windows. `context` is current.
fn mapped_address(context: &Context, on_host: u64) -> Option<u64> {
    let (api, mut address) = (context.device().api(), 0u64);
    // SAFETY: this attribute is 64 bits wide, and the pointer is to a live local.
    let status =
        unsafe { api.cuPointerGetAttribute((&raw mut address).cast(), CU_POINTER_ATTRIBUTE_DEVICE_POINTER, on_host) };
    (status == CUDA_SUCCESS).then_some(address)
}

/// # Safety
///
/// The host can read the bytes from the lowest element to the highest.
unsafe fn upload(context: &Context, parts: &RawParts, dtype: DType) -> Result<Arc<Strided>> {
    let Extent { start, bytes, layout } = parts.extent(OPERATION, dtype)?;
    let memory = Memory::allocate(context, bytes)?;
    if bytes > 0 {
        // SAFETY: the caller's promise, and nothing else has a handle to the new memory.
        unsafe { memory.upload(0, slice::from_raw_parts(with_exposed_provenance::<u8>(start as usize), bytes)) }?;
    }
    let array = Arc::new(Strided { storage: Storage::new(memory, None), layout, dtype });
    // Gaps would waste device memory, and overlaps would make the copy read-only.
    match dense_order(&array.layout) {
        Some(_) => Ok(array),
        None => copied(&array, Order::RowMajor),
    }
}
