//! `#[device]` functions as elementwise operations.

use super::operation::terms;
use crate::dtype::{DType, ScalarValue};
use crate::expr::Term;
use crate::{Element, Error, Expr, GpuArray, View, ViewMut};
use cuda_safe::__rust::Single;
use cuda_safe::{DeviceFunction, Plain};

/// Gives each `#[device]` function `f` the form `f::apply((operands..))`, which broadcasts and fuses like a built-in one.
///
/// ```
/// use gpuarray::cuda_safe::device;
/// use gpuarray::{Apply, prelude::*};
///
/// #[device]
/// fn look_up(position: f32, table: &[f32]) -> (f32, bool) {
///     let cell = (position as usize).min(table.len() - 1);
///     (table[cell], cell as f32 == position)
/// }
///
/// let (x, table) = (GpuArray::from_slice(&[0.0f32, 1.5, 9.0])?, GpuArray::from_slice(&[10.0f32, 20.0, 30.0])?);
/// let (values, is_exact) = look_up::apply((&x, &table));
/// let (values, is_exact) = (values + 1.0, is_exact).eval()?; // one kernel
/// assert_eq!((values.to_vec()?, is_exact.to_vec()?), (vec![11.0, 21.0, 31.0], vec![true, false, false]));
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub trait Apply: DeviceFunction + Sized {
    /// The function at each element. `operands` is a tuple, or for one parameter just an array or an expression.
    ///
    /// | parameter | operand |
    /// | --- | --- |
    /// | `T` | an array, a view or an expression of `T`, or one `T` of up to 16 bytes; these broadcast together |
    /// | `&[T]` | an array, a view or an expression, whole, in row-major order |
    /// | `NdSlice<T, N>` | the same, with `N` axes |
    ///
    /// It gives an [`Expr`], or a tuple of them if the function returns a tuple. Where the function would panic, reading
    /// the result is an error, as after a bad index.
    #[track_caller]
    fn apply<'a>(operands: impl Operands<'a, Self::Elements>) -> <Self::Results as Results>::Exprs<'a>
    where
        Self::Results: Results,
    {
        let Inputs(operands) = operands.terms();
        Self::Results::typed(Outputs(terms::<Self>(operands, &Self::Results::dtypes())))
    }
}

impl<F: DeviceFunction> Apply for F {}

/// Each with the size and the alignment of its elements.
pub struct Inputs(Vec<(Term, (usize, usize))>);

pub struct Outputs(Vec<Term>);

/// An operand of [`Apply::apply`] whose elements are `T`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand for a parameter with elements of `{T}`",
    note = "pass `&array`, a view, an expression or a scalar of exactly that type; nothing converts by itself"
)]
pub trait Argument<'a, T> {
    #[doc(hidden)]
    fn expr(self) -> Expr<'a, T>;
}

impl<'a, T: Plain + Element> Argument<'a, T> for T {
    #[track_caller]
    fn expr(self) -> Expr<'a, T> {
        let too_large = || Error::argument("apply: a scalar has at most 16 bytes: pass an array of one element");
        Expr::new(Term::attempt(|| ScalarValue::new(self).map(Term::Scalar).ok_or_else(too_large)))
    }
}

/// The operands of a function whose parameters have the elements in the tuple `E`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not operands for parameters with elements of `{E}`",
    note = "pass a tuple with one array, expression or scalar for each parameter"
)]
pub trait Operands<'a, E> {
    #[doc(hidden)]
    fn terms(self) -> Inputs;
}

macro_rules! forms {
    ($($form:ty),*) => {$(
        impl<'a, T: Element> Argument<'a, T> for $form {
            fn expr(self) -> Expr<'a, T> {
                self.into()
            }
        }

        impl<'a, T: Element> Operands<'a, (T,)> for $form {
            fn terms(self) -> Inputs {
                <(Self,) as Operands<'a, (T,)>>::terms((self,))
            }
        }
    )*};
}
forms!(Expr<'a, T>, &Expr<'a, T>, View<'a, T>, &View<'a, T>, &'a GpuArray<T>, &'a ViewMut<'_, T>);

/// What a function may return to be applied.
#[diagnostic::on_unimplemented(message = "to be applied, a function returns an array's element or a tuple of them")]
pub trait Results {
    /// An expression for each.
    type Exprs<'a>;
    #[doc(hidden)]
    fn dtypes() -> Vec<DType>;
    #[doc(hidden)]
    fn typed<'a>(terms: Outputs) -> Self::Exprs<'a>;
}

impl<T: Element> Results for Single<T> {
    type Exprs<'a> = Expr<'a, T>;

    fn dtypes() -> Vec<DType> {
        vec![DType::of::<T>()]
    }

    fn typed<'a>(terms: Outputs) -> Expr<'a, T> {
        <(T,)>::typed(terms).0
    }
}

macro_rules! tuples {
    () => {};
    ($x:ident $t:ident $($rest:ident)*) => {
        tuples!(@one $x $t $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($x:ident $t:ident)*) => {
        #[allow(non_snake_case)]
        impl<'a, $($t: Element, $x: Argument<'a, $t>),*> Operands<'a, ($($t,)*)> for ($($x,)*) {
            #[track_caller]
            fn terms(self) -> Inputs {
                let ($($x,)*) = self;
                Inputs(vec![$(($x.expr().term(), (size_of::<$t>(), align_of::<$t>()))),*])
            }
        }

        impl<$($t: Element),*> Results for ($($t,)*) {
            type Exprs<'a> = ($(Expr<'a, $t>,)*);

            fn dtypes() -> Vec<DType> {
                vec![$(DType::of::<$t>()),*]
            }

            fn typed<'a>(Outputs(terms): Outputs) -> Self::Exprs<'a> {
                let mut terms = terms.into_iter();
                ($(Expr::<$t>::new(terms.next().expect("there is a term for each dtype")),)*)
            }
        }
    };
}
tuples!(X0 T0 X1 T1 X2 T2 X3 T3 X4 T4 X5 T5 X6 T6 X7 T7 X8 T8 X9 T9 Y0 U0 Y1 U1 Y2 U2 Y3 U3 Y4 U4 Y5 U5);
