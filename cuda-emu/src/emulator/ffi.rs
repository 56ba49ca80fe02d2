//! Turns plain Rust functions into C entry points.
//!
//! The pointer types here can be made only by a C call, whose `unsafe` caller vouches for them. That lets the
//! functions behind the tables be safe code.

use cuda_sys::{CUDA_ERROR_INVALID_VALUE, CUresult, NVRTC_ERROR_INVALID_INPUT, nvrtcResult};
use std::ffi::{CStr, c_char, c_void};

/// A null pointer where one is required.
pub(super) struct Null;

impl From<Null> for CUresult {
    fn from(_: Null) -> Self {
        CUDA_ERROR_INVALID_VALUE
    }
}

impl From<Null> for nvrtcResult {
    fn from(_: Null) -> Self {
        NVRTC_ERROR_INVALID_INPUT
    }
}

/// Where a call puts a result: null, or room for as many values as the call documents.
#[repr(transparent)]
pub(super) struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(super) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Fails early, before the call makes something that it could not hand over.
    pub(super) fn required(self) -> Result<Self, Null> {
        if self.is_null() { Err(Null) } else { Ok(self) }
    }

    pub(super) fn set<E: From<Null>>(&self, value: T) -> Result<(), E> {
        self.set_all(&[value])
    }

    pub(super) fn set_if_wanted(&self, value: T) {
        let _: Result<(), Null> = self.set(value);
    }

    pub(super) fn set_all<E: From<Null>>(&self, values: &[T]) -> Result<(), E> {
        if self.is_null() {
            return Err(Null.into());
        }
        // SAFETY: the C caller gave room for what the call writes.
        unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }
}

impl Out<u8> {
    /// For a `void *` whose type depends on another argument.
    pub(super) fn cast<T>(&self) -> Out<T> {
        Out(self.0.cast())
    }

    /// Writes as much of `text` as fits into `room` bytes, with a terminator.
    pub(super) fn set_text(&self, text: &str, room: i32) -> Result<(), CUresult> {
        let length = usize::try_from(room).ok().and_then(|room| room.checked_sub(1)).ok_or(Null)?;
        self.set_all(&[&text.as_bytes()[..length.min(text.len())], &[0]].concat())
    }
}

/// A C array whose length another argument gives.
#[repr(transparent)]
pub(super) struct Array<T>(*const T);

impl<T> Array<T> {
    pub(super) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub(super) fn address(&self) -> usize {
        self.0.addr()
    }

    pub(super) fn first(&self, count: impl TryInto<usize>) -> Result<&[T], Null> {
        match count.try_into() {
            Ok(0) => Ok(&[]),
            // SAFETY: the C caller gave that many elements, for the length of the call.
            Ok(count) if !self.is_null() => Ok(unsafe { std::slice::from_raw_parts(self.0, count) }),
            _ => Err(Null),
        }
    }
}

/// A C string, or null.
#[repr(transparent)]
pub(super) struct Text(*const c_char);

impl Text {
    pub(super) fn get(&self) -> Result<String, Null> {
        if self.0.is_null() {
            return Err(Null);
        }
        // SAFETY: the C caller gave a terminated string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// The result type of a table's functions, which decides what happens around each call.
pub(super) trait Status: Sized {
    fn around(name: &'static str, call: impl FnOnce() -> Result<(), Self>) -> Self;
}

/// A function item that can be given a C entry point. Its parameters must have the layout of the C ones.
pub(super) trait Export<Arguments> {
    fn entry_point<Name: Fn() -> &'static str + Copy>(self, name: Name) -> *const c_void;
}

/// The one value of a function item or of a closure that captures nothing.
fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and `entry_point` was given a value of it, which is `Copy`.
    unsafe { std::mem::zeroed() }
}

macro_rules! export_with_up_to {
    ($($argument:ident)*) => {
        impl<Function, S: Status, $($argument),*> Export<(S, $($argument),*)> for Function
        where
            Function: Fn($($argument),*) -> Result<(), S> + Copy,
        {
            fn entry_point<Name: Fn() -> &'static str + Copy>(self, _: Name) -> *const c_void {
                extern "C" fn entry<Function, Name, S: Status, $($argument),*>($($argument: $argument),*) -> S
                where
                    Function: Fn($($argument),*) -> Result<(), S> + Copy,
                    Name: Fn() -> &'static str + Copy,
                {
                    S::around(conjure::<Name>()(), || conjure::<Function>()($($argument),*))
                }
                entry::<Function, Name, S, $($argument),*> as *const c_void
            }
        }
        export_with_up_to!(@fewer $($argument)*);
    };
    (@fewer $first:ident $($rest:ident)*) => { export_with_up_to!($($rest)*); };
    (@fewer) => {};
}
export_with_up_to!(A B C D E F G H I J K);

/// Defines `entry_point`, which finds the listed functions by name. `f | g` exports `f` under both names.
macro_rules! exports {
    ($($function:ident $(| $alias:ident)*),* $(,)?) => {
        pub(super) fn entry_point(name: &str) -> Option<*const std::ffi::c_void> {
            use $crate::emulator::ffi::Export;
            match name {
                $(stringify!($function) => Some($function.entry_point(|| stringify!($function))),
                $(stringify!($alias) => Some($function.entry_point(|| stringify!($alias))),)*)*
                _ => None,
            }
        }
    };
}
pub(super) use exports;
