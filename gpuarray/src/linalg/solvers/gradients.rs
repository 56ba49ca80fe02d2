//! The derivatives of the factorisations. Each rule takes the results' cotangents to the operands'.

use super::job::{Routine, Triangle, Vectors};
use super::terms::{Options, is_diagonal, masked, size_of, window, with_axis};
use crate::dtype::{DType, class};
use crate::expr::{Backward, ExprOp, Term, Zeros, derivative::no_rule, table};
use crate::layout::Reindex;
use crate::{Error, Result};

/// What lies below the diagonal, and half of that.
fn lower_half(x: &Term) -> Term {
    is_diagonal(size_of(x)).select(x * 0.5, masked(x, Triangle::UnitLower))
}

/// The cotangent of a Hermitian matrix as that of its lower triangle, which is all that was read.
fn folded(x: &Term) -> Term {
    lower_half(&(x + x.adjoint()))
}

fn as_diagonal(values: &Term, dtype: DType) -> Term {
    let row = with_axis(values, -2).cast(dtype);
    row.only_where(&is_diagonal([size_of(&row)[1]; 2]))
}

/// One over each matrix of `gaps`, with zeros on the diagonal.
fn off_diagonal_reciprocals(gaps: &Term, dtype: DType) -> Term {
    let diagonal = is_diagonal(size_of(gaps));
    let reciprocals = table::RECIP.of(&diagonal.clone().select(Term::constant(1.0, gaps.dtype()), gaps.clone()));
    reciprocals.only_where(&table::NOT.of(&diagonal)).cast(dtype)
}

/// Along the axis that has `after` axes after it.
fn joined(parts: [Term; 2], after: usize) -> Result<Term> {
    let (mut shape, dtype) = (parts[0].shape()?.to_vec(), parts[0].dtype());
    let axis = shape.len() - 1 - after;
    shape[axis] += parts[1].shape()?[axis];
    Ok(Term::node(ExprOp::Concatenate(axis), dtype, &shape, parts))
}

impl Options {
    pub(super) fn gradient(self, routine: Routine, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (a, first, g) = (&step.operands[0], &step.results[0], step.cotangent(0));
        let [m, n] = size_of(a);
        let scaled_inverse = |scale: &Term| {
            Ok::<_, Error>(with_axis(&with_axis(scale, -1), -1) * self.first(Routine::Invert, a)?.adjoint())
        };
        let own = match routine {
            Routine::Solve => {
                let sides = self.solve(routine, &a.adjoint(), &g)?;
                return Ok(vec![Some(-self.product(&sides, &first.adjoint())), Some(sides)]);
            }
            Routine::SolveTriangular(triangle) => {
                let sides = self.substitute(&a.adjoint(), triangle.transposed(), &g)?;
                return Ok(vec![Some(masked(&-self.product(&sides, &first.adjoint()), triangle)), Some(sides)]);
            }
            Routine::Invert => -self.product(&self.product(&first.adjoint(), &g), &first.adjoint()),
            Routine::Det => scaled_inverse(&(g * first.conj()))?,
            Routine::Slogdet if a.dtype().is(class::COMPLEX) => {
                let turn = g * first.conj();
                scaled_inverse(&(step.cotangent(1).cast(a.dtype()) + (&turn - turn.conj()) * 0.5))?
            }
            Routine::Slogdet => scaled_inverse(&step.cotangent(1))?,
            Routine::Lu => self.lu_gradient(first, &step.results[1], &g)?,
            Routine::Cholesky => {
                let inner = lower_half(&self.product(&first.adjoint(), &g));
                let left = self.substitute(&first.adjoint(), Triangle::Upper, &inner)?;
                folded(&self.over_adjoint(&left, &first.adjoint())?)
            }
            Routine::Qr(Vectors::Full) | Routine::Svd(Vectors::Full) if m > n && step.cotangents[1].is_some() => {
                return Err(Error::argument(format!(
                    "grad: the columns that `{}` adds are not unique, so they have no derivative; use the thin form",
                    self.name
                )));
            }
            Routine::Qr(vectors) => {
                let thin = self.thin_results(Routine::Qr(Vectors::Thin), vectors, step)?;
                let of_q = step.cotangents.get(1).cloned().flatten();
                self.qr_gradient(a, [&thin[1], &thin[0]], of_q, &window(&g, 1, 0..m.min(n)))?
            }
            Routine::Eigh(vectors) => {
                self.eigh_gradient(&self.thin_results(Routine::Eigh(Vectors::Thin), vectors, step)?, step)
            }
            Routine::Svd(vectors) => {
                self.svd_gradient(&self.thin_results(Routine::Svd(Vectors::Thin), vectors, step)?, step)
            }
            Routine::Eig(_) => return Err(no_rule(self.name)),
        };
        Ok(vec![Some(own)])
    }

