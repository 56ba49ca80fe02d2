//! A transform of any length along one axis, composed of transforms that fit a block and of elementwise work. The planner
//! fuses that work into their loads and stores, so it takes no pass of its own.

use super::in_block::InBlock;
use super::{Kind, lengths};
use crate::Result;
use crate::dtype::{DType, class};
use crate::expr::{Beside, Edge, ExprOp, Term, table};
use crate::layout::{Index, Reindex, Shape, count};

operations! {
    // exp(2 pi i a b / 2^64), in single precision.
    PHASE = "twiddle", { SIGNED => "roots::at_phase(wrap(a) * b)" }
    // exp(2 pi i a / b).
    ROOT = "twiddle", { SIGNED => "roots::of_order<R>(a, b)" }
}

/// `exp(-2 pi i k / order)` for `k` in `0..order`, or its conjugate.
fn roots(k: Term, order: usize, is_inverse: bool, complex: DType) -> Term {
    if complex == DType::ComplexF32 && order <= 1 << 36 {
        let step = (((1u128 << 64) + order as u128 / 2) / order as u128) as u64;
        return Term::apply(&PHASE, complex, [k, Term::scalar(if is_inverse { step } else { step.wrapping_neg() })]);
    }
    let order = if is_inverse { order as i64 } else { -(order as i64) };
    Term::apply(&ROOT, DType::ComplexF64, [k, Term::scalar(order)]).cast(complex)
}

fn parts(z: &Term) -> [Term; 2] {
    [&table::REAL, &table::IMAG].map(|part| Term::apply(part, z.dtype().real(), [z.clone()]))
}

fn from_parts(parts: [Term; 2]) -> Term {
    Term::apply(&table::FROM_PARTS, parts[0].dtype().complex(), parts)
}

/// Times a real `factor`, part by part, so that an infinite part leaves the other as it is.
pub(super) fn scaled(x: &Term, factor: impl Beside + Copy) -> Term {
    if x.dtype().is(class::COMPLEX) { from_parts(parts(x).map(|part| part * factor)) } else { x * factor }
}

fn index(value: usize) -> Term {
    Term::scalar(value as i64)
}

/// One axis of the arrays in a transform.
#[derive(Clone, Copy)]
pub(super) struct Along {
    axis: usize,
    /// The axes after it, and whether they hold only one element.
    behind: usize,
    is_contiguous: bool,
}

impl Along {
    pub(super) fn new(shape: &[usize], axis: usize) -> Self {
        Self { axis, behind: shape.len() - 1 - axis, is_contiguous: count(&shape[axis + 1..]) <= 1 }
    }

    /// The shape that broadcasts `extents` from this axis on.
    fn line(self, extents: &[usize]) -> Shape {
        extents.iter().copied().chain(std::iter::repeat_n(1, self.behind)).collect()
    }

    fn indices(self, len: usize) -> Term {
        Term::position(&self.line(&[len]))
    }

    /// The shape of `x` with `extents` in place of this axis.
    fn replaced(self, x: &Term, extents: &[usize]) -> Result<Shape> {
        let shape = x.shape()?;
        Ok([&shape[..self.axis], extents, &shape[shape.len() - self.behind..]].concat().into())
    }

    /// Cut to `len`, or filled up with zeros.
    pub(super) fn resized(self, x: Term, len: usize) -> Result<Term> {
        match x.shape()?[self.axis] {
            own if own == len => Ok(x),
            own if own > len => Ok(x.view(|shape| Ok(Reindex::window(shape, self.axis, 0, len)))),
            _ => x.clone().extended(self.axis, len, Edge::Constant(Term::constant(0.0, x.dtype()))),
        }
    }

    /// The passes over memory that a transform of `len` takes, if it needs no convolution.
    fn passes(self, len: usize, complex: DType) -> Option<Vec<usize>> {
        lengths::passes(len, complex, self.is_contiguous)
    }

