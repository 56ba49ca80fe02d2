//! Kernels in Rust. The attributes describe a function as a [`tree`], which is [translated](translate) to CUDA C.
//!
//! # Why a launch is safe
//!
//! Nothing rests on the attributes, or on rustc having checked the body: safe code can hand the translator any tree.
//!
//! 1. **No text passes through.** The translator types the tree itself, and writes C from a closed set of forms. Names
//!    are rebuilt from letters and digits, and strings are escaped.
//! 2. **Every index is checked,** against a length that came with the memory. The index and the slice are immutable C
//!    variables by then, so the check and the access see the same values.
//! 3. **A racing value is read once.** C compilers may repeat a plain load, and so could check one value and use
//!    another. Whatever other threads can write is read through `once`, unless no branch or address can depend on it.
//! 4. **Any bits are a value.** Memory holds only numbers: no references, and a `bool` is a byte that is compared with 0.
//! 5. **The C has no other undefined behaviour.** Signed arithmetic wraps, shifts are masked, divisions are checked,
//!    casts saturate, variables are initialised, and a loop that may not end has a side effect.
//! 6. **References cannot dangle.** They are never returned or stored behind another. Where one could leave the block of
//!    its referent, all of that function's variables live as long as the function.
//! 7. **Only `&mut` is written,** and the stack is bounded: there is no recursion, and local arrays have a limit.
//! 8. **Arguments match the C.** The kernel's type is compared with its tree, and sizes and alignments with C's.

mod arguments;
mod binder;
mod fault;
mod kernel;
mod nd_slice;
mod probe;
pub mod thread;
mod translate;
mod tree;
mod types;

pub use arguments::{Arguments, Fits, Shaped};
pub use kernel::RustKernel;
pub use nd_slice::{NdSlice, NdSliceMut};
pub use types::Plain;

/// A function marked `#[device]`, which also declares a type of the same name to implement this.
///
/// Only the attribute implements it; what that takes is not a stable API.
pub trait DeviceFunction: probe::Callable {
    /// The types of its parameters, as a tuple.
    type Parameters;
    /// What it returns.
    type Output;
    /// The element type of each operand of `gpuarray`'s `apply`, as a tuple.
    #[doc(hidden)]
    type Elements;
    /// `Output` if that is a tuple, or else a `Single` of it.
    #[doc(hidden)]
    type Results;

    /// The function in CUDA C, after all that it needs.
    fn source() -> crate::Result<String>
    where
        Self: Sized,
    {
        translate::function(Self::callee(), false).map(|function| function.headers.concat() + &function.code)
    }
}

/// What the attributes' expansions and `gpuarray` use. Not a stable API: those crates are released with this one.
pub mod support {
    pub use super::binder::Binder;
    pub use super::fault::verdict;
    pub use super::kernel::{kernel, kernel_instance};
    pub use super::probe::*;
    pub use super::translate::{Input, Translation, function as translate_function, is_method};
    pub use super::tree::*;
    pub use super::types::{Described, Number, Scalar, Type};
}