    /// The results of `thin`, which the step has if it computed those vectors.
    fn thin_results(self, thin: Routine, computed: Vectors, step: &Backward<'_>) -> Result<Vec<Term>> {
        if computed == Vectors::Thin { Ok(step.results.to_vec()) } else { self.run(thin, &step.operands[0], None) }
    }

    /// `x` times the inverse of the adjoint of an upper triangle.
    fn over_adjoint(self, x: &Term, upper: &Term) -> Result<Term> {
        Ok(self.substitute(upper, Triangle::Upper, &x.adjoint())?.adjoint())
    }

    fn lu_gradient(self, packed: &Term, order: &Term, g: &Term) -> Result<Term> {
        let [m, n] = size_of(packed);
        let k = m.min(n);
        let corner = |x: &Term| window(&window(x, 0, 0..k), 1, 0..k);
        let [l, u] = Self::lu_factors(&corner(packed));
        let over_l = |x: &Term| self.substitute(&l.adjoint(), Triangle::UnitUpper, x);
        let (mut of_l, mut of_u) = (corner(g), corner(g));
        // What lies outside the square was solved for with one of its factors.
        let mut rest = None;
        if m > n {
            let below = self.over_adjoint(&window(g, 1, k..m), &u)?;
            of_u = of_u - self.product(&window(packed, 1, k..m).adjoint(), &below);
            rest = Some((below, 1));
        } else if n > m {
            let beside = over_l(&window(g, 0, k..n))?;
            of_l = of_l - self.product(&beside, &window(packed, 0, k..n).adjoint());
            rest = Some((beside, 0));
        }
        let lower = masked(&self.product(&l.adjoint(), &masked(&of_l, Triangle::UnitLower)), Triangle::UnitLower);
        let upper = masked(&self.product(&masked(&of_u, Triangle::Upper), &u.adjoint()), Triangle::Upper);
        let square = self.over_adjoint(&over_l(&(lower + upper))?, &u)?;
        let permuted = rest.map_or(Ok(square.clone()), |(rest, after)| joined([square, rest], after))?;
        let places = with_axis(&crate::Expr::<i64>::new(order.clone()).argsort().term, -1);
        let shape = packed.shape()?;
        let operands = [permuted, places.broadcast(self.name, shape)];
        Ok(Term::node(ExprOp::TakeAlong(shape.len() - 2), packed.dtype(), shape, operands))
    }

    fn qr_gradient(self, a: &Term, [q, r]: [&Term; 2], of_q: Option<Term>, of_r: &Term) -> Result<Term> {
        let [m, n] = size_of(a);
        if n > m {
            // The columns past the square are only rotated by its Q.
            let (square, beside) = (|x: &Term| window(x, 0, 0..m), window(of_r, 0, m..n));
            let more = self.product(&window(a, 0, m..n), &beside.adjoint());
            let of_q = of_q.map_or(more.clone(), |of_q| of_q + more);
            let own = self.qr_gradient(&square(a), [q, &square(r)], Some(of_q), &square(of_r))?;
            return joined([own, self.product(q, &beside)], 0);
        }
        let mut inner = self.product(r, &of_r.adjoint());
        if let Some(of_q) = &of_q {
            inner = inner - self.product(&of_q.adjoint(), q);
        }
        let half = lower_half(&inner);
        let rotated = self.product(q, &(&half + half.adjoint()));
        self.over_adjoint(&of_q.map_or(rotated.clone(), |of_q| of_q + rotated), r)
    }

