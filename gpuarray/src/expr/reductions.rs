//! Reductions, over the whole array, one axis or several.

use super::reducer::{self, Reducer};
use super::{Expr, ExprOp, Term, table};
use crate::dtype::{DType, class};
use crate::layout::{Reindex, Shape, resolve_axes};
use crate::{Error, Float, Inexact, Ordered, Result, Scalar};
use smallvec::SmallVec;

/// A reduction that is being built: its name for errors, and its axes in rising order.
struct Over {
    name: &'static str,
    shape: Shape,
    axes: Shape,
}

/// Checks the axes (`None` is all of them), runs `build`, and casts what it gives to `R`.
#[track_caller]
fn reduction<'r, R: Scalar>(
    name: &'static str,
    values: Term,
    axes: Option<&[isize]>,
    build: impl Fn(&Over, Term) -> Term + Send + Sync + 'static,
) -> Expr<'r, R> {
    let axes = axes.map(SmallVec::<[isize; 4]>::from_slice);
    Expr::new(Term::shaped(DType::of::<R>(), [values], move |[values]| {
        let over = Over::new(name, values.shape()?, axes.as_deref())?;
        Ok(build(&over, values).cast(DType::of::<R>()))
    }))
}

impl Over {
    fn new(name: &'static str, shape: &[usize], axes: Option<&[isize]>) -> Result<Self> {
        let mut axes = axes.map_or(Ok((0..shape.len()).collect()), |axes| resolve_axes(name, axes, shape.len()))?;
        axes.sort_unstable();
        Ok(Self { name, shape: Shape::from_slice(shape), axes })
    }

    fn count(&self) -> usize {
        self.axes.iter().map(|&axis| self.shape[axis]).product()
    }

    fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|axis| !self.axes.contains(axis))
    }

    fn fold(&self, reducer: &'static Reducer, values: Term) -> Term {
        let Self { name, shape, axes } = self;
        Term::attempt(|| {
            if self.count() == 0 && reducer.empty.is_none() {
                return Err(Error::shape(format!("{name}: shape {shape:?} has no elements along axes {axes:?}")));
            }
            let widened = values.dtype().widened();
            let dtype = if reducer.finds_position { DType::I64 } else { widened };
            let kept: Shape = self.kept().map(|axis| shape[axis]).collect();
            Ok(Term::node(ExprOp::Reduce(reducer, axes[..].into()), dtype, &kept, [values.cast(widened)]))
        })
    }

    /// Integers accumulate unsigned, where overflow wraps.
    fn accumulate(&self, reducer: &'static Reducer, values: Term) -> Term {
        let dtype = if values.dtype().is(class::INEXACT) { values.dtype() } else { DType::U64 };
        self.fold(reducer, values.cast(dtype))
    }

    /// Narrow integers add up in 32 bits where their sum must fit. Column sums of u8 on an H200: 80 µs with 32-bit
    /// accumulators, 92 µs with 64-bit ones.
    fn sum(&self, values: Term) -> Term {
        let dtype = values.dtype();
        let bits = if dtype == DType::Bool { 1 } else { 8 * dtype.size() };
        if !dtype.is(class::INEXACT) && bits < 32 && self.count() <= 1 << (31 - bits) {
            return self.fold(&reducer::SUM, values.cast(DType::I32)).cast(DType::U64);
        }
        self.accumulate(&reducer::SUM, values)
    }

    fn product(&self, values: Term) -> Term {
        self.accumulate(&reducer::PRODUCT, values)
    }

    /// A result with the reduced axes back in place, at length 1.
    fn spread(&self, result: &Term) -> Term {
        result.view(|_| {
            let shape = self.shape.iter().enumerate().map(|(axis, &n)| if self.axes.contains(&axis) { 1 } else { n });
            Ok(Reindex { shape: shape.collect(), sources: self.kept().map(crate::layout::Source::along).collect() })
        })
    }

    /// How many values count: all of them, or those that are not `skipped`.
    fn population(&self, skipped: Option<&Term>) -> Term {
        match skipped {
            None => Term::scalar(self.count() as i64),
            Some(skipped) => self.sum(Term::apply(&table::NOT, DType::Bool, [skipped.clone()])).cast(DType::I64),
        }
    }

    /// The sum of the values that count, divided by `divisor`.
    fn average(&self, values: Term, skipped: Option<&Term>, divisor: Term) -> Term {
        let total = self.sum(replaced(values, skipped, 0));
        let dtype = total.dtype();
        total.with(&table::DIVIDE, divisor.cast(dtype))
    }

    fn mean(&self, values: Term, skipped: Option<&Term>) -> Term {
        self.average(inexact(values), skipped, self.population(skipped))
    }

    /// Either way loses no digits to a large mean.
    fn variance(&self, values: Term, skipped: Option<&Term>, ddof: usize) -> Term {
        let values = inexact(values);
        let ddof = Term::scalar(i64::try_from(ddof).unwrap_or(i64::MAX));
        let freedom = self.population(skipped).with(&table::SUBTRACT, ddof).with(&table::MAXIMUM, Term::scalar(0i64));
        let dtype = values.dtype();
        if skipped.is_none() && dtype.is(class::FLOAT) {
            return self.fold(&reducer::DEVIATIONS, values).with(&table::DIVIDE, freedom.cast(dtype));
        }
        let mean = self.spread(&self.mean(values.clone(), skipped));
        self.average(squared_magnitude(values.with(&table::SUBTRACT, mean)), skipped, freedom)
    }

    /// What to subtract so that no exponential overflows. It cancels in the result, so it needs no derivative.
    fn peak(&self, values: &Term) -> Term {
        if self.count() == 0 {
            return Term::zeros(&self.kept().map(|axis| self.shape[axis]).collect::<Shape>(), values.dtype());
        }
        self.fold(&reducer::MAX, values.stop_gradient())
    }

    fn logsumexp(&self, values: Term) -> Term {
        let values = inexact(values);
        let peak = self.peak(&values);
        // An infinity less itself would be NaN.
        let peak = peak.only_where(&Term::apply(&table::IS_FINITE, DType::Bool, [peak.clone()]));
        table::LOG.of(&self.sum(table::EXP.of(&(values - self.spread(&peak))))) + peak
    }

    fn below_peak(&self, values: Term) -> Term {
        let values = inexact(values);
        &values - self.spread(&self.peak(&values))
    }

    fn softmax(&self, values: Term) -> Term {
        let weights = table::EXP.of(&self.below_peak(values));
        &weights / self.spread(&self.sum(weights.clone()))
    }

    fn log_softmax(&self, values: Term) -> Term {
        let values = self.below_peak(values);
        &values - self.spread(&table::LOG.of(&self.sum(table::EXP.of(&values))))
    }
}

