//! Statements that run once for each element.

use super::ArrayArgs;
use super::arguments::erase;
use super::program::Program;
use super::source::{Definition, Purpose};
#[cfg(doc)]
use crate::Error;
use crate::Result;
use std::sync::Arc;

/// CUDA C statements that run once for each element of some arrays.
///
/// The arrays broadcast to one shape of `n` elements, and `x[i]` is element `i` of it in row-major order, whatever the
/// layout of `x`. `i` and `n` are `long long`. An array declared `raw`, such as `raw const float *table`, takes no part in
/// that: it is a pointer to its own `table_size` elements. [`ArrayArgs`] says what each kind of parameter takes.
///
/// ```
/// use gpuarray::{ElementwiseKernel, GpuArray};
///
/// // SAFETY: it touches element `i` of each array and nothing else.
/// let split = unsafe {
///     ElementwiseKernel::new(
///         "const int *x, int by, int *quotient, int *rest",
///         "quotient[i] = x[i] >> by; rest[i] = x[i] - (quotient[i] << by)",
///     )
/// }?;
/// let x = GpuArray::from_slice(&[5, 10, 15])?;
/// let (mut quotient, mut rest) = (x.empty_like()?, x.empty_like()?);
/// split.call((&x, 2, &mut quotient, &mut rest))?;
/// assert_eq!((quotient.to_vec()?, rest.to_vec()?), (vec![1, 2, 3], vec![1, 2, 3]));
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// A kernel belongs to no context, and clones are cheap.
#[derive(Clone, Debug)]
pub struct ElementwiseKernel(Arc<Program>);

impl ElementwiseKernel {
    /// Compiles `operation`. It waits for the current stream once, so it cannot be part of a graph capture.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`], which quotes the line, or [`Error::Argument`] for a parameter that is neither a value nor an
    /// array.
    ///
    /// # Safety
    ///
    /// For any `n` and any values of the parameters, the code has no undefined behaviour. It touches only elements `0..n`
    /// of each array, or `0..size` of a raw one, and writes no `const` array. Elements run at once and in any order, so
    /// what one writes, another touches only through atomics. It has no barriers or warp operations.
    ///
    /// Any values means any bits, in a `bool` or an enum too. Only `x[i]` of a `const bool *x` is sure to be 0 or 1.
    pub unsafe fn new(parameters: &str, operation: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::with_preamble("", parameters, operation) }
    }

    /// [`new`](Self::new) with includes, macros, structs and `__device__` functions for the rest to use.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), the preamble included.
    pub unsafe fn with_preamble(preamble: &str, parameters: &str, operation: &str) -> Result<Self> {
        let definition = Definition::new("ElementwiseKernel", preamble, parameters, operation, Purpose::Run)?;
        // SAFETY: the caller's promise.
        Ok(Self(Arc::new(unsafe { Program::new(definition, "") }?)))
    }

    /// Starts the kernel, and does not wait for it. The first call with a new kind of layout compiles for it.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the number of arguments, or the type, constness or context of one, is wrong.
    /// [`Error::Shape`] if the arrays do not broadcast, or one that is written would have to. Then nothing is written.
    pub fn call(&self, arguments: impl ArrayArgs) -> Result<()> {
        self.0.call(erase(arguments)).map(drop)
    }
}
