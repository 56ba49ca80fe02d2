//! Sums of products over labelled axes. They are built from views, reductions and `matmul`, and have no kernel of their own.

mod order;
mod pair;
mod subscripts;

use super::Matmul;
use crate::dtype::DType;
use crate::expr::Term;
use crate::layout::{Shape, resolve_axes};
use crate::{Error, Expr, Number, Result};
use pair::Factor;
use subscripts::Subscripts;

/// Names an axis. There are 52 letters and `MAX_RANK` axes of an ellipsis, or twice `MAX_RANK` in a `tensordot`.
type Label = u8;
/// A bit for each label.
type Set = u128;

const MAX_OPERANDS: usize = 64;

fn set(labels: &[Label]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

struct Contraction {
    name: &'static str,
    /// By label.
    extents: [usize; Set::BITS as usize],
    matmul: fn(Term, Term, Matmul) -> Term,
    method: Matmul,
}

impl Contraction {
    fn new<T: Number>(name: &'static str, method: Matmul) -> Self {
        let matmul = |left, right, method| Expr::<T>::new(left).matmul_with(Expr::new(right), method).term;
        Self { name, extents: [1; Set::BITS as usize], matmul, method }
    }

    fn shape(&self, labels: &[Label]) -> Shape {
        labels.iter().map(|&label| self.extents[usize::from(label)]).collect()
    }

    /// There is an operand or more, and the lengths of each label's axes agree or are 1.
    fn build(mut self, operands: &[Term], labels: &[Vec<Label>], output: &[Label]) -> Result<Term> {
        let mut factors = Vec::new();
        for (operand, labels) in operands.iter().zip(labels) {
            let factor = Factor::new(operand, labels)?;
            for (&label, &extent) in factor.labels.iter().zip(factor.term.shape()?) {
                self.extents[usize::from(label)] = extent;
            }
            factors.push(Some(factor));
        }
        crate::layout::checked_shape(self.name, &self.shape(output), operands[0].dtype().size())?;
        let needed = |others: &[Option<Factor>]| others.iter().flatten().fold(set(output), |all, own| all | own.set());
        for at in 0..factors.len() {
            let factor = factors[at].take();
            factors[at] = factor.map(|factor| factor.summed(self.name, needed(&factors)));
        }
        let sets: Vec<Set> = factors.iter().flatten().map(Factor::set).collect();
        for (first, second) in order::order(&sets, set(output), &self.extents) {
            let [a, b] = [first, second].map(|at| factors[at].take().expect("each factor is used once"));
            let largest = factors.iter().flatten().max_by_key(|factor| factor.len());
            let wanted = largest.map_or(output.to_vec(), |factor| factor.by_stride(Set::MAX));
            let product = self.pair(a, b, needed(&factors), &wanted);
            product.term.shape()?;
            factors[first] = Some(product);
        }
        Ok(factors[0].take().expect("the first place holds the last product").arranged(output))
    }
}

/// A sum of products in NumPy's notation, as `"ij,jk->ik"` for a matrix product.
///
/// Each operand has a letter for each axis, and `...` stands for any others, which broadcast. So does an axis of length 1.
/// A letter that repeats in an operand takes its diagonal, and one that the result lacks is summed over. With no `->`, the
/// result has the axes of `...`, then the letters that occur once, in ASCII order.
///
/// Up to 64 operands are multiplied in pairs, in a cheap order. A pair that is a product of matrices is a
/// [`matmul`](Expr::matmul) of views, and any other fuses like a sum.
///
/// ```
/// use gpuarray::{einsum, prelude::*};
/// let a = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
/// let x = GpuArray::from_slice(&[1, 10])?;
/// assert_eq!(einsum("ii", [&a]).item()?, 5);
/// assert_eq!(einsum("ij,kj->ik", [&a, &a]).to_vec()?, [5, 11, 11, 25]);
/// assert_eq!(einsum("i,ij,j", [x.expr(), &a * 2, x.expr()]).item()?, 902);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Argument`] if the subscripts are malformed or are for another number of operands, or if there are more than
/// 64. [`Error::Shape`] if they do not fit an operand's axes, or a letter's lengths disagree.
#[doc(alias = "contract", alias = "multi_dot")]
#[track_caller]
pub fn einsum<'a, T: Number>(subscripts: &str, operands: impl IntoIterator<Item: Into<Expr<'a, T>>>) -> Expr<'a, T> {
    einsum_with(subscripts, operands, Matmul::Full)
}