impl Term {
    /// The sum over `axes`, in the term's own dtype: halves are rounded once, integers wrap, and `bool` gives the "or".
    pub(crate) fn total(self, name: &'static str, axes: &[usize]) -> Self {
        Self::attempt(|| {
            let (dtype, axes) = (self.dtype(), axes.iter().map(|&axis| axis as isize).collect::<Vec<_>>());
            Ok(if axes.is_empty() { self } else { Over::new(name, self.shape()?, Some(&axes))?.sum(self).cast(dtype) })
        })
    }
}

/// In the type in which means are computed.
pub(super) fn inexact(values: Term) -> Term {
    let dtype = if values.dtype().is(class::INEXACT) { values.dtype().widened() } else { DType::F64 };
    values.cast(dtype)
}

fn squared_magnitude(values: Term) -> Term {
    Term::apply(&table::NORM_SQR, values.dtype().real(), [values])
}

fn root(values: Term) -> Term {
    Term::apply(&table::SQRT, values.dtype(), [values])
}

fn nans(values: &Term) -> Term {
    Term::apply(&table::IS_NAN, DType::Bool, [values.clone()])
}

fn replaced(values: Term, skipped: Option<&Term>, neutral: i32) -> Term {
    match skipped {
        None => values,
        Some(skipped) => skipped.clone().select(Term::scalar(neutral).cast(values.dtype()), values),
    }
}

