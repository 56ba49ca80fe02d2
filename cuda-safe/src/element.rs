//! What device memory can hold.

use crate::c_type::Scalar;
use crate::{Error, Result};
use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};
use std::any::type_name;
use std::marker::PhantomData;

/// A type that device memory can hold: every [`Pod`], `bool`, and other plain types whose bits can be checked.
///
/// Bits are checked on the way to the host, so a kernel that writes 2 to a `bool` causes an [`Error::Data`].
///
/// ```compile_fail,E0277
/// cuda_safe::DeviceBuffer::from_slice(&[String::new()]);
/// ```
pub trait Element: NoUninit + CheckedBitPattern + Send + Sync {}

impl<T: NoUninit + CheckedBitPattern + Send + Sync> Element for T {}

/// A typed device address, as a kernel argument or as a field of a struct passed to a kernel.
///
/// It does not keep its buffer alive or order work on it: pass [`Uses`](crate::Uses) along with it.
#[repr(transparent)]
#[doc(alias = "CUdeviceptr")]
pub struct DevicePtr<T>(u64, PhantomData<fn() -> T>);

impl<T> DevicePtr<T> {
    /// The null pointer.
    pub const NULL: Self = Self::new(0);

    /// The pointer with this address.
    pub const fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The address.
    pub const fn address(self) -> u64 {
        self.0
    }

    /// Whether it is the null pointer.
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The pointer `count` elements further on, or back. As in C, nothing is checked. `pointer + count` does the same.
    #[must_use]
    pub const fn offset(self, count: isize) -> Self {
        self.byte_offset(count.wrapping_mul(size_of::<T>() as isize))
    }

    /// The pointer `bytes` bytes further on, or back.
    #[must_use]
    pub const fn byte_offset(self, bytes: isize) -> Self {
        Self::new(self.0.wrapping_add_signed(bytes as i64))
    }

    /// The same address, for elements of another type.
    pub const fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr::new(self.0)
    }
}

impl<T> std::ops::Add<usize> for DevicePtr<T> {
    type Output = Self;

    fn add(self, count: usize) -> Self {
        self.offset(count as isize)
    }
}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> Default for DevicePtr<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> std::fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DevicePtr({:#x})", self.0)
    }
}

// SAFETY: a transparent wrapper of a u64.
unsafe impl<T> Zeroable for DevicePtr<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Pod for DevicePtr<T> {}

/// How to tell whether bytes from the device are valid elements, without knowing their type.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    pub(crate) size: usize,
    check: fn(&[u8]) -> Result<()>,
}

impl Bits {
    pub(crate) fn of<T: Element>() -> Self {
        Self { size: size_of::<T>().max(1), check: check_bits::<T> }
    }

    /// `bytes` holds whole elements, at any alignment.
    pub(crate) fn check(&self, bytes: &[u8]) -> Result<()> {
        (self.check)(bytes)
    }
}

fn check_bits<T: Element>(bytes: &[u8]) -> Result<()> {
    let valid = match Scalar::of::<T>() {
        Scalar::Bool => bytes.iter().fold(0, |all, byte| all | byte) <= 1,
        Scalar::Opaque => bytes
            .chunks_exact(size_of::<T>().max(1))
            .all(|element| bytemuck::try_pod_read_unaligned(element).is_ok_and(|bits| T::is_valid_bit_pattern(&bits))),
        _ => true,
    };
    if valid {
        return Ok(());
    }
    Err(Error::data(format!("the memory holds bits that are not a valid `{}`", type_name::<T>())))
}

/// The size in bytes of `len` elements.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    if size_of::<T>() == 0 {
        return Err(Error::argument(format!("`{}` has no size, so device memory cannot hold it", type_name::<T>())));
    }
    match len.checked_mul(size_of::<T>()) {
        Some(bytes) if isize::try_from(bytes).is_ok() => Ok(bytes),
        _ => Err(Error::argument(format!("the size of {len} elements of `{}` overflows", type_name::<T>()))),
    }
}
