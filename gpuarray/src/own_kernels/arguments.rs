//! What can be passed to a kernel, with its type erased.

use crate::dtype::DType;
use crate::expr::Term;
use crate::{Element, Expr, GpuArray, Scalar, View, ViewMut};
use cuda_safe::Value;
use smallvec::SmallVec;
use std::any::type_name;

pub(super) struct Argument {
    pub(super) passed: Passed,
    pub(super) dtype: DType,
    pub(super) type_name: &'static str,
}

pub(super) enum Passed {
    Value(SmallVec<[u8; 16]>),
    /// `writable` comes from a unique borrow of a stored array.
    Array {
        term: Term,
        writable: bool,
    },
}

mod sealed {
    pub struct List(pub(super) Vec<super::Argument>);

    pub trait Append {
        fn append(self, list: &mut List);
    }
}
use sealed::{Append, List};

/// The arguments of an [`ElementwiseKernel`](super::ElementwiseKernel), [`ReductionKernel`](super::ReductionKernel) or
/// [`ScanKernel`](super::ScanKernel): one of these, or a tuple of them. Tuples hold up to 16, and nest.
///
/// | parameter | argument |
/// | --- | --- |
/// | `float a` | a scalar of just that type |
/// | `Pair p` | a struct in [`cuda_safe::Value`] |
/// | `const float *x` | `&GpuArray`, a [`View`] of any layout, or an [`Expr`], which is evaluated first |
/// | `float *y` | `&mut GpuArray` or a [`ViewMut`] |
///
/// So what a kernel writes cannot overlap what else it gets:
///
/// ```compile_fail,E0502
/// # use gpuarray::{ElementwiseKernel, GpuArray};
/// let copy = unsafe { ElementwiseKernel::new("const int *x, int *y", "y[i] = x[i]") }?;
/// let mut x = GpuArray::from_slice(&[1, 2, 3])?;
/// copy.call((x.flip(0)?, &mut x))?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to this kernel",
    note = "pass arrays as `&array` or `&mut array`, and a struct as `cuda_safe::Value(it)`"
)]
pub trait ArrayArgs: Append {}

/// The list holds no borrow, so it must not outlive the call that was given `arguments`.
pub(super) fn erase(arguments: impl ArrayArgs) -> Vec<Argument> {
    let mut list = List(Vec::with_capacity(8));
    arguments.append(&mut list);
    list.0
}

impl List {
    fn push<T: Element>(&mut self, passed: Passed) {
        self.0.push(Argument { passed, dtype: DType::of::<T>(), type_name: type_name::<T>() });
    }

    fn push_value<T: Element>(&mut self, value: T) {
        self.push::<T>(Passed::Value(SmallVec::from_slice(bytemuck::bytes_of(&value))));
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $form:ty: |$this:pat_param, $list:ident| $append:expr;)*) => {$(
        impl<$($generics)*> ArrayArgs for $form {}

        impl<$($generics)*> Append for $form {
            fn append(self, $list: &mut List) {
                let $this = self;
                $append;
            }
        }
    )*};
}

arguments! {
    [T: Scalar] T: |value, list| list.push_value(value);
    [T: Element] Value<T>: |Value(value), list| list.push_value(value);
    [] usize: |value, list| list.push_value(value as u64);
    [] isize: |value, list| list.push_value(value as i64);
}

macro_rules! arrays {
    ($writable:literal: $($form:ty),*) => {
        arguments! {$(
            [T: Element] $form: |array, list| list.push::<T>(Passed::Array { term: array.term(), writable: $writable });
        )*}
    };
}
arrays!(false: &GpuArray<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>, Expr<'_, T>, &Expr<'_, T>);
arrays!(true: &mut GpuArray<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);

macro_rules! tuples {
    () => {};
    ($head:ident $($tail:ident)*) => {
        impl<$head: ArrayArgs, $($tail: ArrayArgs),*> ArrayArgs for ($head, $($tail,)*) {}

        impl<$head: ArrayArgs, $($tail: ArrayArgs),*> Append for ($head, $($tail,)*) {
            #[allow(non_snake_case, reason = "each member is named after its type")]
            fn append(self, list: &mut List) {
                let ($head, $($tail,)*) = self;
                $head.append(list);
                $($tail.append(list);)*
            }
        }
        tuples!($($tail)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
