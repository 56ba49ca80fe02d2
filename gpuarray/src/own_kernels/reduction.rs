//! An expression for each element, combined into one value.

use super::ArrayArgs;
use super::arguments::erase;
use super::program::Program;
use super::source::{Definition, Monoid, Purpose};
use crate::dtype::DType;
use crate::{Element, GpuArray, Result};
use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

/// A CUDA C expression for each element of some arrays, reduced to one `T` in parallel.
///
/// Parameters, `i` and `n` are as in [`ElementwiseKernel`](super::ElementwiseKernel). The result repeats bit for bit on
/// the same layouts and device.
///
/// ```
/// use gpuarray::{GpuArray, ReductionKernel};
///
/// // SAFETY: it reads element `i` of each array and nothing else.
/// let dot = unsafe { ReductionKernel::<f32>::new("const float *x, const float *y", "x[i] * y[i]", "a + b", "0") }?;
/// let x = GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?;
/// assert_eq!(dot.call((&x, x.flip(0)?))?.item()?, 10.0);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReductionKernel<T>(Arc<Program>, PhantomData<T>);

impl<T: Element> ReductionKernel<T> {
    /// Compiles three expressions: `map` gives element `i`'s value, `combine` makes one of two values `a` and `b`, and
    /// `neutral` is the value that changes no other. `combine` must be associative and commutative.
    ///
    /// The values have the C type of `T`, or `float` for a half. If `T` is a struct, they have the type of `neutral`.
    ///
    /// # Errors
    ///
    /// Those of [`ElementwiseKernel::new`](super::ElementwiseKernel::new).
    ///
    /// # Safety
    ///
    /// As for [`ElementwiseKernel::new`](super::ElementwiseKernel::new), and `combine` is defined for any two values.
    pub unsafe fn new(parameters: &str, map: &str, combine: &str, neutral: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::with_preamble("", parameters, map, combine, neutral) }
    }

    /// [`new`](Self::new) with includes, macros, structs and `__device__` functions for the rest to use.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), the preamble included.
    pub unsafe fn with_preamble(
        preamble: &str,
        parameters: &str,
        map: &str,
        combine: &str,
        neutral: &str,
    ) -> Result<Self> {
        let purpose = Purpose::Reduce(Monoid::new(combine, neutral, DType::of::<T>()));
        let definition = Definition::new("ReductionKernel", preamble, parameters, map, purpose)?;
        // SAFETY: the caller's promise.
        Ok(Self(Arc::new(unsafe { Program::new(definition, type_name::<T>()) }?), PhantomData))
    }

    /// Starts the reduction, and returns the array with no axes that it fills. Of no elements, it is the neutral value.
    ///
    /// # Errors
    ///
    /// As for [`ElementwiseKernel::call`](super::ElementwiseKernel::call).
    pub fn call(&self, arguments: impl ArrayArgs) -> Result<GpuArray<T>> {
        Ok(GpuArray::new(self.0.call(erase(arguments))?.expect("a kernel with a monoid has a result")))
    }
}
