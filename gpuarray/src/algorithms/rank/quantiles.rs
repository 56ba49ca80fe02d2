//! Medians and quantiles, from the two elements on either side of a position in sorted order.

use super::select::Select;
use crate::dtype::DType;
use crate::expr::{Term, table};
use crate::layout::{Reindex, count, resolve_axes};
use crate::{Error, Expr, Float, Ordered, Result, Scalar, stack};

operations! {
    // As NumPy does it, from the nearer end. Beside an infinity NumPy has NaN, and this the limit.
    INTERPOLATE = "interpolate", {
        FLOAT => "c == 0 || a == b ? a : !isfinite(b - a) ? a * (1 - c) + b * c : c < T(0.5) ? a + (b - a) * c : b - (b - a) * (1 - c)";
        d(a, b, c) = [-c + 1.0, c, b - a]
    }
    MIDPOINT = "midpoint", { FLOAT => "isinf(a + b) ? a * T(0.5) + b * T(0.5) : (a + b) * T(0.5)"; d() = [0.5, 0.5] }
}

#[derive(Clone)]
enum Statistic {
    Median,
    Quantile(f64),
    /// Along a new first axis.
    Quantiles(Vec<f64>),
}

impl Statistic {
    fn fractions(&self) -> &[f64] {
        match self {
            Self::Median => &[0.5],
            Self::Quantile(q) => std::slice::from_ref(q),
            Self::Quantiles(all) => all,
        }
    }

    /// Over the last `axes` axes of `values`, in the float type `real`.
    fn of(&self, values: Term, axes: usize, skips_nan: bool, real: DType) -> Result<Term> {
        let shape = values.shape()?.to_vec();
        let (kept, length) = (&shape[..shape.len() - axes], count(&shape[shape.len() - axes..]));
        let leading = if let Self::Quantiles(all) = self { vec![all.len()] } else { Vec::new() };
        if length == 0 || leading == [0] {
            return Ok(Term::scalar(f64::NAN).cast(real).broadcast("quantile", &[&leading, kept].concat()));
        }
        let mut select = Select { axes, rank: None, with_next: true, nan_wins: !skips_nan };
        let (sides, weight) = match self {
            Self::Median if !skips_nan => {
                (select.rank, select.with_next) = (Some((length - 1) / 2), length % 2 == 0);
                if !select.with_next {
                    return Ok(select.of(values, None)?.cast(real));
                }
                (select.of(values, None)?, None)
            }
            _ => {
                let last = match skips_nan {
                    true => {
                        let nans = Expr::<bool>::new(Term::apply(&table::IS_NAN, DType::Bool, [values.clone()]));
                        ((!nans).sum_axes((-(axes as isize)..0).collect::<Vec<_>>()) - 1).maximum(0)
                    }
                    false => Expr::from(length as i64 - 1),
                };
                let fraction = match self {
                    Self::Quantiles(all) => stack(0, all.iter().map(|&q| Expr::full(vec![1; kept.len()], q))),
                    _ => Expr::from(self.fractions()[0]),
                };
                let position = fraction * last.cast::<f64>();
                let rows = values.broadcast("quantile", &[&leading[..], &shape].concat());
                (select.of(rows, Some(position.cast::<i64>().term))?, Some((&position - position.floor()).term))
            }
        };
        let [low, high] = [0, 1].map(|k| sides.view(|shape| Reindex::slice_axis(shape, 0, k.into())).cast(real));
        let middle = || Term::apply(&MIDPOINT, real, [low.clone(), high.clone()]);
        Ok(match (self, weight) {
            (_, None) => middle(),
            (Self::Median, Some(weight)) => weight.cast(DType::Bool).select(middle(), low),
            (_, Some(weight)) => Term::apply(&INTERPOLATE, real, [low, high, weight.cast(real)]),
        })
    }

