//! Expressions: what operators and methods build, and evaluation runs.

mod algorithm;
#[macro_use]
mod operation;
mod arithmetic;
mod body;
mod bundle;
pub(crate) mod derivative;
pub(crate) mod floats;
mod graph;
mod lines;
pub(crate) mod nest;
mod operand;
mod operators;
pub(crate) mod reducer;
mod loops;
mod stepping;
mod symbol;
mod term;

// In the order in which rustdoc shows their methods.
mod views;
pub(crate) mod table;
mod tolerance;
mod reductions;
mod indexing;
mod grids;
mod updates;
mod edges;
mod rearranging;
mod joining;
mod triangles;
mod differences;

pub(crate) use algorithm::{Algorithm, Call, Epilogue, Factor, Recorder, Role, Tensor};
pub(crate) use arithmetic::Beside;
pub(crate) use body::{Body, Instruction, Statement};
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
pub(crate) use loops::{Loop, Tracer, placeholder};
pub use nest::{Exprs, Zip};
pub use operand::Operand;
pub(crate) use operand::converted;
pub(crate) use operation::Operation;
pub(crate) use reducer::Reducer;
pub(crate) use symbol::{Binder, Origin, Slot};
pub(crate) use term::{ExprOp, Node, Term};

use crate::{Element, GpuArray, Scalar, View, ViewMut};
use std::fmt;
use std::marker::PhantomData;

/// A computation on arrays that has not run yet.
///
/// It borrows or owns its arrays, and reads them when [`eval`](Self::eval) runs it, fused into as few kernels as it
/// takes. It keeps no values, so each evaluation computes them again. A clone is cheap.
///
/// Building one never fails. An error is carried along, and comes back from evaluation with the file and line of the
/// operation:
///
/// ```
/// use gpuarray::{Error, prelude::*};
/// let (x, y) = (GpuArray::<f32>::zeros([2])?, GpuArray::<f32>::zeros([3])?);
/// let total = (&x + &y).sum();
/// assert!(matches!(total.eval(), Err(Error::Shape { .. })));
/// # Ok::<(), gpuarray::Error>(())
/// ```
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
///
/// # Finding a method
///
/// Only an expression has these [constructors](#constructors), and the methods for [evaluating](#evaluating). Its
/// [shape](#shape) is a `Result`.
///
#[doc = include_str!("../groups.md")]
///
/// A negative `axis` counts from the end. A method that returns an expression reports its errors at evaluation. Each
/// lists only its own, and the [crate's page](crate#errors) has those that any can give.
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
