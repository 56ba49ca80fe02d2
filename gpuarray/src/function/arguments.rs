//! What a function can be called on.

use crate::array::Strided;
use crate::dtype::{DType, ScalarValue};
use crate::eval::{Given, home};
use crate::expr::Term;
use crate::expr::nest::each_tuple;
use crate::layout::Order;
use crate::{Element, Expr, GpuArray, Result, Scalar, View, ViewMut};
use cuda_safe::Context;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::Arc;

mod sealed {
    /// One for each input. An argument that is not on the device yet is a placeholder in `given`.
    #[derive(Default)]
    pub struct Arguments<'a> {
        pub(in crate::function) given: super::SmallVec<[super::Given<'a>; 8]>,
        /// Each with the number of its input.
        pub(in crate::function) hosts: Vec<(usize, super::Host<'a>)>,
        pub(in crate::function) exprs: Vec<(usize, &'a super::Term)>,
        /// Of each `Vec` or slice of arguments, outer ones first.
        pub(in crate::function) lengths: Vec<usize>,
    }

    pub trait Append<I> {
        fn append<'a>(&'a self, arguments: &mut Arguments<'a>);
    }
}
use sealed::Append;
pub(super) use sealed::Arguments;

pub(super) struct Host<'a> {
    bytes: &'a [u8],
    len: usize,
    dtype: DType,
}

/// Arguments for the inputs `I` of a [`Function`](super::Function), in a nest of the same form. For a `Vec` or an
/// array, a borrowed list will do, and may own its arrays.
///
/// | for an `Expr<T>`, pass | which is |
/// | --- | --- |
/// | `&GpuArray<T>`, a [`View`], `&ViewMut` | read where it lies, in any layout |
/// | a `T` | an array with no axes, passed by value |
/// | `&[T]`, `&[T; N]`, `&Vec<T>` | uploaded as a vector |
/// | an [`Expr`] | fused into the function, at the price of binding the shapes anew in each call |
///
/// Element types must match:
///
/// ```compile_fail,E0277
/// # use gpuarray::{Function, prelude::*};
/// let double = Function::new(|x: Expr<'static, f32>| x * 2.0)?;
/// double.call(&GpuArray::<f64>::ones([4])?)?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for `{I}`",
    note = "pass one argument of the same element type for each input: `&array`, a view, a scalar or a host slice"
)]
pub trait Bind<I>: Append<I> {}

impl<'a> Arguments<'a> {
    /// The context of the first array, if there is one.
    #[inline]
    pub(super) fn context(&self) -> Option<Cow<'a, Context>> {
        let stored = self.given.iter().find_map(|given| match *given {
            Given::Array(array) => Some(Cow::Borrowed(array.memory().context())),
            Given::Scalar(_) => None,
        });
        stored.or_else(|| self.exprs.iter().find_map(|&(_, term)| home([term])).map(Cow::Owned))
    }

    /// An array for each of `hosts`.
    pub(super) fn upload(&self, context: &Context) -> Result<Vec<(usize, Arc<Strided>)>> {
        let upload = |&(number, Host { bytes, len, dtype }): &(usize, Host<'_>)| {
            let array = Strided::allocate("Function::call", context, &[len], Order::RowMajor, dtype)?;
            // SAFETY: nothing else has a handle to the new memory.
            unsafe { array.memory().upload(0, bytes) }?;
            Ok((number, array))
        };
        self.hosts.iter().map(upload).collect()
    }

    #[inline]
    fn push_scalar<T: Scalar>(&mut self, value: T) {
        self.given.push(Given::Scalar(ScalarValue::new(value).expect("every number fits")));
    }

    fn push_host<T: Element>(&mut self, values: &'a [T]) {
        let host = Host { bytes: bytemuck::cast_slice(values), len: values.len(), dtype: DType::of::<T>() };
        self.hosts.push((self.given.len(), host));
        self.push_scalar(false);
    }

    fn push_expr(&mut self, term: &'a Term) {
        match term {
            Term::Array(array) => self.given.push(Given::Array(array)),
            Term::Scalar(scalar) => self.given.push(Given::Scalar(*scalar)),
            _ => {
                self.exprs.push((self.given.len(), term));
                self.push_scalar(false);
            }
        }
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $($form:ty),+ => |$this:ident, $list:ident| $append:expr;)*) => {$(
        arguments!(@forms [$($generics)*] $($form),+ => |$this, $list| $append);
    )*};
    (@forms $generics:tt $($form:ty),+ => |$this:ident, $list:ident| $append:expr) => {$(
        arguments!(@form $generics $form => |$this, $list| $append);
    )+};
    (@form [$($generics:tt)*] $form:ty => |$this:ident, $list:ident| $append:expr) => {
        impl<$($generics)*> Bind<Expr<'_, T>> for $form {}

        impl<$($generics)*> Append<Expr<'_, T>> for $form {
            #[inline]
            fn append<'a>(&'a self, $list: &mut Arguments<'a>) {
                let $this = self;
                $append
            }
        }
    };
}

arguments! {
    [T: Scalar] T => |value, list| list.push_scalar(*value);
    [T: Element] &GpuArray<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T> =>
        |array, list| list.given.push(Given::Array(&array.strided));
    [T: Element] Expr<'_, T>, &Expr<'_, T> => |expr, list| list.push_expr(&expr.term);
    [T: Element] &[T], &Vec<T> => |values, list| list.push_host::<T>(values);
    [T: Element, const N: usize] &[T; N] => |values, list| list.push_host::<T>(*values);
}

macro_rules! tuple {
    ($($part:ident $input:ident)*) => {
        impl<$($input, $part: Bind<$input>),*> Bind<($($input,)*)> for ($($part,)*) {}

        #[allow(non_snake_case, unused_variables, reason = "named after types, and perhaps none")]
        impl<$($input, $part: Append<$input>),*> Append<($($input,)*)> for ($($part,)*) {
            #[inline]
            fn append<'a>(&'a self, arguments: &mut Arguments<'a>) {
                let ($($part,)*) = self;
                $($part.append(arguments);)*
            }
        }
    };
}
each_tuple!(tuple);

/// Only inside a borrowed list.
impl<T: Element> Append<Expr<'_, T>> for GpuArray<T> {
    fn append<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.given.push(Given::Array(&self.strided));
    }
}

/// `[more generics] the list, what its parts must be => the inputs, whether only a call knows their number`.
macro_rules! lists {
    ($([$($generics:tt)*] $list:ty, $part:ident => $inputs:ty, $counted:literal;)*) => {$(
        impl<I, A: $part<I>, $($generics)*> Bind<$inputs> for $list {}

        impl<I, A: Append<I>, $($generics)*> Append<$inputs> for $list {
            fn append<'a>(&'a self, arguments: &mut Arguments<'a>) {
                arguments.lengths.extend($counted.then_some(self.len()));
                self.iter().for_each(|part| A::append(part, arguments));
            }
        }
    )*};
}

lists! {
    [] Vec<A>, Bind => Vec<I>, true;
    [] &Vec<A>, Append => Vec<I>, true;
    [] &[A], Append => Vec<I>, true;
    [const LEN: usize] [A; LEN], Bind => [I; LEN], false;
    [const LEN: usize] &[A; LEN], Append => [I; LEN], false;
}
