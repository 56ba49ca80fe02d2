//! Variables that stay on the device between the calls of functions.

use crate::array::Strided;
use crate::eval::overwrite;
use crate::expr::nest::{Flat, Nest, Read, ReadIn};
use crate::expr::{ExprOp, Term};
use crate::{Element, Error, Expr, GpuArray, Result};
use cuda_safe::Context;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

/// An array that stays on the device, which functions read and update in place. Its shape and address never change.
///
/// Clones are the same variable. Each call, evaluation or [`set`](Self::set) is one step for all the variables in it,
/// so threads see no half-made update and lose none. The replay of a [`Graph`](cuda_safe::Graph) can fall inside a step.
///
/// ```
/// use gpuarray::{Function, Shared, prelude::*};
///
/// let (a, b) = (Shared::new(GpuArray::from_slice(&[0])?), Shared::new(GpuArray::from_slice(&[1])?));
/// let fibonacci = Function::with_updates(|(), next| {
///     next.set(&a, b.expr());
///     next.set(&b, a.expr() + b.expr());
/// })?;
/// (0..10).try_for_each(|_| fibonacci.call(()))?;
/// assert_eq!(a.get()?.item()?, 55);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[doc(alias = "theano.shared", alias = "Variable")]
pub struct Shared<T> {
    array: Arc<Strided>,
    /// A node over the array. Code that meets a bare array may read it without evaluating, and so without the lock.
    value: Term,
    element: PhantomData<T>,
}

impl<T: Element> Shared<T> {
    /// A variable in the memory of `value`.
    pub fn new(value: GpuArray<T>) -> Self {
        let array = value.strided;
        array.storage.variable.get_or_init(Mutex::default);
        let value = Term::node(ExprOp::Reshape, array.dtype, &array.layout.shape, [Term::Array(array.clone())]);
        Self { array, value, element: PhantomData }
    }

    /// The value that the variable has when the expression is evaluated, or when a function that uses it is called.
    pub fn expr(&self) -> Expr<'static, T> {
        Expr::new(self.value.clone())
    }

    /// A row-major copy of the value as it is now, on the same device.
    #[doc(alias = "get_value")]
    pub fn get(&self) -> Result<GpuArray<T>> {
        self.expr().eval()
    }

    /// Overwrites the variable with `value`, broadcast to its shape. `value` may read this variable and others.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `value` does not broadcast, and those of [`Expr::eval`].
    #[doc(alias = "set_value")]
    #[track_caller]
    pub fn set<'a>(&self, value: impl Into<Expr<'a, T>>) -> Result<()> {
        overwrite(&[(&value.into().term.broadcast("Shared::set", self.shape()), Some(&self.array))])
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.array.layout.shape
    }

    /// The context in which the memory lives.
    pub fn context(&self) -> &Context {
        self.array.memory().context()
    }
}

macro_rules! leaves {
    ($($role:ty: $form:ty;)*) => {$(
        impl<'a, T: Element> Nest<$role> for $form {
            type AsExprs = Expr<'a, T>;

            fn append_leaves(leaf: &Self, flat: &mut Flat) {
                flat.terms.push(leaf.value.clone());
            }
        }
    )*};
}

leaves! {
    Read<'a>: &Shared<T>;
    ReadIn<'_, 'a>: &Shared<T>;
    ReadIn<'_, 'a>: Shared<T>;
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self { array: self.array.clone(), value: self.value.clone(), element: PhantomData }
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared<{}> of shape {:?}", std::any::type_name::<T>(), self.array.layout.shape)
    }
}

/// The values that a call leaves in [`Shared`] variables; see [`Function::with_updates`](super::Function::with_updates).
pub struct Updates(Vec<(Arc<Strided>, Term)>);

impl Updates {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    /// Makes each call end with `value` in `variable`, broadcast to its shape. The outputs and all updates see the old
    /// values. Setting one variable twice is an error.
    #[track_caller]
    pub fn set<T: Element>(&mut self, variable: &Shared<T>, value: impl Into<Expr<'static, T>>) {
        let fitted = |value: &Term, shape: &[usize]| Ok(value.clone().broadcast("Updates::set", shape));
        self.0.push((variable.array.clone(), value.into().term.shaped_by(variable.shape(), fitted)));
    }

    /// Each variable, with its new value.
    pub(super) fn finish(self) -> Result<Vec<(Arc<Strided>, Term)>> {
        let mut seen = foldhash::HashSet::default();
        match self.0.iter().find(|(variable, _)| !seen.insert(Arc::as_ptr(variable))) {
            None => Ok(self.0),
            Some((variable, _)) => Err(Error::argument(format!(
                "Updates::set: a variable of shape {:?} is set twice, and a call can give it only one new value",
                variable.layout.shape
            ))),
        }
    }
}

impl fmt::Debug for Updates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Updates").field("variables", &self.0.len()).finish()
    }
}
