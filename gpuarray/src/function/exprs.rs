//! Tuples of expressions, and their untyped form.

use crate::array::Strided;
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Element, Expr, GpuArray, Scalar, View, ViewMut};
use smallvec::SmallVec;
use std::sync::Arc;

pub(super) mod sealed {
    use super::{Arc, DType, SmallVec, Strided, Term};

    pub trait Sealed {}

    #[derive(Default)]
    pub struct Terms(pub(in crate::function) Vec<Term>);

    /// Gives the next term, which has the dtype that it is asked for.
    pub struct Supply<'s>(pub(in crate::function) &'s mut dyn FnMut(DType) -> Term);

    /// The last one first.
    pub struct Results(pub(in crate::function) SmallVec<[Arc<Strided>; 4]>);

    pub trait Zipped {
        fn append_to(self, terms: &mut Terms);
    }
}
use sealed::{Results, Sealed, Supply, Terms, Zipped};

/// What a traced closure takes and returns: an [`Expr`], or a tuple of up to 12. Tuples nest, and may be empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an expression or a tuple of them",
    note = "a traced closure takes and returns `Expr`s; `array.expr()` and `Expr::from(scalar)` make one"
)]
pub trait Exprs: Sealed + Sized {
    /// The same with a [`GpuArray`] for each expression.
    type Arrays;

    #[doc(hidden)]
    fn from_supply(supply: &mut Supply<'_>) -> Self;
    #[doc(hidden)]
    fn append_to(self, terms: &mut Terms);
    #[doc(hidden)]
    fn arrays(results: &mut Results) -> Self::Arrays;
}

/// The operands of [`map`](super::map()) or of an [`Op`](super::Op): a `&GpuArray`, a [`View`], an [`Expr`] or a scalar,
/// or a tuple of up to 12. Tuples nest.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, an expression, a scalar or a tuple of them",
    note = "pass arrays as `&array`"
)]
pub trait Zip<'a>: Zipped {
    /// The same with an [`Expr`] for each operand.
    type Exprs: Exprs;
}

/// `term` must give terms that hold the dtype, and that read only arrays which outlive `E`.
pub(super) fn typed<E: Exprs>(mut term: impl FnMut(DType) -> Term) -> E {
    E::from_supply(&mut Supply(&mut term))
}

pub(super) fn untyped(exprs: impl Exprs) -> Vec<Term> {
    let mut terms = Terms::default();
    exprs.append_to(&mut terms);
    terms.0
}

pub(super) fn unzipped<'a>(operands: impl Zip<'a>) -> Vec<Term> {
    let mut terms = Terms::default();
    operands.append_to(&mut terms);
    terms.0
}

impl<T> Sealed for Expr<'_, T> {}

impl<T: Element> Exprs for Expr<'_, T> {
    type Arrays = GpuArray<T>;

    fn from_supply(supply: &mut Supply<'_>) -> Self {
        Self::new(supply.0(DType::of::<T>()))
    }

    fn append_to(self, terms: &mut Terms) {
        terms.0.push(self.term);
    }

    #[inline]
    fn arrays(results: &mut Results) -> GpuArray<T> {
        GpuArray::new(results.0.pop().expect("each output has a result"))
    }
}

macro_rules! operands {
    ($($bound:ident: $form:ty),*) => {$(
        impl<'a, T: $bound> Zip<'a> for $form {
            type Exprs = Expr<'a, T>;
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "a scalar has none")]
        impl<'a, T: $bound> Zipped for $form {
            fn append_to(self, terms: &mut Terms) {
                terms.0.push(Expr::<T>::from(self).term);
            }
        }
    )*};
}
operands!(Scalar: T, Element: &'a GpuArray<T>, Element: &'a ViewMut<'_, T>);
operands!(Element: View<'a, T>, Element: &View<'a, T>, Element: Expr<'a, T>, Element: &Expr<'a, T>);

/// Calls a macro for each length of tuple from 12 to 0, with two names for each part.
macro_rules! each_tuple {
    ($macro:ident) => {
        each_tuple!($macro: A A2 B B2 C C2 D D2 E E2 F F2 G G2 H H2 I I2 J J2 K K2 L L2);
    };
    ($macro:ident:) => {
        $macro!();
    };
    ($macro:ident: $first:ident $second:ident $($rest:ident)*) => {
        $macro!($first $second $($rest)*);
        each_tuple!($macro: $($rest)*);
    };
}
pub(super) use each_tuple;

macro_rules! tuple {
    ($($part:ident $unused:ident)*) => {
        impl<$($part),*> Sealed for ($($part,)*) {}

        #[allow(non_snake_case, unused_variables, clippy::unused_unit, reason = "named after types, and perhaps none")]
        impl<$($part: Exprs),*> Exprs for ($($part,)*) {
            type Arrays = ($($part::Arrays,)*);

            fn from_supply(supply: &mut Supply<'_>) -> Self {
                ($($part::from_supply(supply),)*)
            }

            fn append_to(self, terms: &mut Terms) {
                let ($($part,)*) = self;
                $($part.append_to(terms);)*
            }

            #[inline]
            fn arrays(results: &mut Results) -> Self::Arrays {
                ($($part::arrays(results),)*)
            }
        }

        impl<'a, $($part: Zip<'a>),*> Zip<'a> for ($($part,)*) {
            type Exprs = ($($part::Exprs,)*);
        }

        #[allow(non_snake_case, unused_variables, reason = "named after types, and perhaps none")]
        impl<$($part: Zipped),*> Zipped for ($($part,)*) {
            fn append_to(self, terms: &mut Terms) {
                let ($($part,)*) = self;
                $($part.append_to(terms);)*
            }
        }
    };
}
each_tuple!(tuple);