macro_rules! reductions {
    ($(#[$title:meta])* impl[$($generics:tt)*];
     $($(#[$doc:meta])* $whole:ident $axis:ident $axes:ident $(($extra:ident))? -> $result:ty = $build:expr;)*) => {
        array_methods! {
            $(#[$title])*
            impl[$($generics)*] for T {$(
                $(#[$doc])*
                pub fn $whole(&self $(, $extra: usize)?) -> Expr<'r, $result> {
                    reduction(stringify!($whole), self.term(), None, $build)
                }

                #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ") along `axis`. The result lacks that axis.")]
                pub fn $axis(&self, axis: isize $(, $extra: usize)?) -> Expr<'r, $result> {
                    reduction(stringify!($axis), self.term(), Some(&[axis]), $build)
                }

                #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ") over `axes`. The result lacks them.")]
                pub fn $axes(&self, axes: impl AsRef<[isize]> $(, $extra: usize)?) -> Expr<'r, $result> {
                    reduction(stringify!($axes), self.term(), Some(axes.as_ref()), $build)
                }
            )*}
        }
    };
}

/// The type of variances and norms.
type Spread<T> = <<T as Scalar>::Mean as Scalar>::Real;

reductions! {
    /// # Reductions
    ///
    /// Each has three forms: over the whole array, along one axis and over several. The result lacks the axes that were
    /// reduced, and [`insert_axis`](Expr::insert_axis) puts one back.
    impl[T: Scalar];

    /// The sum. Integers wrap at 64 bits, and halves accumulate in `f32`.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let m = GpuArray::from_shape_slice([2, 3], &[1i32, 2, 3, 4, 5, 6])?;
    /// assert_eq!(m.sum().item()?, 21i64);
    /// assert_eq!(m.sum_axis(0).to_vec()?, [5, 7, 9]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    sum sum_axis sum_axes -> T::Sum = Over::sum;
    /// The product. Integers wrap at 64 bits, and halves accumulate in `f32`.
    #[doc(alias = "product")]
    prod prod_axis prod_axes -> T::Sum = Over::product;
    /// How many values are true, or not zero. NaN counts.
    count_nonzero count_nonzero_axis count_nonzero_axes -> i64 = |over, x| over.sum(x.cast(DType::Bool));
    /// Whether any value is true, or not zero.
    any any_axis any_axes -> bool = |over, x| over.fold(&reducer::ANY, x.cast(DType::Bool));
    /// Whether every value is true, or not zero.
    all all_axis all_axes -> bool = |over, x| over.fold(&reducer::ALL, x.cast(DType::Bool));
    /// The arithmetic mean; NaN if there are no values.
    mean mean_axis mean_axes -> T::Mean = |over, x| over.mean(x, None);
    /// The mean squared distance from the mean. [`var_ddof`](Self::var_ddof) gives the sample variance.
    var var_axis var_axes -> Spread<T> = |over, x| over.variance(x, None, 0);
    /// The square root of [`var`](Self::var).
    std std_axis std_axes -> Spread<T> = |over, x| root(over.variance(x, None, 0));
    /// The sum of squared distances from the mean, divided by the count less `ddof`: 1 gives the sample variance.
    var_ddof var_ddof_axis var_ddof_axes (ddof) -> Spread<T> = move |over, x| over.variance(x, None, ddof);
    /// The square root of [`var_ddof`](Self::var_ddof).
    std_ddof std_ddof_axis std_ddof_axes (ddof) -> Spread<T> = move |over, x| root(over.variance(x, None, ddof));
    /// The square root of the sum of squared magnitudes.
    norm norm_axis norm_axes -> Spread<T> = |over, x| root(over.sum(squared_magnitude(inexact(x))));
}

reductions! {
    impl[T: Ordered];

    /// The smallest value, or NaN if there is one.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    min min_axis min_axes -> T = |over, x| over.fold(&reducer::MIN, x);
    /// The largest value, or NaN if there is one.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    max max_axis max_axes -> T = |over, x| over.fold(&reducer::MAX, x);
    /// The first position of [`min`](Self::min), in row-major order of the reduced axes.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    argmin argmin_axis argmin_axes -> i64 = |over, x| over.fold(&reducer::ARGMIN, x);
    /// The first position of [`max`](Self::max), in row-major order of the reduced axes.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    argmax argmax_axis argmax_axes -> i64 = |over, x| over.fold(&reducer::ARGMAX, x);
}

reductions! {
    /// # Reductions that skip NaN
    impl[T: Inexact];

    /// [`sum`](Self::sum) of the values that are not NaN.
    nansum nansum_axis nansum_axes -> T = |over, x| over.sum(replaced(x.clone(), Some(&nans(&x)), 0));
    /// [`prod`](Self::prod) of the values that are not NaN.
    nanprod nanprod_axis nanprod_axes -> T = |over, x| over.product(replaced(x.clone(), Some(&nans(&x)), 1));
    /// [`mean`](Self::mean) of the values that are not NaN.
    nanmean nanmean_axis nanmean_axes -> T = |over, x| over.mean(x.clone(), Some(&nans(&x)));
    /// [`var`](Self::var) of the values that are not NaN.
    nanvar nanvar_axis nanvar_axes -> T::Real = |over, x| over.variance(x.clone(), Some(&nans(&x)), 0);
    /// [`std`](Self::std) of the values that are not NaN.
    nanstd nanstd_axis nanstd_axes -> T::Real = |over, x| root(over.variance(x.clone(), Some(&nans(&x)), 0));
}

reductions! {
    impl[T: Float];

    /// [`min`](Self::min) of the values that are not NaN; NaN if all are.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    nanmin nanmin_axis nanmin_axes -> T = |over, x| over.fold(&reducer::NAN_MIN, x);
    /// [`max`](Self::max) of the values that are not NaN; NaN if all are.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    nanmax nanmax_axis nanmax_axes -> T = |over, x| over.fold(&reducer::NAN_MAX, x);
    /// The first position of [`nanmin`](Self::nanmin), which is 0 if all values are NaN.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    nanargmin nanargmin_axis nanargmin_axes -> i64 = |over, x| over.fold(&reducer::NAN_ARGMIN, x);
    /// The first position of [`nanmax`](Self::nanmax), which is 0 if all values are NaN.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a reduced axis is empty.
    nanargmax nanargmax_axis nanargmax_axes -> i64 = |over, x| over.fold(&reducer::NAN_ARGMAX, x);
}

/// `weights` have the rank of `values` and broadcast to them, or are a vector along the one axis.
#[track_caller]
fn weighted<'r, R: Scalar>(name: &'static str, values: Term, weights: Term, axis: Option<isize>) -> Expr<'r, R> {
    Expr::new(Term::shaped(DType::of::<R>(), [values, weights], move |[values, weights]| {
        let over = Over::new(name, values.shape()?, axis.as_ref().map(std::slice::from_ref))?;
        let (shape, own) = (&over.shape, weights.shape()?);
        let weights = match (axis, own) {
            (Some(_), &[len]) if len == shape[over.axes[0]] => weights.view(|_| {
                Ok(Reindex { shape: shape.clone(), sources: [crate::layout::Source::along(over.axes[0])][..].into() })
            }),
            _ if own.len() == shape.len() => weights.broadcast(name, shape),
            _ => return Err(Error::shape(format!("{name}: weights of shape {own:?} do not fit shape {shape:?}"))),
        };
        let values = inexact(values);
        let weights = weights.cast(values.dtype());
        let total = over.sum(values.with(&table::MULTIPLY, weights.clone()));
        Ok(total.with(&table::DIVIDE, over.sum(weights)).cast(DType::of::<R>()))
    }))
}

