//! The derivative of a matrix product.

use super::Matmul;
use crate::Result;
use crate::dtype::DType;
use crate::expr::{Backward, Term, Zeros, table};
use crate::layout::{Reindex, count};

pub(super) fn cotangents(step: &Backward<'_>, method: Matmul) -> Result<Vec<Option<Term>>> {
    let (left, right, g) = (&step.operands[0], &step.operands[1], step.cotangent(0));
    let transposed = |term: &Term| term.view(|shape| Reindex::swap_axes(shape, -2, -1));
    let of_left = || {
        let (columns, g) = (transposed(right), transposed(&g));
        summed_products(&g, &used_rows(columns, &g, step.zeros)?, left.shape()?, method).map(|sum| sum.conj())
    };
    let of_right = || summed_products(&used_rows(left.clone(), &g, step.zeros)?, &g, right.shape()?, method);
    Ok(vec![step.wanted[0].then(of_left).transpose()?, step.wanted[1].then(of_right).transpose()?])
}

/// `aᴴ b`, summed over the batch axes that `shape` lacks.
fn summed_products(a: &Term, b: &Term, shape: &[usize], method: Matmul) -> Result<Term> {
    let product = |a: &Term, b: &Term| a.adjoint().product(b, method);
    let ((a_rows, a_last), (b_rows, b_last)) = (split_last(a)?, split_last(b)?);
    // Where one matrix serves the whole batch, the batch is more rows, and no product of one member is stored.
    if a_rows == b_rows && count(&shape[..shape.len() - 2]) == 1 {
        let rows = count(a_rows);
        return Ok(product(&a.reshape(&[rows, a_last]), &b.reshape(&[rows, b_last])).reshape(shape));
    }
    Ok(product(a, b).sum_to(shape))
}

fn split_last(matrices: &Term) -> Result<(&[usize], usize)> {
    let (&last, rest) = matrices.shape()?.split_last().expect("they have two axes or more");
    Ok((rest, last))
}

/// `factor` with zero for each infinity and NaN in a row whose results a `select` left out. The rows of `g` are theirs.
fn used_rows(factor: Term, g: &Term, zeros: Zeros) -> Result<Term> {
    if zeros != Zeros::Untaken {
        return Ok(factor);
    }
    let last = g.shape()?.len() - 1;
    let is_used =
        table::NOT_EQUAL.holds(g, 0.0).sum_over(&[last]).view(|shape| Reindex::insert_axis("grad", shape, -1));
    Ok(factor.only_where(&table::OR.holds(&is_used, Term::apply(&table::IS_FINITE, DType::Bool, [factor.clone()]))))
}
