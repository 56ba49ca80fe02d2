//! The frequency of each element of a spectrum, and the shift that puts them in order.

use crate::dtype::DType;
use crate::expr::Term;
use crate::layout::resolve_axes;
use crate::{Element, Error, Expr, Float};

#[track_caller]
fn frequencies<'a, T: Float>(name: &str, len: usize, spacing: T, cycles: impl FnOnce() -> Term) -> Expr<'a, T> {
    Expr::new(Term::attempt(|| {
        if len == 0 {
            return Err(Error::shape(format!("{name}: a transform has at least one point, not 0")));
        }
        let working = DType::of::<T>().widened();
        let duration = len as f64 * spacing.real_as_f64();
        Ok((cycles().cast(working) / duration).cast(DType::of::<T>()))
    }))
}

/// The frequency of each element of the [`fft`](Expr::fft) of `len` samples that lie `spacing` apart, in cycles for each
/// unit of `spacing`. The negative ones come last. Nothing is stored.
///
/// ```
/// assert_eq!(gpuarray::fftfreq(4, 0.5f32).to_vec()?, [0.0, 0.5, -1.0, -0.5]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Shape`] if `len` is 0.
#[track_caller]
pub fn fftfreq<'a, T: Float>(len: usize, spacing: T) -> Expr<'a, T> {
    frequencies("fftfreq", len, spacing, || {
        let k = Expr::positions([len]);
        k.less(len.div_ceil(2) as i64).select(&k, &k - len as i64).term
    })
}

/// [`fftfreq`] for an [`rfft`](Expr::rfft): `len / 2 + 1` frequencies, of which none is negative.
///
/// # Errors
///
/// [`Error::Shape`] if `len` is 0.
#[track_caller]
pub fn rfftfreq<'a, T: Float>(len: usize, spacing: T) -> Expr<'a, T> {
    frequencies("rfftfreq", len, spacing, || Term::position(&[len / 2 + 1]))
}

/// Rolls `axes`, or all, by half their lengths in the direction of `sign`.
#[track_caller]
fn centred<'a, T: Element>(name: &'static str, x: Term, axes: Option<&[isize]>, sign: isize) -> Expr<'a, T> {
    let axes = axes.map(<[isize]>::to_vec);
    Expr::new(Term::shaped(DType::of::<T>(), [x], move |[x]| {
        let shape = x.shape()?;
        let axes =
            axes.as_ref().map_or(Ok((0..shape.len()).collect()), |axes| resolve_axes(name, axes, shape.len()))?;
        let roll = |x: Expr<'_, T>, &axis: &usize| {
            Expr::new(x.roll_axis(axis as isize, sign * (shape[axis] / 2) as isize).term)
        };
        Ok(axes.iter().fold(Expr::new(x.clone()), roll).term)
    }))
}

array_methods! {
    impl[T: Element] for T {
        /// A spectrum with frequency 0 moved to the middle of every axis, so that the frequencies rise. Nothing is copied.
        ///
        /// ```
        /// assert_eq!(gpuarray::fftfreq(5, 0.2f64).fftshift().to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn fftshift(&self) -> Expr<'r, T> {
            centred("fftshift", self.term(), None, 1)
        }

        /// [`fftshift`](Self::fftshift) of `axes` alone.
        pub fn fftshift_axes(&self, axes: impl AsRef<[isize]>) -> Expr<'r, T> {
            centred("fftshift_axes", self.term(), Some(axes.as_ref()), 1)
        }

        /// The inverse of [`fftshift`](Self::fftshift), which differs from it at odd lengths.
        pub fn ifftshift(&self) -> Expr<'r, T> {
            centred("ifftshift", self.term(), None, -1)
        }

        /// [`ifftshift`](Self::ifftshift) of `axes` alone.
        pub fn ifftshift_axes(&self, axes: impl AsRef<[isize]>) -> Expr<'r, T> {
            centred("ifftshift_axes", self.term(), Some(axes.as_ref()), -1)
        }
    }
}
