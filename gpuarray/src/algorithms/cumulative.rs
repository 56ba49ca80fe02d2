//! Cumulative sums, products, minima and maxima.

use super::Scan;
use crate::dtype::{DType, class};
use crate::expr::Term;
use crate::{Expr, Ordered, Scalar};

/// Which elements go into each result of a scan, such as [`cumsum_with`](crate::GpuArray::cumsum_with).
///
/// ```
/// use gpuarray::{Running, prelude::*};
/// let x = GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?;
/// assert_eq!(x.cumsum_with(0, Running::Inclusive).to_vec()?, [1.0, 3.0, 6.0]);
/// assert_eq!(x.cumsum_with(0, Running::Exclusive).to_vec()?, [0.0, 1.0, 3.0]);
/// assert_eq!(x.cumsum_with(0, Running::ReverseInclusive).to_vec()?, [6.0, 5.0, 3.0]);
/// assert_eq!(x.cumsum_with(0, Running::ReverseExclusive).to_vec()?, [5.0, 3.0, 0.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Running {
    /// The element and those before it.
    #[default]
    Inclusive,
    /// Those before the element. The first result is the identity: 0 for a sum, 1 for a product.
    Exclusive,
    /// The element and those after it.
    ReverseInclusive,
    /// Those after the element. The last result is the identity.
    ReverseExclusive,
}

impl Running {
    pub(crate) fn is_exclusive(self) -> bool {
        matches!(self, Self::Exclusive | Self::ReverseExclusive)
    }

    pub(crate) fn is_reverse(self) -> bool {
        matches!(self, Self::ReverseInclusive | Self::ReverseExclusive)
    }
}

/// A reducer's name in device code, and the type that it runs in for a given result.
#[derive(Clone, Copy)]
pub(super) struct Merge(&'static str, fn(DType) -> DType);

pub(super) const SUM: Merge = Merge("Sum", wrapping);
pub(super) const PRODUCT: Merge = Merge("Product", wrapping);
pub(super) const MIN: Merge = Merge("Min", DType::widened);
pub(super) const MAX: Merge = Merge("Max", DType::widened);

/// Integers accumulate unsigned, where overflow wraps.
fn wrapping(result: DType) -> DType {
    if result.is(class::INEXACT) { result.widened() } else { DType::U64 }
}

impl Merge {
    pub(super) fn name(self) -> &'static str {
        self.0
    }

    #[track_caller]
    pub(super) fn scan(
        self,
        name: &'static str,
        values: Term,
        axis: Option<isize>,
        running: Running,
        result: DType,
    ) -> Term {
        let Self(reducer, state_of) = self;
        let (input, state) = (values.dtype(), state_of(result));
        let scanner = format!(
            "{}\ntypedef Cumulative<{}, {}, reduce::{reducer}<{}>, {}> Scanner;\n",
            include_str!("cumulative.cuh"),
            input.stored_name(),
            result.stored_name(),
            state.name(),
            input == DType::Bool,
        );
        let (exclusive, reverse) = (running.is_exclusive(), running.is_reverse());
        // A product of floats carries its exponent apart.
        let state_bytes =
            if reducer == PRODUCT.0 && state.is(class::INEXACT) { 2 * state.size() } else { state.size() };
        let nested = reducer == SUM.0 && state.is(class::INEXACT);
        Scan { scanner: scanner.into(), merge: Some(reducer), around: None, state_bytes, exclusive, reverse, nested }
            .apply(name, values, axis, result)
    }
}

macro_rules! scans {
    ($(#[$title:meta])* impl[$($generics:tt)*];
     $($(#[$doc:meta])* $whole:ident $axis:ident $with:ident -> $result:ty = $merge:ident;)*) => {
        array_methods! {
            $(#[$title])*
            impl[$($generics)*] for T {$(
                $(#[$doc])*
                pub fn $whole(&self) -> Expr<'r, $result> {
                    let dtype = DType::of::<$result>();
                    Expr::new($merge.scan(stringify!($whole), self.term(), None, Running::Inclusive, dtype))
                }

                #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ") along `axis`.")]
                /// The shape stays as it is.
                pub fn $axis(&self, axis: isize) -> Expr<'r, $result> {
                    let dtype = DType::of::<$result>();
                    Expr::new($merge.scan(stringify!($axis), self.term(), Some(axis), Running::Inclusive, dtype))
                }

                #[doc = concat!("[`", stringify!($axis), "`](Self::", stringify!($axis), "), exclusive or in reverse.")]
                #[doc(alias = "exclusive_scan", alias = "reverse_scan")]
                pub fn $with(&self, axis: isize, running: Running) -> Expr<'r, $result> {
                    Expr::new($merge.scan(stringify!($with), self.term(), Some(axis), running, DType::of::<$result>()))
                }
            )*}
        }
    };
}

scans! {
    /// # Cumulative sums and extremes
    ///
    /// [`scan`](crate::scan) runs any other recurrence.
    impl[T: Scalar];

    /// The running sum in row-major order, as a vector. Integers wrap at 64 bits, and halves accumulate in `f32`.
    ///
    /// Floats are added as a tree, which is more exact than a loop and repeats bit for bit on one shape and device.
    /// As in a loop, the sum never falls at a positive value, and never changes at a zero.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// assert_eq!(GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?.cumsum().to_vec()?, [1.0, 3.0, 6.0]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "cumulative_sum", alias = "prefix_sum", alias = "inclusive_scan")]
    cumsum cumsum_axis cumsum_with -> T::Sum = SUM;
    /// The running product in row-major order, as a vector. Integers wrap at 64 bits, and halves accumulate in `f32`.
    #[doc(alias = "cumulative_prod")]
    cumprod cumprod_axis cumprod_with -> T::Sum = PRODUCT;
}

scans! {
    impl[T: Ordered];

    /// The smallest value so far in row-major order, as a vector: NaN from the first NaN on. Its identity is the type's
    /// largest value, or infinity.
    #[doc(alias = "accumulate")]
    cummin cummin_axis cummin_with -> T = MIN;
    /// The largest value so far in row-major order, as a vector: NaN from the first NaN on. Its identity is the type's
    /// smallest value, or minus infinity.
    #[doc(alias = "accumulate")]
    cummax cummax_axis cummax_with -> T = MAX;
}