array_methods! {
    /// # Weighted sums
    impl[T: Scalar] for T {
        /// The weighted [`mean`](Self::mean). `weights` has as many axes as this array, and broadcasts to it. If they add up to
        /// zero, the result is not finite.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let marks = GpuArray::from_slice(&[10.0f32, 20.0])?;
        /// assert_eq!(marks.average(GpuArray::from_slice(&[3, 1])?).item()?, 12.5);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the weights do not fit.
        pub fn average[W: Ordered](&self, weights: impl Into<Expr<'r, W>>) -> Expr<'r, T::Mean> {
            weighted("average", self.term(), weights.into().term, None)
        }

        /// [`average`](Self::average) along `axis`, which the result lacks. `weights` may also be a vector along that axis.
        pub fn average_axis[W: Ordered](&self, axis: isize, weights: impl Into<Expr<'r, W>>) -> Expr<'r, T::Mean> {
            weighted("average_axis", self.term(), weights.into().term, Some(axis))
        }

        /// The inner product of two vectors of one length, with no conjugation.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] for anything else. [`matmul`](Self::matmul) multiplies matrices.
        #[doc(alias = "inner")]
        pub fn dot(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T::Sum> {
            let (dtype, operands) = (DType::of::<T::Sum>().widened(), [self.term(), other.into().term]);
            let products = Term::shaped(dtype, operands, move |[left, right]| match (left.shape()?, right.shape()?) {
                ([n], [m]) if n == m => Ok(left.cast(dtype).with(&table::MULTIPLY, right.cast(dtype))),
                (a, b) => Err(Error::shape(format!(
                    "dot: shapes {a:?} and {b:?} are not vectors of one length; `matmul` multiplies matrices"
                ))),
            });
            reduction("dot", products, None, Over::sum)
        }
    }
}

reductions! {
    /// # Softmax and logsumexp
    impl[T: Float];

    /// The logarithm of the sum of the exponentials, with no overflow on the way; minus infinity if there are no values.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let x = GpuArray::from_slice(&[1000.0f32, 0.0])?;
    /// assert_eq!(x.logsumexp().item()?, 1000.0);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    logsumexp logsumexp_axis logsumexp_axes -> T = Over::logsumexp;
}

array_methods! {
    impl[T: Float] for T {
        /// The exponentials, scaled so that each line along `axis` adds up to 1, with no overflow on the way. Minus infinity
        /// gives 0. A line whose maximum is not finite gives NaN.
        pub fn softmax(&self, axis: isize) -> Expr<'r, T> {
            reduction("softmax", self.term(), Some(&[axis]), Over::softmax)
        }

        /// The logarithm of [`softmax`](Self::softmax), which stays finite where that underflows.
        pub fn log_softmax(&self, axis: isize) -> Expr<'r, T> {
            reduction("log_softmax", self.term(), Some(&[axis]), Over::log_softmax)
        }
    }
}