/// [`einsum`] whose matrix products run as in [`matmul_with`](Expr::matmul_with).
#[track_caller]
pub fn einsum_with<'a, T: Number>(
    subscripts: &str,
    operands: impl IntoIterator<Item: Into<Expr<'a, T>>>,
    method: Matmul,
) -> Expr<'a, T> {
    let operands: Vec<Term> = operands.into_iter().take(MAX_OPERANDS + 1).map(|operand| operand.into().term).collect();
    let subscripts = match operands.len() {
        count @ ..=MAX_OPERANDS => Subscripts::parse(subscripts, count),
        _ => Err(Error::argument(format!("einsum: there are more than the limit of {MAX_OPERANDS} operands"))),
    };
    Expr::new(match subscripts {
        Err(error) => Term::attempt(|| Err(error)),
        Ok(subscripts) => Term::shaped_all(DType::of::<T>(), operands, move |operands| {
            let (labels, output) = subscripts.labels(&operands.iter().map(Term::shape).collect::<Result<Vec<_>>>()?)?;
            Contraction::new::<T>("einsum", method).build(&operands, &labels, &output)
        }),
    })
}

fn tensordot(contraction: Contraction, operands: [Term; 2], axes: [&[isize]; 2]) -> Result<Term> {
    let (name, left, right) = (contraction.name, operands[0].shape()?, operands[1].shape()?);
    let (of_left, of_right) = (resolve_axes(name, axes[0], left.len())?, resolve_axes(name, axes[1], right.len())?);
    if !of_left.iter().map(|&axis| left[axis]).eq(of_right.iter().map(|&axis| right[axis])) {
        let [ours, theirs] = axes;
        return Err(Error::shape(format!(
            "{name}: axes {ours:?} of shape {left:?} do not have the lengths of axes {theirs:?} of shape {right:?}"
        )));
    }
    let right_label = |axis| of_right.iter().position(|&own| own == axis).map_or(left.len() + axis, |at| of_left[at]);
    let labels: [Vec<Label>; 2] =
        [(0..left.len() as Label).collect(), (0..right.len()).map(|axis| right_label(axis) as Label).collect()];
    let output: Vec<Label> = labels.concat().into_iter().filter(|&label| !of_left.contains(&label.into())).collect();
    contraction.build(&operands, &labels, &output)
}

array_methods! {
    impl[T: Number] for T {
        /// The sum of products over the last `count` axes of `self` and the first `count` of `other`. The result has the
        /// remaining axes of `self`, then those of `other`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
        /// assert_eq!(m.tensordot(&m, 2).item()?, 1 + 4 + 9 + 16);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if a side has fewer than `count` axes, or the paired axes differ in length.
        pub fn tensordot(&self, other: impl Into<Expr<'r, T>>, count: usize) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), other.into().term], move |operands| {
                let (left, right) = (operands[0].shape()?, operands[1].shape()?);
                if count > left.len().min(right.len()) {
                    return Err(Error::shape(format!("tensordot: shapes {left:?} and {right:?} do not both have {count} axes")));
                }
                let (ours, theirs): (Vec<isize>, Vec<isize>) = (0..count as isize).map(|axis| (axis - count as isize, axis)).unzip();
                tensordot(Contraction::new::<T>("tensordot", Matmul::Full), operands, [&ours, &theirs])
            }))
        }

        /// [`tensordot`](Self::tensordot) over `axes` of `self`, each with its partner among `other_axes`.
        pub fn tensordot_axes(
            &self,
            axes: impl AsRef<[isize]>,
            other: impl Into<Expr<'r, T>>,
            other_axes: impl AsRef<[isize]>,
        ) -> Expr<'r, T> {
            let (ours, theirs) = (axes.as_ref().to_vec(), other_axes.as_ref().to_vec());
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), other.into().term], move |operands| {
                tensordot(Contraction::new::<T>("tensordot_axes", Matmul::Full), operands, [&ours, &theirs])
            }))
        }
    }
}
