//! Several expressions at once, sharing their work.

use super::{Job, Plan, evaluate, overwrite};
use crate::array::Strided;
use crate::dtype::DType;
use crate::expr::Term;
use crate::expr::nest::{Container, Flat, Items, Lazy, Nest, Write, check_lengths, typed, typed_arrays, typed_items};
use crate::layout::{Layout, Order};
use crate::location::at_caller;
use crate::{Error, Exprs, Result};
use smallvec::SmallVec;
use std::sync::Arc;

/// Evaluates several expressions together: a tuple of up to 12, an array, a `Vec` or a slice of them, nested at will.
/// Those of one shape share a kernel, and what they have in common is read and computed once.
///
/// ```
/// use gpuarray::prelude::*;
/// let x = GpuArray::from_slice(&[3, 1, 2])?;
/// let (doubled, squared) = (&x * 2, &x * &x).eval()?;
/// assert_eq!((doubled.min(), squared.max()).item()?, (2, 9));
///
/// let shifted: Vec<_> = (0..3).map(|k| (&x + k).max()).collect();
/// assert_eq!((shifted, x.min()).item()?, (vec![3, 4, 5], 1));
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub trait Eval: Container + Nest<Lazy> + Sized {
    /// The same with an array for each expression.
    type Output;
    /// The same with an element for each expression.
    type Items;

    /// [`Expr::eval`](crate::Expr::eval) of each.
    fn eval(self) -> Result<Self::Output>;
    /// [`Expr::item`](crate::Expr::item) of each, with one copy to the host.
    fn item(self) -> Result<Self::Items>;
    /// What [`eval`](Self::eval) would run.
    fn explain(self) -> Result<Plan>;
}

impl<N: Container + Nest<Lazy>> Eval for N {
    type Output = <N::AsExprs as Exprs>::Arrays;
    type Items = Items<N::AsExprs>;

    fn eval(self) -> Result<Self::Output> {
        let (flat, mut arrays) = (Flat::of(&self), SmallVec::new());
        evaluate(&untargeted(&flat.terms), &mut |array| arrays.push(array))?;
        typed_arrays::<N::AsExprs>(&flat.lengths, arrays)
    }

    #[track_caller]
    fn item(self) -> Result<Self::Items> {
        let flat = Flat::of(&self);
        at_caller(flat.terms.iter().try_for_each(|value| value.check_single()))?;
        typed_items::<N::AsExprs>(&flat.lengths, items(&flat.terms)?)
    }

    fn explain(self) -> Result<Plan> {
        Plan::new(&untargeted(&Flat::of(&self).terms))
    }
}

type Jobs<'a> = SmallVec<[Job<'a>; 4]>;

#[inline]
fn untargeted(values: &[Term]) -> Jobs<'_> {
    values.iter().map(|value| (value, None)).collect()
}

