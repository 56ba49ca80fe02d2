//! Ownership of a managed tensor.

use super::structs::{Description, Legacy, VERSION, Versioned};
use crate::{Error, Result};
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// Which C struct holds a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Abi {
    /// `DLManagedTensorVersioned`, for a consumer whose `max_version` is 1.0 or later.
    Versioned,
    /// `DLManagedTensor`, for one that names no version. It cannot say that a tensor is read-only.
    Legacy,
}

impl Abi {
    /// The name of a Python capsule that owns such a tensor.
    pub fn capsule_name(self) -> &'static CStr {
        match self {
            Self::Versioned => c"dltensor_versioned",
            Self::Legacy => c"dltensor",
        }
    }

    /// The name that a consumer gives the capsule when it takes the tensor out.
    pub fn used_capsule_name(self) -> &'static CStr {
        match self {
            Self::Versioned => c"used_dltensor_versioned",
            Self::Legacy => c"used_dltensor",
        }
    }
}

/// Owns a managed tensor, ours or another library's. Dropping it calls the tensor's deleter.
#[derive(Debug)]
#[must_use = "dropping it lets go of the memory"]
#[doc(alias = "DLManagedTensor", alias = "DLManagedTensorVersioned")]
pub struct Tensor {
    pointer: NonNull<c_void>,
    abi: Abi,
}

// SAFETY: `from_raw` asks for a deleter that runs on any thread, and ours does.
unsafe impl Send for Tensor {}
// SAFETY: a shared borrow only reads fields, which nobody changes.
unsafe impl Sync for Tensor {}

/// What both structs say.
pub(super) struct Contents {
    pub(super) description: Description,
    pub(super) flags: u64,
    pub(super) manager: *mut c_void,
}

impl Tensor {
    /// Takes over a managed tensor.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `pointer` is null.
    ///
    /// # Safety
    ///
    /// `pointer` is to a valid struct of that ABI, which nobody else changes or deletes. Its deleter, if it has one, can
    /// run on any thread.
    pub unsafe fn from_raw(pointer: *mut c_void, abi: Abi) -> Result<Self> {
        let pointer = NonNull::new(pointer).ok_or_else(|| Error::argument("Tensor::from_raw: the pointer is null"))?;
        Ok(Self { pointer, abi })
    }

    /// The pointer to the C struct. Whoever gets it calls its deleter, once.
    #[must_use = "the memory leaks unless the deleter is called"]
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).pointer.as_ptr()
    }

    /// Which C struct it is.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    pub(super) fn address(&self) -> *const c_void {
        self.pointer.as_ptr()
    }

    pub(super) fn contents(&self) -> Result<Contents> {
        let (legacy, versioned) = (self.address().cast::<Legacy>(), self.address().cast::<Versioned>());
        // SAFETY: the struct is of this ABI. Of an unknown version, only the version is read.
        unsafe {
            match self.abi {
                Abi::Legacy => {
                    Ok(Contents { description: (*legacy).description, flags: 0, manager: (*legacy).manager })
                }
                Abi::Versioned => match (*versioned).version {
                    [major, minor] if major != VERSION[0] => Err(Error::unsupported(format!(
                        "from_dlpack: the tensor is of DLPack {major}.{minor}, and only 1.x is known"
                    ))),
                    _ => {
                        let Versioned { description, flags, manager, .. } = *versioned;
                        Ok(Contents { description, flags, manager })
                    }
                },
            }
        }
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        let (legacy, versioned) = (self.pointer.cast::<Legacy>().as_ptr(), self.pointer.cast::<Versioned>().as_ptr());
        // SAFETY: the struct is of this ABI and ours to delete. Every version has its deleter in the same place.
        unsafe {
            match self.abi {
                Abi::Legacy => (*legacy).deleter.map(|delete| delete(legacy)),
                Abi::Versioned => (*versioned).deleter.map(|delete| delete(versioned)),
            }
        };
    }
}
