//! What `ci/regenerate-bindings` writes, and the macros that its tables expand through.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, missing_docs)]
#![allow(clippy::too_many_arguments, clippy::undocumented_unsafe_blocks)]

/// Declares a table's symbols, its methods, and the free functions that use the default table.
macro_rules! functions {
    ($table:ty, $default:path; $([$since:literal $symbol:literal $(as $alias:ident)?] fn $name:ident $parameters:tt -> $result:ty;)*) => {
        enum Index { $($name,)* }

        pub(crate) const SYMBOLS: &[crate::Symbol] = &[$(crate::Symbol {
            name: stringify!($name),
            alias: concat!($(stringify!($alias))?),
            export: $symbol,
            since: $since,
        },)*];

        impl $table {
            $(
                method!($name, $name, $symbol, $parameters -> $result);
                $(method!($alias, $name, $symbol, $parameters -> $result);)?
            )*
        }

        $(
            free_function!($name, $default, $symbol, $parameters -> $result);
            $(#[doc(inline)] pub use $name as $alias;)?
        )*
    };
}

macro_rules! method {
    ($name:ident, $index:ident, $symbol:literal, ($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[doc = concat!("Calls this table's `", $symbol, "`.\n\n# Safety\n\nAs for the C function.")]
        #[inline]
        pub unsafe fn $name(&self, $($argument: $type),*) -> $result {
            let Some(address) = self.table.address(Index::$index as usize) else {
                return crate::table::Status::NO_SYMBOL;
            };
            // SAFETY: the table's maker promised that the address has this symbol's signature.
            unsafe { core::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> $result>(address.as_ptr())($($argument),*) }
        }
    };
}

macro_rules! free_function {
    ($name:ident, $default:path, $symbol:literal, ($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[doc = concat!("Calls `", $symbol, "` of the installed library, unless [redirected](crate::redirect()).\n\n# Safety\n\nAs for the C function.")]
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> $result {
            match $default() {
                // SAFETY: the caller keeps the C function's contract.
                Some(table) => unsafe { table.$name($($argument),*) },
                None => crate::table::Status::NO_LIBRARY,
            }
        }
    };
}

macro_rules! value_names {
    ($type:ty: $($name:ident)*) => {
        impl $type {
            /// Every value that the headers name.
            pub const ALL: &[Self] = &[$($name),*];

            /// The value's C name, or `None` for one that is newer than these bindings.
            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $($name => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

pub(crate) mod driver;
mod names;
pub(crate) mod nvrtc;
#[rustfmt::skip]
pub(crate) mod types;