    /// `None` is every axis.
    #[track_caller]
    fn over<'r, R: Scalar>(
        self,
        name: &'static str,
        values: Term,
        axes: Option<&[isize]>,
        skips_nan: bool,
    ) -> Expr<'r, R> {
        let (axes, dtype) = (axes.map(<[isize]>::to_vec), DType::of::<R>());
        Expr::new(Term::shaped(dtype, [values], move |[values]| {
            if let Some(q) = self.fractions().iter().find(|q| !(0.0..=1.0).contains(*q)) {
                return Err(Error::argument(format!("{name}: a quantile is between 0 and 1, and {q} is not")));
            }
            let rank = values.shape()?.len();
            let mut axes = axes.as_ref().map_or(Ok((0..rank).collect()), |axes| resolve_axes(name, axes, rank))?;
            axes.sort_unstable();
            let order = (0..rank).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied());
            let rows = values.view(|shape| Ok(Reindex::keeping(shape, order)));
            Ok(self.of(rows, axes.len(), skips_nan, dtype.widened())?.cast(dtype))
        }))
    }
}

macro_rules! statistics {
    ($(#[$title:meta])* impl[$($generics:tt)*];
     $($(#[$doc:meta])* $whole:ident $axis:ident $axes:ident ($($extra:ident: $type:ty)?) -> $result:ty = $statistic:expr, $skips_nan:literal;)*) => {
        array_methods! {
            $(#[$title])*
            impl[$($generics)*] for T {$(
                $(#[$doc])*
                pub fn $whole(&self $(, $extra: $type)?) -> Expr<'r, $result> {
                    $statistic.over(stringify!($whole), self.term(), None, $skips_nan)
                }

                #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ") along `axis`. The result lacks that axis.")]
                pub fn $axis(&self, axis: isize $(, $extra: $type)?) -> Expr<'r, $result> {
                    $statistic.over(stringify!($axis), self.term(), Some(&[axis]), $skips_nan)
                }

                #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ") over `axes`. The result lacks them.")]
                pub fn $axes(&self, axes: impl AsRef<[isize]> $(, $extra: $type)?) -> Expr<'r, $result> {
                    $statistic.over(stringify!($axes), self.term(), Some(axes.as_ref()), $skips_nan)
                }
            )*}
        }
    };
}

statistics! {
    /// # Medians and quantiles
    impl[T: Ordered];

    /// The middle value, or the mean of the two middle ones. NaN if there is a NaN, or no value.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let x = GpuArray::from_shape_slice([2, 3], &[7i32, 1, 4, 2, 9, 3])?;
    /// assert_eq!(x.median().item()?, 3.5);
    /// assert_eq!(x.median_axis(1).to_vec()?, [4.0, 3.0]);
    /// assert_eq!(x.quantiles([0.0, 0.1, 1.0]).to_vec()?, [1.0, 1.5, 9.0]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    median median_axis median_axes () -> T::Mean = Statistic::Median, false;
    /// The value a fraction `q` of the way through the sorted values, on the line between its two neighbours. NaN if
    /// there is a NaN, or no value.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let x = GpuArray::from_slice(&[40.0f32, 10.0, 20.0])?;
    /// assert_eq!(x.quantile(0.75).item()?, 30.0); // halfway from 20 to 40
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `q` is between 0 and 1.
    #[doc(alias = "percentile")]
    quantile quantile_axis quantile_axes (q: f64) -> T::Mean = Statistic::Quantile(q), false;
    /// The [`quantile`](Self::quantile) for each of `fractions`, along a new first axis. Each is a selection of its own.
    quantiles quantiles_axis quantiles_axes (fractions: impl AsRef<[f64]>) -> T::Mean =
        Statistic::Quantiles(fractions.as_ref().to_vec()), false;
}

statistics! {
    impl[T: Float];

    /// [`median`](Self::median) of the values that are not NaN; NaN if all are.
    nanmedian nanmedian_axis nanmedian_axes () -> T = Statistic::Median, true;
    /// [`quantile`](Self::quantile) of the values that are not NaN; NaN if all are.
    #[doc(alias = "nanpercentile")]
    nanquantile nanquantile_axis nanquantile_axes (q: f64) -> T = Statistic::Quantile(q), true;
}
