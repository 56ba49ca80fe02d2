//! Tensor maps: descriptions of tiled arrays for the copy engine of compute capability 9.0 and later.

use crate::c_type::Scalar;
use crate::error::call;
use crate::state::Access;
use crate::{ArgList, Args, DeviceSlice, DeviceSliceMut, Element, Error, Result};
use cuda_sys::*;
use std::any::type_name;

/// How an array lies in memory, and the tiles that a kernel moves at a time.
///
/// Axes come outermost first, as in Rust; the kernel's coordinates come innermost first. The last axis is contiguous.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tiling {
    shape: Vec<usize>,
    tile: Vec<usize>,
    strides: Option<Vec<usize>>,
    swizzle: usize,
    fills_with_nan: bool,
}

impl Tiling {
    /// A dense row-major array of up to five axes, in tiles of up to 256 elements along each.
    pub fn new(shape: impl AsRef<[usize]>, tile: impl AsRef<[usize]>) -> Self {
        Self {
            shape: shape.as_ref().into(),
            tile: tile.as_ref().into(),
            strides: None,
            swizzle: 0,
            fills_with_nan: false,
        }
    }

    /// The distance in elements along each axis but the last. Each must come to a multiple of 16 bytes.
    pub fn strides(self, strides: impl AsRef<[usize]>) -> Self {
        Self { strides: Some(strides.as_ref().into()), ..self }
    }

    /// Swizzles each span of 32, 64 or 128 bytes in shared memory, against bank conflicts. A tile's row must fit in it.
    pub fn swizzle(self, bytes: usize) -> Self {
        Self { swizzle: bytes, ..self }
    }

    /// Makes floats outside the array read as NaN, and not as zero.
    pub fn fill_with_nan(self) -> Self {
        Self { fills_with_nan: true, ..self }
    }

    /// Holds it against `len` elements of `size` bytes, and gives the strides in bytes, innermost first.
    fn check(&self, len: usize, size: usize) -> Result<Vec<u64>> {
        let Self { shape, tile, swizzle, .. } = self;
        let refuse =
            |problem: &str| Err(Error::shape(format!("a tensor map of {shape:?} in tiles of {tile:?}: {problem}")));
        let (Some((&width, outer)), true) = (shape.split_last(), shape.len() <= 5 && shape.len() == tile.len()) else {
            return refuse("both need the same number of axes, from 1 to 5");
        };
        if shape.iter().any(|&extent| !(1..=1 << 32).contains(&extent))
            || tile.iter().any(|extent| !(1..=256).contains(extent))
        {
            return refuse("an axis has from 1 to 2^32 elements, and a tile from 1 to 256");
        }
        let dense = || {
            (1..shape.len()).map(|axis| shape[axis..].iter().fold(1, |all: usize, &extent| all.saturating_mul(extent)))
        };
        let strides = self.strides.clone().unwrap_or_else(|| dense().collect());
        if strides.len() != outer.len() {
            return refuse("each axis but the last needs a stride");
        }
        let steps = outer.iter().zip(&strides).map(|(extent, &stride)| (extent - 1).saturating_mul(stride));
        if steps.fold(width, usize::saturating_add) > len {
            return refuse(&format!("it does not fit in {len} elements"));
        }
        let (row, bytes) =
            (tile[outer.len()] * size, strides.iter().rev().map(|stride| stride.saturating_mul(size) as u64));
        if !row.is_multiple_of(16) || bytes.clone().any(|bytes| !bytes.is_multiple_of(16) || bytes >= 1 << 40) {
            return refuse("a tile's row and each stride must be a multiple of 16 bytes, and below 2^40");
        }
        if *swizzle != 0 && (![32, 64, 128].contains(swizzle) || row > *swizzle) {
            return refuse(&format!(
                "a swizzle of {swizzle} bytes is not 32, 64 or 128, or is shorter than a row of {row}"
            ));
        }
        Ok(bytes.collect())
    }
}