    /// The transform of columns of `len` along this axis and of `rows`, in two passes, if one for each would not do and a
    /// block can take a factor of the columns along with its rows.
    pub(super) fn with_rows(self, x: &Term, len: usize, rows: Lines) -> Option<Result<Term>> {
        let (shape, complex) = (x.shape().ok()?, x.dtype().real().complex());
        let held = if rows.kind.is_real() { rows.len / 2 } else { rows.len };
        let width = rows.kind.operand_len(rows.kind.result_len(rows.len));
        // Every axis of an empty array passes for contiguous.
        let is_last = rows.axis > self.axis && Self::new(shape, rows.axis).is_contiguous;
        let is_plain = is_last && rows.len > 1 && (held == rows.len || 2 * held == rows.len);
        let factor = lengths::bundle(len, held, width, complex).filter(|_| is_plain)?;
        Some(self.in_passes(x.clone(), rows.kind.complex(), vec![len / factor, factor], Some(rows)))
    }

    /// With no scaling. `len` is the length of a real line.
    pub(super) fn transform(self, x: Term, kind: Kind, len: usize) -> Result<Term> {
        let complex = x.dtype().real().complex();
        let fits = len.is_multiple_of(2) && self.passes(len / 2, complex).is_some_and(|passes| passes.len() == 1);
        match kind {
            Kind::Forward | Kind::Inverse => self.complex(x, kind),
            _ if fits => Lines { kind, axis: self.axis, len }.in_block(x, None),
            Kind::FromReal => self.of_real(x, len),
            Kind::ToReal => self.to_real(x, len),
        }
    }

    fn complex(self, x: Term, kind: Kind) -> Result<Term> {
        let len = x.shape()?[self.axis];
        match self.passes(len, x.dtype()) {
            _ if len == 1 => Ok(x),
            Some(passes) if passes.len() == 1 => Lines { kind, axis: self.axis, len }.in_block(x, None),
            Some(passes) => self.in_passes(x, kind, passes, None),
            None => self.by_convolution(x, kind, len),
        }
    }

    /// Cooley and Tukey's algorithm, with an axis for each factor. The first pass reads the digits of the index in reverse,
    /// so the last leaves the result in order. The last factor is the bundle of `rows`, if those are transformed too.
    fn in_passes(self, x: Term, kind: Kind, mut factors: Vec<usize>, rows: Option<Lines>) -> Result<Term> {
        // An inverse then starts with the lines that a forward transform ends with, and the two passes can be one.
        if kind.is_inverse() {
            factors.reverse();
        }
        let last = factors.len() - 1;
        let reversed: Vec<usize> = factors.iter().rev().copied().collect();
        let mirrored = |k: usize| match k.checked_sub(self.axis) {
            Some(digit) if digit <= last => self.axis + last - digit,
            _ => k,
        };
        let split = x.reshape(&self.replaced(&x, &reversed)?);
        let mut x = split.view(|shape| Ok(Reindex::keeping(shape, (0..shape.len()).map(mirrored))));
        for (digit, &len) in factors.iter().enumerate().rev() {
            if digit < last {
                let done = Term::position(&self.line(&factors[digit + 1..]));
                let own = Term::position(&self.line(&[vec![len], vec![1; last - digit]].concat()));
                x = &x * roots(own * done, count(&factors[digit..]), kind.is_inverse(), x.dtype());
            }
            x = match rows.filter(|_| digit == if kind.is_inverse() { 0 } else { last }) {
                Some(rows) => Lines { axis: rows.axis + last, ..rows }.in_block(x, Some((self.axis + digit, len)))?,
                None => Lines { kind, axis: self.axis + digit, len }.in_block(x, None)?,
            };
        }
        Ok(x.reshape(&self.replaced(&x, &[count(&factors)])?))
    }

    /// Bluestein's algorithm: as `2 j k = j² + k² - (k - j)²`, the transform is a convolution between two chirps.
    fn by_convolution(self, x: Term, kind: Kind, len: usize) -> Result<Term> {
        let (padded, complex) = (lengths::convolution_len(len), x.dtype());
        let chirp = |k: &Term, is_inverse: bool| {
            roots(table::REMAINDER.of_two(&(k * k), index(2 * len)), 2 * len, is_inverse, complex)
        };
        let forwards = Term::position(&[padded]);
        let distance = table::MINIMUM.of_two(&forwards, index(padded) - &forwards);
        let kernel = scaled(&chirp(&distance, !kind.is_inverse()), 1.0 / padded as f64);
        let kernel = kernel.only_where(&table::LESS.holds(&distance, index(len)));
        let response = Self::new(&[padded], 0).complex(kernel, Kind::Forward)?.reshape(&self.line(&[padded]));

        let chirp = chirp(&self.indices(len), kind.is_inverse());
        let spectrum = self.complex(self.resized(x * &chirp, padded)?, Kind::Forward)?;
        Ok(self.resized(self.complex(spectrum * response, Kind::Inverse)?, len)? * chirp)
    }