/// Evaluates single elements side by side into one array, and returns each one's bytes.
fn items(values: &[Term]) -> Result<Vec<Vec<u8>>> {
    // Every slot starts at a multiple of its element's size, and of 16.
    let mut end = 0usize;
    let place = |value: &Term| {
        let size = value.dtype().size();
        let start = end.next_multiple_of(16 / value.dtype().alignment() * size);
        end = start + size;
        start..end
    };
    let places: Vec<_> = values.iter().map(place).collect();
    let singles: Vec<Term> = values.iter().map(|value| value.reshape(&[])).collect();
    let context = super::context_of(&untargeted(&singles))?;
    let packed = Strided::allocate("item", &context, &[end], Order::RowMajor, DType::U8)?;
    let slot = |(value, place): (&Term, &std::ops::Range<usize>)| {
        let offset = (place.start / place.len()) as isize;
        packed.viewed_as(Layout { offset, ..Layout::dense(&[], Order::RowMajor) }, value.dtype())
    };
    let slots: Vec<Arc<Strided>> = values.iter().zip(&places).map(slot).collect();
    overwrite(&singles.iter().zip(&slots).map(|(value, slot)| (value, Some(slot))).collect::<Jobs<'_>>())?;
    let bytes = Term::Array(packed).to_vec::<u8>()?;
    Ok(places.into_iter().map(|place| bytes[place].to_vec()).collect())
}

/// Overwrites several arrays at once: every new value sees all the old ones.
///
/// It takes a tuple of up to 12, an array or a `Vec` of `&mut GpuArray`, `ViewMut` or `&mut ViewMut`, or a uniquely
/// borrowed `Vec`, slice or array that owns its arrays. These nest.
///
/// ```
/// use gpuarray::prelude::*;
/// let (mut a, mut b) = (GpuArray::from_slice(&[1])?, GpuArray::from_slice(&[2])?);
/// (&mut a, &mut b).update(|(a, b)| (b.clone(), a + b))?;
/// assert_eq!((a.item()?, b.item()?), (2, 3));
///
/// let mut list = vec![a, b];
/// list.update(|list| list.iter().map(|x| x * 10).collect())?;
/// assert_eq!(list[1].item()?, 30);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// A list that is only read cannot be updated:
///
/// ```compile_fail,E0596
/// # use gpuarray::prelude::*;
/// fn reset(list: &Vec<GpuArray<i32>>) -> gpuarray::Result<()> {
///     list.update(|list| list)
/// }
/// ```
pub trait Update<'e>: Container + Nest<Write<'e>> + Sized {
    /// The same with an expression for each array.
    type Exprs;

    /// [`GpuArray::update`](crate::GpuArray::update) of each. Every `Vec` must keep its length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a `Vec` changes its length or a value does not broadcast to its array, and those of
    /// [`Expr::eval`](crate::Expr::eval).
    #[track_caller]
    fn update(self, new: impl FnOnce(Self::Exprs) -> Self::Exprs) -> Result<()> {
        self.try_update(|old| Ok(new(old)))
    }

    /// [`update`](Self::update) with a closure that can fail. Then nothing changes.
    #[track_caller]
    fn try_update<E: From<Error>>(self, new: impl FnOnce(Self::Exprs) -> Result<Self::Exprs, E>) -> Result<(), E>;

    /// What [`update`](Self::update) would run. Nothing is compiled or changed.
    #[track_caller]
    fn explain_update(self, new: impl FnOnce(Self::Exprs) -> Self::Exprs) -> Result<Plan>;
}

impl<'e, N: Container + Nest<Write<'e>>> Update<'e> for N {
    type Exprs = N::AsExprs;

    fn try_update<E: From<Error>>(self, new: impl FnOnce(Self::Exprs) -> Result<Self::Exprs, E>) -> Result<(), E> {
        let targets = Flat::of(&self);
        let values = Flat::of_exprs(&new(old_values(&targets))?);
        Ok(with_jobs(&targets, values, overwrite)?)
    }

    fn explain_update(self, new: impl FnOnce(Self::Exprs) -> Self::Exprs) -> Result<Plan> {
        let targets = Flat::of(&self);
        with_jobs(&targets, Flat::of_exprs(&new(old_values(&targets))), Plan::new)
    }
}

fn old_values<E: Exprs>(targets: &Flat) -> E {
    let mut terms = targets.terms.iter();
    typed(&targets.lengths, |_| terms.next().expect("each leaf has a term").clone())
}

/// Runs `work` on the jobs that write each value, broadcast, to its target.
#[track_caller]
fn with_jobs<R>(targets: &Flat, values: Flat, work: fn(&[Job<'_>]) -> Result<R>) -> Result<R> {
    at_caller(check_lengths("update", &targets.lengths, &values.lengths))?;
    let mut fitted = SmallVec::<[_; 4]>::new();
    for (value, target) in values.terms.into_iter().zip(&targets.terms) {
        let Term::Array(target) = target else { unreachable!("only arrays can be written") };
        fitted.push((value.broadcast("update", &target.layout.shape), target));
    }
    work(&fitted.iter().map(|(value, target)| (value, Some(*target))).collect::<Jobs<'_>>())
}
