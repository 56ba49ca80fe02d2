//! Expressions: what operators and methods build, and evaluation runs.

mod algorithm;
#[macro_use]
mod operation;
mod arithmetic;
mod body;
mod bundle;
pub(crate) mod derivative;
mod differences;
mod edges;
pub(crate) mod floats;
mod graph;
mod grids;
mod indexing;
mod joining;
mod lines;
pub(crate) mod nest;
mod operand;
mod operators;
mod rearranging;
pub(crate) mod reducer;
mod reductions;
mod repeat;
mod stepping;
mod symbol;
pub(crate) mod table;
mod term;
mod tolerance;
mod triangles;
mod updates;
mod views;

pub(crate) use algorithm::{Algorithm, Call, Epilogue, Factor, Recorder, Role, Tensor};
pub(crate) use arithmetic::Beside;
pub(crate) use body::{Body, Instruction, Line};
pub(crate) use bundle::Rule;
pub(crate) use derivative::{Backward, Partial, Zeros};
pub use edges::Edge;
pub(crate) use edges::{EdgeRule, pad};
pub use floats::{Float, HostMath, Inexact, Part};
pub use graph::MAX_NODES;
pub(crate) use graph::{Bindings, Entry, Graph, Item, Job, Root, Structure, flatten};
pub use grids::{broadcast_arrays, broadcast_shapes, meshgrid, meshgrid_ij};
pub(crate) use indexing::{Bounds, Combine, Indexing, Scatter};
pub use joining::{concatenate, stack};
pub(crate) use lines::{AlongLines, HELD_BYTES, Holding};
pub use nest::{Exprs, Zip};
pub use operand::Operand;
pub(crate) use operand::converted;
pub(crate) use operation::Operation;
pub(crate) use reducer::Reducer;
pub(crate) use repeat::{Loop, Tracer, placeholder};
pub(crate) use symbol::{Binder, Origin, Slot};
pub(crate) use term::{Node, Op, Term};

use crate::dtype::DType;
use crate::{Element, GpuArray, Result, Scalar, View, ViewMut};
use std::fmt;
use std::marker::PhantomData;

/// A computation on arrays that has not run yet.
///
/// It borrows or owns its arrays, and reads them when [`eval`](Self::eval) runs it, fused into as few kernels as it
/// takes. A shape error is carried along, and comes back from evaluation with the file and line of the operation.
///
/// An array cannot change while an expression that will still be used borrows it:
///
/// ```compile_fail,E0502
/// # use gpuarray::prelude::*;
/// let mut x = GpuArray::<f32>::ones([4])?;
/// let doubled = &x * 2.0;
/// x.assign(0.0)?;
/// doubled.eval()?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[must_use = "nothing runs until `eval`"]
pub struct Expr<'a, T> {
    pub(crate) term: Term,
    borrow: PhantomData<&'a [T]>,
}

impl<T> Expr<'_, T> {
    /// `term` must hold `T`s, and read only arrays that are borrowed for the lifetime or owned.
    pub(crate) fn new(term: Term) -> Self {
        Self { term, borrow: PhantomData }
    }

    pub(crate) fn term(&self) -> Term {
        self.term.clone()
    }

    /// The shape of the result, or the error that evaluation would return. A symbolic expression has none yet.
    pub fn shape(&self) -> Result<&[usize]> {
        self.term.shape()
    }

    /// The number of axes, or the error of [`shape`](Self::shape).
    #[doc(alias = "rank")]
    pub fn ndim(&self) -> Result<usize> {
        self.shape().map(<[usize]>::len)
    }
}

impl<'a, T: Element> Expr<'a, T> {
    /// The expression that `build` makes of this one and its shape: how a [`Function`](crate::Function) uses the shape of
    /// a symbolic input.
    ///
    /// `build` runs at once if the shape is known. Otherwise it runs when a call meets new shapes or layouts, and what it
    /// gives is kept for later calls, unless that holds an array which it made.
    ///
    /// ```
    /// use gpuarray::{Function, prelude::*};
    /// let pairs = Function::new(|x: Expr<'static, i32>| {
    ///     x.flatten().with_shape(|x, shape| x.reshape([shape[0] / 2, 2])).max_axis(1)
    /// })?;
    /// assert_eq!(pairs.call(&[1, 5, 7, 2])?.to_vec()?, [5, 7]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[track_caller]
    pub fn with_shape<U: Element>(
        &self,
        build: impl Fn(Self, &[usize]) -> Expr<'a, U> + Send + Sync + 'static,
    ) -> Expr<'a, U> {
        // `build` gets the symbol and not what is bound to it, so it cannot read the arguments of one call, or keep them.
        let own = self.term();
        let rule = move |[bound]: [Term; 1]| Ok(build(Expr::new(own.clone()), bound.shape()?).term);
        Expr::new(Term::shaped(DType::of::<U>(), [self.term()], rule))
    }
}

impl<T> Clone for Expr<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.term())
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())?;
        match self.shape() {
            _ if self.term.is_symbolic() => write!(f, " that is symbolic"),
            Ok(shape) => write!(f, " of shape {shape:?}"),
            Err(error) => write!(f, " that failed: {error}"),
        }
    }
}

macro_rules! stored_terms {
    ($($form:ty),*) => {$(
        impl<T> $form {
            pub(crate) fn term(&self) -> Term {
                Term::Array(self.strided.clone())
            }
        }
    )*};
}
stored_terms!(GpuArray<T>, View<'_, T>, ViewMut<'_, T>);

stored_methods! {
    impl[T: Element] for T {
        /// This array as an expression. Its view operations need no `?`.
        pub fn expr(&self) -> Expr<'r, T> {
            Expr::new(self.term())
        }
    }
}

impl<T: Scalar> From<T> for Expr<'_, T> {
    fn from(value: T) -> Self {
        Self::new(Term::scalar(value))
    }
}

macro_rules! into_expr {
    ($($form:ty),*) => {$(
        impl<'a, T: Element> From<$form> for Expr<'a, T> {
            fn from(array: $form) -> Self {
                Self::new(array.term())
            }
        }
    )*};
}
into_expr!(&Expr<'a, T>, View<'a, T>, &View<'a, T>, GpuArray<T>, &'a GpuArray<T>, &'a ViewMut<'_, T>);
