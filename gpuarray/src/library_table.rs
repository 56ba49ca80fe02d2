//! The functions of a C library that is loaded at run time.

/// A struct of function pointers, and `resolve`, which fills it.
macro_rules! library_table {
    ($(#[$meta:meta])* $table:ident, $title:literal {
        $($field:ident = $symbol:literal: fn($($argument:ident: $type:ty),* $(,)?) -> $result:ty;)*
    }) => {
        $(#[$meta])*
        #[derive(Debug)]
        pub(super) struct $table {
            $(pub(super) $field: unsafe extern "C" fn($($argument: $type),*) -> $result,)*
        }

        impl $table {
            /// # Safety
            ///
            /// The library's functions have the declared signatures.
            #[allow(dead_code, reason = "some tables are only resolved under other names")]
            unsafe fn resolve(library: &cuda_safe::sys::Library) -> $crate::Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Self::resolve_as(library, std::ffi::CStr::to_owned) }
            }

            /// # Safety
            ///
            /// The functions whose names `rename` gives have the declared signatures.
            unsafe fn resolve_as(
                library: &cuda_safe::sys::Library,
                rename: impl Fn(&std::ffi::CStr) -> std::ffi::CString,
            ) -> $crate::Result<Self> {
                use std::ffi::{CStr, c_void};
                let find = |symbol: &CStr| {
                    let symbol = &rename(symbol);
                    Some(library.address(symbol)).filter(|address| !address.is_null()).ok_or_else(|| {
                        let file = library.path().display();
                        $crate::Error::library(format!("{file} is not {}, or too old: it lacks {symbol:?}", $title))
                    })
                };
                // SAFETY: the caller's promise, and a library is never unloaded.
                unsafe {
                    Ok(Self {$(
                        $field: std::mem::transmute::<*const c_void, unsafe extern "C" fn($($type),*) -> $result>(find($symbol)?),
                    )*})
                }
            }
        }
    };
}