    fn eigh_gradient(self, results: &[Term], step: &Backward<'_>) -> Term {
        let (values, v) = (&results[0], &results[1]);
        let mut scaled = v * with_axis(&step.cotangent(0), -2).cast(v.dtype());
        if let Some(Some(of_v)) = step.cotangents.get(1) {
            let turns = self.product(&v.adjoint(), of_v);
            let over_gaps = off_diagonal_reciprocals(&(with_axis(values, -2) - with_axis(values, -1)), v.dtype());
            scaled = scaled + self.product(v, &Zeros::Unread.times(&((&turns - turns.adjoint()) * 0.5), over_gaps));
        }
        folded(&self.product(&scaled, &v.adjoint()))
    }

    fn svd_gradient(self, results: &[Term], step: &Backward<'_>) -> Term {
        let (values, u, vh, dtype) = (&results[0], &results[1], &results[2], results[1].dtype());
        let [of_u, of_vh] = [1, 2].map(|number| step.cotangents.get(number).cloned().flatten());
        if of_u.is_none() && of_vh.is_none() {
            return self.product(&(u * with_axis(&step.cotangent(0), -2).cast(dtype)), vh);
        }
        let (across, down, [m, n]) = (with_axis(values, -2), with_axis(values, -1), size_of(u));
        // In two factors, since the squares could overflow.
        let over = |x: &Term, divisors: Term| Zeros::Unread.times(x, off_diagonal_reciprocals(&divisors, dtype));
        let spread = |turns: &Term, weights: &Term| {
            over(&over(&((turns - turns.adjoint()) * weights.clone().cast(dtype)), &across + &down), &across - &down)
        };
        let (mut inner, mut outside) = (as_diagonal(&step.cotangent(0), dtype), None);
        if let Some(of_u) = of_u {
            let (turns, reciprocals) = (self.product(&u.adjoint(), &of_u), table::RECIP.of(&across).cast(dtype));
            inner = inner + spread(&turns, &across);
            if dtype.is(class::COMPLEX) {
                let phases = ((&turns - turns.conj()) * 0.5).view(|shape| Reindex::diagonal(shape, 0));
                inner = inner + Zeros::Unread.times(&as_diagonal(&phases, dtype), reciprocals.clone());
            }
            outside = (m > n).then(|| Zeros::Unread.times(&(of_u - self.product(u, &turns)), reciprocals));
        }
        if let Some(of_vh) = of_vh {
            inner = inner + spread(&self.product(vh, &of_vh.adjoint()), &down);
        }
        let rotated = self.product(u, &inner);
        self.product(&outside.map_or(rotated.clone(), |outside| outside + rotated), vh)
    }

    /// Of `a`, whose pseudo-inverse is `x`. No product is a square with the longer side.
    pub(super) fn pinv_gradient(self, a: &Term, x: &Term, g: &Term) -> Term {
        let [m, n] = size_of(a);
        if m < n {
            return self.pinv_gradient(&a.adjoint(), &x.adjoint(), &g.adjoint()).adjoint();
        }
        let times = |left: &Term, right: &Term| self.product(left, right);
        let (xh, gh) = (x.adjoint(), g.adjoint());
        let (left, right) = (times(&gh, &times(x, &xh)), times(&xh, &times(x, &gh)));
        &left - times(a, &times(x, &left)) + &right - times(&right, &times(x, a)) - times(&xh, &times(g, &xh))
    }

    pub(super) fn lstsq_gradient(self, pinv: &Term, step: &Backward<'_>) -> Vec<Option<Term>> {
        let (a, b, x, g) = (&step.operands[0], &step.operands[1], &step.results[0], step.cotangent(0));
        let times = |left: &Term, right: &Term| self.product(left, right);
        let of_b = times(&pinv.adjoint(), &g);
        let of_a = times(&(b - times(a, x)), &times(pinv, &of_b).adjoint()) - times(&of_b, &x.adjoint())
            + times(&times(&pinv.adjoint(), x), &(&g - times(pinv, &times(a, &g))).adjoint());
        [(of_a, a), (of_b, b)].map(|(own, operand)| Some(Term::attempt(|| Ok(own.sum_to(operand.shape()?))))).into()
    }
}
