//! The options of a transform, and NumPy's rules for them.

use super::Kind;
use super::compose::{Along, scaled};
use super::transform::Transform;
use crate::expr::Term;
use crate::layout::{Shape, checked_shape, resolve_axes};
use crate::{Error, Result};
use smallvec::SmallVec;

/// Bluestein's algorithm squares an index, which must fit 63 bits.
const MAX_UNFACTORED_LEN: usize = 1 << 31;

/// Which of a transform and its inverse is divided by the number of points, `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FftNorm {
    /// The inverse.
    #[default]
    Backward,
    /// Both, by the square root of `n`, so that both keep the sum of squares.
    Ortho,
    /// The forward transform.
    Forward,
}

/// The options of [`fft_with`](crate::Expr::fft_with) and its kin. By default the last axis is transformed at its own length.
///
/// ```
/// use gpuarray::{Fft, FftNorm, prelude::*};
/// let x = GpuArray::from_slice(&[1.0f64, 1.0])?;
/// let padded = Fft::new().lengths([4]).norm(FftNorm::Ortho);
/// assert_eq!(x.rfft_with(&padded).real().to_vec()?, [1.0, 0.5, 0.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// A transform gives [`Error::Argument`] if the axes and the lengths differ in number, or if it is real and has no
/// axis. It gives [`Error::Shape`] for a length of 0, or one past 2<sup>31</sup> with a prime factor above 13.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Fft {
    axes: Option<SmallVec<[isize; 4]>>,
    lengths: Option<Shape>,
    /// Where a method takes only the length of the real axis.
    last_len: Option<usize>,
    norm: FftNorm,
    is_built_in: bool,
}

/// One of NumPy's six transforms.
#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) kind: Kind,
    /// The spectrum is real, and not the signal: `hfft` and `ihfft`.
    pub(super) is_hermitian: bool,
}

impl Fft {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The axes to transform, each once. In a real transform, the last one named is that which is halved.
    pub fn axes(self, axes: impl AsRef<[isize]>) -> Self {
        Self { axes: Some(axes.as_ref().into()), ..self }
    }

    /// The number of points along each of the axes. If no axes are named, these are the last ones, one for each length.
    /// The operand is cut or padded with zeros to fit.
    ///
    /// For `irfft` and `hfft` these are the lengths of the result, whose last is otherwise `2 * (len - 1)`.
    #[doc(alias = "n", alias = "s")]
    pub fn lengths(self, lengths: impl AsRef<[usize]>) -> Self {
        Self { lengths: Some(lengths.as_ref().into()), ..self }
    }

    /// How the result is scaled.
    pub fn norm(self, norm: FftNorm) -> Self {
        Self { norm, ..self }
    }

    /// Uses this crate's kernels even where cuFFT is installed and quicker.
    pub fn built_in(self) -> Self {
        Self { is_built_in: true, ..self }
    }

    pub(super) fn last_len(self, len: usize) -> Self {
        Self { last_len: Some(len), ..self }
    }

    /// The transform of `x`. `name` is the method's.
    #[track_caller]
    pub(super) fn apply(self, name: &'static str, function: Function, x: Term) -> Term {
        Term::shaped(function.kind.result_dtype(x.dtype()), [x], move |[x]| self.build(name, function, x))
    }

    /// The axes, and the shape of the signal.
    fn resolve(&self, name: &str, kind: Kind, given: &[usize]) -> Result<(Shape, Shape)> {
        let last_ones = || (-(self.lengths.as_ref().map_or(1, Shape::len) as isize)..0).collect();
        let axes = resolve_axes(name, &self.axes.clone().unwrap_or_else(last_ones), given.len())?;
        let mut shape = Shape::from_slice(given);
        match (&self.lengths, axes.last()) {
            (Some(lengths), _) if lengths.len() != axes.len() => {
                return Err(Error::argument(format!("{name}: axes {axes:?} need one length each, not {lengths:?}")));
            }
            (_, None) if kind.is_real() => return Err(Error::argument(format!("{name}: it needs at least one axis"))),
            (Some(lengths), _) => axes.iter().zip(lengths).for_each(|(&axis, &len)| shape[axis] = len),
            (None, Some(&last)) if kind == Kind::ToReal => {
                shape[last] = self.last_len.unwrap_or(2 * given[last].saturating_sub(1));
            }
            (None, _) => {}
        }
        for &axis in &axes {
            let len = shape[axis];
            if len == 0 {
                return Err(Error::shape(format!(
                    "{name}: a transform of 0 points, along axis {axis} of shape {given:?}"
                )));
            }
            if len > MAX_UNFACTORED_LEN && !super::lengths::has_butterflies(len) {
                return Err(Error::shape(format!(
                    "{name}: past 2^31 points, a length must have no prime factor above 13, and {len} has; see `next_fast_len`"
                )));
            }
        }
        Ok((axes, checked_shape(name, &shape, 16)?))
    }

    fn build(&self, name: &str, Function { kind, is_hermitian }: Function, mut x: Term) -> Result<Term> {
        let ((axes, shape), complex) = (self.resolve(name, kind, x.shape()?)?, x.dtype().real().complex());
        for (number, &axis) in axes.iter().enumerate() {
            let len = if number + 1 == axes.len() { kind.operand_len(shape[axis]) } else { shape[axis] };
            x = Along::new(&shape, axis).resized(x, len)?;
        }
        let points: f64 = axes.iter().map(|&axis| shape[axis] as f64).product();
        let divisor = match (self.norm, kind.is_inverse() != is_hermitian) {
            (FftNorm::Ortho, _) => points.sqrt(),
            (FftNorm::Backward, true) | (FftNorm::Forward, false) => points,
            _ => 1.0,
        };
        // On the way in, where it joins the work that makes the operand.
        if divisor != 1.0 {
            x = scaled(&x, divisor.recip());
        }
        let mirrored = |x: Term| if is_hermitian { x.conj() } else { x };
        let x = if kind == Kind::FromReal { x } else { mirrored(x.cast(complex)) };
        if axes.is_empty() {
            return Ok(x);
        }
        let result = Transform { kind, axes, shape, complex, is_built_in: self.is_built_in }.of(x)?;
        Ok(if kind == Kind::FromReal { mirrored(result) } else { result })
    }
}