    /// From `a`, and its mirror image `b`: `(a + conj b) + w (a - conj b)`, where `w` is `-i exp(-2 pi i k / len)` or its
    /// conjugate. That leads from the spectrum of pairs to the spectrum of a real line, and back.
    fn untangled(self, a: Term, len: usize, is_inverse: bool) -> Term {
        let b = a.view(|shape| Reindex::flip(shape, self.axis as isize)).conj();
        let w = roots(self.indices(len / 2 + 1) * index(4) + index(len), 4 * len, is_inverse, a.dtype());
        &a + &b + (&a - &b) * w
    }

    /// For the first `count` frequencies of a real line, whether each is its own mirror image, and so real.
    pub(super) fn is_own_mirror(self, count: usize, len: usize) -> Term {
        let k = self.indices(count);
        table::OR.holds(&table::EQUAL.holds(&k, index(0)), table::EQUAL.holds(&(&k + &k), index(len)))
    }

    fn of_real(self, x: Term, len: usize) -> Result<Term> {
        let (complex, half) = (x.dtype().complex(), len / 2);
        if len % 2 == 1 {
            return self.resized(self.complex(x.cast(complex), Kind::Forward)?, half + 1);
        }
        let pairs = x.reshape(&self.replaced(&x, &[half, 2])?);
        let part = |k: isize| pairs.view(|shape| Reindex::slice_axis(shape, self.axis as isize + 1, Index::from(k)));
        let spectrum = self.complex(from_parts([0, 1].map(|k| part(k) * 0.5)), Kind::Forward)?;
        Ok(self.untangled(spectrum.extended(self.axis, half + 1, Edge::Wrap)?, len, false))
    }

    fn to_real(self, x: Term, len: usize) -> Result<Term> {
        let (real, half) = (x.dtype().real(), len / 2);
        let whole = if len % 2 == 1 { x.extended(self.axis, len, Edge::Symmetric)? } else { x };
        let [re, im] = parts(&whole);
        let im = self.is_own_mirror(whole.shape()?[self.axis], len).select(Term::constant(0.0, real), im);
        if len % 2 == 1 {
            let im = table::GREATER.holds(&self.indices(len), index(half)).select(-&im, im);
            return Ok(self.complex(from_parts([re, im]), Kind::Inverse)?.cast(real));
        }
        let pairs =
            self.complex(self.resized(self.untangled(from_parts([re, im]), len, true), half)?, Kind::Inverse)?;
        let (apart, together) = (self.replaced(&pairs, &[half, 1])?, self.replaced(&pairs, &[half, 2])?);
        let parts = parts(&pairs).map(|part| part.reshape(&apart));
        Ok(Term::node(ExprOp::Concatenate(self.axis + 1), real, &together, parts)
            .reshape(&self.replaced(&pairs, &[len])?))
    }
}

/// A transform along one axis. `len` is that of the real line, if there is one.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub(super) kind: Kind,
    pub(super) axis: usize,
    pub(super) len: usize,
}

impl Lines {
    fn in_block(self, x: Term, bundle: Option<(usize, usize)>) -> Result<Term> {
        let (Self { kind, axis, len }, complex) = (self, x.dtype().real().complex());
        let mut shape = Shape::from_slice(x.shape()?);
        shape[axis] = kind.result_len(len);
        let algorithm = InBlock { kind, axis, len: if kind.is_real() { len / 2 } else { len }, complex, bundle };
        Ok(Term::node(ExprOp::algorithm(algorithm), kind.result_dtype(complex), &shape, [x]))
    }
}