/// A buffer seen as tiles. Pass `&map` for a `const __grid_constant__ CUtensorMap` parameter.
///
/// It borrows the buffer, and a launch is ordered as if it had been given that. Making one calls no kernel and waits for
/// nothing, so make it where it is used.
///
/// ```no_run
/// use cuda_safe::{DeviceBuffer, Launch, TensorMap, Tiling};
///
/// # fn call(copy_tiles: cuda_safe::Kernel) -> cuda_safe::Result<()> {
/// let (input, mut output) = (DeviceBuffer::<f32>::zeros(64 * 128)?, DeviceBuffer::<f32>::zeros(64 * 128)?);
/// let tiling = Tiling::new([64, 128], [16, 32]);
/// let maps = (&TensorMap::writing(&mut output, &tiling)?, &TensorMap::reading(&input, &tiling)?);
/// // SAFETY: the kernel loads through the second map and stores through the first.
/// unsafe { copy_tiles.launch(&Launch::new((4, 4), 1), maps) }
/// # }
/// ```
#[derive(Debug)]
#[doc(alias = "CUtensorMap", alias = "cuTensorMapEncodeTiled", alias = "TMA")]
pub struct TensorMap<'a, T> {
    raw: [u64; 16],
    slice: DeviceSlice<'a, T>,
    access: Access,
}

impl<'a, T: Element> TensorMap<'a, T> {
    /// A map that the kernel only loads through.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the tiling breaks a rule or leaves the buffer, and [`Error::Unsupported`] below compute
    /// capability 9.0, as on the emulator.
    pub fn reading(source: impl Into<DeviceSlice<'a, T>>, tiling: &Tiling) -> Result<Self> {
        Self::encode(source.into(), tiling, Access::Read)
    }

    /// A map that the kernel may also store or reduce through. It fails as [`reading`](Self::reading) does.
    pub fn writing(destination: impl Into<DeviceSliceMut<'a, T>>, tiling: &Tiling) -> Result<Self> {
        Self::encode(destination.into().into_slice(), tiling, Access::Write)
    }

    fn encode(slice: DeviceSlice<'a, T>, tiling: &Tiling, access: Access) -> Result<Self> {
        let (kind, address, device) = (data_type::<T>()?, slice.device_ptr().address(), slice.context().device());
        let mut strides = tiling.check(slice.len(), size_of::<T>())?;
        if !address.is_multiple_of(16) {
            return Err(Error::argument(format!("a tensor map starts at a multiple of 16 bytes, not at {address:#x}")));
        }
        if device.compute_capability() < (9, 0) {
            return Err(Error::unsupported(format!("tensor maps need compute capability 9.0, which {device} lacks")));
        }
        // The driver wants a list of strides also for one axis.
        strides.push(0);
        let shape: Vec<u64> = tiling.shape.iter().rev().map(|&extent| extent as u64).collect();
        let tile: Vec<u32> = tiling.tile.iter().rev().map(|&extent| extent as u32).collect();
        let swizzle = CUtensorMapSwizzle_enum((tiling.swizzle / 16).max(1).ilog2());
        let (bound, mut map) = (slice.context().bind()?, CUtensorMap::default());
        // SAFETY: each list has an entry for every axis, and the map is a live local.
        unsafe {
            call!(
                bound,
                cuTensorMapEncodeTiled(
                    &mut map,
                    kind,
                    shape.len() as u32,
                    std::ptr::without_provenance_mut(address as usize),
                    shape.as_ptr(),
                    strides.as_ptr(),
                    tile.as_ptr(),
                    [1; 5].as_ptr(),
                    CU_TENSOR_MAP_INTERLEAVE_NONE,
                    swizzle,
                    CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                    CUtensorMapFloatOOBfill_enum(tiling.fills_with_nan.into()),
                )
            )
        }?;
        Ok(Self { raw: map.opaque, slice, access })
    }
}

/// What the engine does not know as a number, it moves as bits.
fn data_type<T: Element>() -> Result<CUtensorMapDataType> {
    Ok(match (Scalar::of::<T>(), size_of::<T>()) {
        (Scalar::F16, 2) => CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        (Scalar::Bf16, 2) => CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        (Scalar::F32, 4) => CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        (Scalar::F64, 8) => CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        (Scalar::I32, 4) => CU_TENSOR_MAP_DATA_TYPE_INT32,
        (Scalar::I64, 8) => CU_TENSOR_MAP_DATA_TYPE_INT64,
        (_, 1) => CU_TENSOR_MAP_DATA_TYPE_UINT8,
        (_, 2) => CU_TENSOR_MAP_DATA_TYPE_UINT16,
        (_, 4) => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        (_, 8) => CU_TENSOR_MAP_DATA_TYPE_UINT64,
        _ => {
            let name = type_name::<T>();
            return Err(Error::argument(format!("a tensor map's elements have 1, 2, 4 or 8 bytes, unlike `{name}`")));
        }
    })
}

impl<T: Element> Args for &TensorMap<'_, T> {
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        list.push_value(&self.raw);
        list.track_slice(self.slice, self.access);
    }
}
