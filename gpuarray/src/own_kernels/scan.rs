//! An expression for each element, combined into running totals.

use super::ArrayArgs;
use super::arguments::{Argument, Passed, erase};
use super::program::Program;
use super::source::{Definition, Monoid, Purpose};
use super::text::tokens;
use super::walk::Variant;
#[cfg(doc)]
use crate::Error;
use crate::algorithms::Scan;
use crate::dtype::{DType, class};
use crate::expr::Term;
use crate::{Element, GpuArray, Result, Running};
use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

const NAME: &str = "ScanKernel";

/// A CUDA C expression for each element of some arrays, and the running totals of those values, computed in parallel.
///
/// Parameters, `i` and `n` are as in [`ElementwiseKernel`](super::ElementwiseKernel). The results repeat bit for bit on
/// the same shape and device.
///
/// ```
/// use gpuarray::{GpuArray, Running, ScanKernel};
///
/// // SAFETY: it reads element `i` and nothing else.
/// let record = unsafe { ScanKernel::<i32>::new("const int *x", "x[i]", "max(a, b)", "INT_MIN") }?;
/// let x = GpuArray::from_slice(&[3, 1, 4, 1, 5])?;
/// assert_eq!(record.call(&x)?.to_vec()?, [3, 3, 4, 4, 5]);
/// assert_eq!(record.running(Running::Exclusive).call(&x)?.to_vec()?, [i32::MIN, 3, 3, 4, 4]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "InclusiveScanKernel", alias = "GenericScanKernel")]
pub struct ScanKernel<T> {
    map: Arc<Program>,
    /// The map is `x[i]`, so an array of `T` can be scanned as it is.
    copies: bool,
    scan: Scan,
    element: PhantomData<T>,
}

impl<T: Element> ScanKernel<T> {
    /// Takes what [`ReductionKernel::new`](super::ReductionKernel::new) does, but `combine` need only be associative: `a`
    /// is always the value that the scan met first. `T` can have up to 128 bytes.
    ///
    /// # Errors
    ///
    /// Those of [`ElementwiseKernel::new`](super::ElementwiseKernel::new), and [`Error::Argument`] if `T` is too large.
    ///
    /// # Safety
    ///
    /// As for [`ReductionKernel::new`](super::ReductionKernel::new).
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
        let purpose = Purpose::Store(Monoid::new(combine, neutral, DType::of::<T>()));
        let definition = Definition::new(NAME, preamble, parameters, map, purpose)?;
        let scan = scan_of(&definition, DType::of::<T>());
        scan.check(NAME)?;
        let first = &definition.signature.parameters[0];
        // Two structs of one size may differ by a conversion.
        let is_number = DType::of::<T>().is(class::SCALAR);
        let copies = is_number && first.is_const && tokens(map) == [&first.name, "[", "i", "]"];
        // SAFETY: the caller's promise.
        let map = Arc::new(unsafe { Program::new(definition, type_name::<T>()) }?);
        Ok(Self { map, copies, scan, element: PhantomData })
    }

    /// This scan, exclusive or reversed. The first total of an exclusive scan is the neutral value.
    #[doc(alias = "ExclusiveScanKernel")]
    #[must_use]
    pub fn running(&self, running: Running) -> Self {
        let scan = Scan { exclusive: running.is_exclusive(), reverse: running.is_reverse(), ..self.scan.clone() };
        Self { scan, ..self.clone() }
    }

    /// Starts a scan of all elements in row-major order, and returns the vector that it fills.
    ///
    /// # Errors
    ///
    /// As for [`ElementwiseKernel::call`](super::ElementwiseKernel::call).
    pub fn call(&self, arguments: impl ArrayArgs) -> Result<GpuArray<T>> {
        self.run(None, erase(arguments))
    }

    /// [`call`](Self::call) for each line along `axis`. The result has the shape to which the arrays broadcast.
    pub fn call_axis(&self, axis: isize, arguments: impl ArrayArgs) -> Result<GpuArray<T>> {
        self.run(Some(axis), erase(arguments))
    }

    fn run(&self, axis: Option<isize>, arguments: Vec<Argument>) -> Result<GpuArray<T>> {
        let (dtype, definition) = (DType::of::<T>(), &self.map.definition);
        self.map.interface().check_types(&arguments)?;
        let values = match &arguments[..] {
            [Argument { passed: Passed::Array { term, .. }, dtype: given, .. }] if *given == dtype && self.copies => {
                term.clone()
            }
            _ => Term::Array(self.map.call(arguments)?.expect("a kernel with a monoid has a result")),
        };
        let totals = self.scan.clone().apply(NAME, values, axis, dtype).eval();
        totals.map(GpuArray::new).map_err(|error| definition.quoted_in(error))
    }
}

/// The library's scan in a namespace of its own, calling two functions that are defined after the user's text.
pub(super) fn scan_of(definition: &Definition, dtype: DType) -> Scan {
    let state = dtype.widened();
    let scanner = format!("typedef {} Stored;\ntypedef {} __Total;\n{SCANNER}", dtype.stored_name(), state.name());
    let user = definition.through_fold(&Variant::dense(0), definition.tuning(false));
    let around =
        ["namespace __gpuarray_scan {\n".into(), format!("}}\n{user}{}", include_str!("device/scan_links.cuh"))];
    Scan {
        scanner: scanner.into(),
        merge: None,
        state_bytes: state.size(),
        exclusive: false,
        reverse: false,
        nested: false,
        around: Some(Arc::new(around)),
    }
}

const SCANNER: &str = include_str!("device/scanner.cuh");
