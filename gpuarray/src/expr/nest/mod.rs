//! Nests: tuples, arrays and `Vec`s of arrays or expressions, to any depth, and their flat, untyped form.
//!
//! [`Nest`] takes one apart, and [`Rebuild`] puts one together. The containers implement each once; a role says which
//! leaves a nest may have. [`Exprs`], [`Zip`], `Eval` and `Update` are public names for these.

mod containers;
mod leaves;

use super::Term;
use crate::array::Strided;
use crate::dtype::DType;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use containers::each_tuple;

mod sealed {
    use super::{Arc, DType, Exprs, PhantomData, Result, SmallVec, Strided, Term};

    /// A nest without its types.
    #[derive(Default)]
    pub struct Flat {
        /// The leaves, from left to right.
        pub(crate) terms: SmallVec<[Term; 4]>,
        /// Of each `Vec` or slice, outer ones first.
        pub(crate) lengths: Vec<usize>,
    }

    /// A leaf that suits the role `R`, or a container of such nests.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be used here",
        note = "pass arrays as `&array`, or as `&mut array` to update them; only expressions can be evaluated"
    )]
    pub trait Nest<R> {
        /// The same with an expression for each leaf, and a `Vec` for each slice.
        type AsExprs: Exprs;

        fn append_leaves(nest: &Self, flat: &mut Flat);
    }

    /// A nest that is no bare leaf. Those have methods of their own, which a trait's must not hide.
    pub trait Container {}

    /// The role whose leaves are expressions.
    pub struct Lazy;
    /// The role whose leaves can be read for `'a`: borrowed arrays, views, expressions and scalars.
    pub struct Read<'a>(PhantomData<&'a ()>);
    /// [`Read`] inside a list that is borrowed for `'r`, and may own its arrays.
    pub struct ReadIn<'r, 'a>(PhantomData<(&'r (), &'a ())>);
    /// The role whose leaves can be written for `'a`. Their terms are arrays.
    pub struct Write<'a>(PhantomData<&'a ()>);
    /// [`Write`] inside a list that is uniquely borrowed for `'a`.
    pub struct WriteIn<'a>(PhantomData<&'a ()>);

    /// The lengths of the `Vec`s that are still to be built.
    pub(super) type Lengths<'l> = std::slice::Iter<'l, usize>;

    /// A nest of expressions, as the model for one whose leaves come from `S`.
    pub trait Rebuild<S> {
        type Rebuilt;

        fn rebuild_nest(source: &mut S, lengths: &mut Lengths<'_>) -> Result<Self::Rebuilt>;
    }

    /// The source of expressions. It gives a term of the dtype that it is asked for.
    pub struct Supply<'s>(pub(super) &'s mut dyn FnMut(DType) -> Term);
    /// The source of arrays.
    pub struct Results(pub(super) smallvec::IntoIter<[Arc<Strided>; 4]>);
    /// The source of elements, each as its bytes.
    pub struct Bytes(pub(super) std::vec::IntoIter<Vec<u8>>);
}
pub(crate) use sealed::{Bytes, Container, Flat, Lazy, Nest, Read, ReadIn, Rebuild, Write};
use sealed::{Lengths, Results, Supply, WriteIn};

/// What a traced closure takes and returns: an [`Expr`](super::Expr), or a tuple of up to 12, an array or a `Vec` of
/// them. These nest, and may be empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an expression, or a tuple, array or `Vec` of them",
    note = "a traced closure takes and returns `Expr`s; `array.expr()` and `Expr::from(scalar)` make one"
)]
pub trait Exprs:
    Sized
    + Nest<Lazy>
    + for<'s> Rebuild<Supply<'s>, Rebuilt = Self>
    + Rebuild<Results, Rebuilt = <Self as Exprs>::Arrays>
    + Rebuild<Bytes>
{
    /// The same with a [`GpuArray`](crate::GpuArray) for each expression.
    type Arrays;
}

/// The operands of [`map`](crate::map()) or of an [`Op`](crate::Op): a `&GpuArray`, a [`View`](crate::View), an
/// [`Expr`](super::Expr), a [`&Shared`](crate::Shared) or a scalar, or a tuple of up to 12, an array or a `Vec` of them. These nest. A borrowed
/// slice, array or `Vec` may own its arrays.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, an expression, a scalar, or a tuple or list of them",
    note = "pass arrays as `&array`"
)]
pub trait Zip<'a>: Nest<Read<'a>, AsExprs = <Self as Zip<'a>>::Exprs> {
    /// The same with an [`Expr`](super::Expr) for each operand.
    type Exprs: Exprs;
}

#[diagnostic::do_not_recommend]
impl<'a, N: Nest<Read<'a>>> Zip<'a> for N {
    type Exprs = N::AsExprs;
}

impl Flat {
    #[inline]
    pub(crate) fn of<R, N: Nest<R>>(nest: &N) -> Self {
        let mut flat = Self::default();
        N::append_leaves(nest, &mut flat);
        flat
    }

    pub(crate) fn of_exprs(exprs: &impl Exprs) -> Self {
        Self::of::<Lazy, _>(exprs)
    }

    pub(crate) fn of_zip<'a>(operands: &impl Zip<'a>) -> Self {
        Self::of::<Read<'a>, _>(operands)
    }
}

/// Refuses a nest whose lists differ in length from those of another of its type.
#[inline]
pub(crate) fn check_lengths(operation: &str, needed: &[usize], given: &[usize]) -> Result<()> {
    if needed.iter().eq(given) {
        return Ok(());
    }
    Err(Error::shape(format!("{operation}: the lists must have {needed:?} entries, and have {given:?}")))
}

/// A nest of the expressions that `term` gives, or `None` unless `lengths` has one for each of its `Vec`s.
///
/// The terms must hold the dtype, and read only arrays that outlive `E`.
pub(crate) fn try_typed<E: Exprs>(lengths: &[usize], mut term: impl FnMut(DType) -> Term) -> Option<E> {
    let mut lengths = lengths.iter();
    let exprs = <E as Rebuild<Supply<'_>>>::rebuild_nest(&mut Supply(&mut term), &mut lengths).ok();
    exprs.filter(|_| lengths.next().is_none())
}

/// [`try_typed`] for `lengths` that came from a nest of the same form.
pub(crate) fn typed<E: Exprs>(lengths: &[usize], term: impl FnMut(DType) -> Term) -> E {
    try_typed(lengths, term).expect("the form is the same")
}

/// `arrays` has a new array for each leaf of an `E` with these `lengths`.
#[inline]
pub(crate) fn typed_arrays<E: Exprs>(lengths: &[usize], arrays: SmallVec<[Arc<Strided>; 4]>) -> Result<E::Arrays> {
    <E as Rebuild<Results>>::rebuild_nest(&mut Results(arrays.into_iter()), &mut lengths.iter())
}

/// A nest like `E` with an element for each expression.
pub(crate) type Items<E> = <E as Rebuild<Bytes>>::Rebuilt;

/// `elements` has the bytes of one for each leaf of an `E` with these `lengths`.
pub(crate) fn typed_items<E: Exprs>(lengths: &[usize], elements: Vec<Vec<u8>>) -> Result<Items<E>> {
    <E as Rebuild<Bytes>>::rebuild_nest(&mut Bytes(elements.into_iter()), &mut lengths.iter())
}
