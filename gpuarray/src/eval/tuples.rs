//! Several expressions at once, sharing their work.

use super::{Job, Plan, evaluate, overwrite};
use crate::array::Strided;
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Element, Error, Expr, GpuArray, Result, ViewMut};
use std::sync::Arc;

mod sealed {
    use super::{Element, Expr, ViewMut};

    pub trait Sealed {}

    /// An expression, owned or borrowed. `Expr` itself is not `Eval`, so that its own `eval` does not move it.
    pub trait Evaluated {
        type Element: Element;
        fn as_expr(&self) -> &Expr<'_, Self::Element>;
    }

    pub trait Updated<'e> {
        type Element: Element;
        fn into_view(self) -> ViewMut<'e, Self::Element>;
    }
}
use sealed::{Evaluated, Sealed, Updated};

/// Evaluates a tuple of expressions together. Those of one shape share a kernel, and what they have in common is
/// read and computed once.
///
/// ```
/// use gpuarray::prelude::*;
/// let x = GpuArray::from_slice(&[3, 1, 2])?;
/// let (doubled, squared) = (&x * 2, &x * &x).eval()?;
/// assert_eq!((doubled.min(), squared.max()).item()?, (2, 9));
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub trait Eval: Sealed + Sized {
    /// The tuple of arrays.
    type Output;
    /// The tuple of elements.
    type Items;

    /// [`Expr::eval`] of each.
    fn eval(self) -> Result<Self::Output>;
    /// [`Expr::item`] of each, with one copy to the host.
    fn item(self) -> Result<Self::Items>;
    /// What [`eval`](Self::eval) would run.
    fn explain(self) -> Result<Plan>;
}

/// Overwrites a tuple of `&mut GpuArray`, `ViewMut` or `&mut ViewMut` at once: every new value sees all the old ones.
///
/// ```
/// use gpuarray::prelude::*;
/// let (mut a, mut b) = (GpuArray::from_slice(&[1])?, GpuArray::from_slice(&[2])?);
/// (&mut a, &mut b).update(|(a, b)| (b.clone(), a + b))?;
/// assert_eq!((a.item()?, b.item()?), (2, 3));
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub trait Update<'e>: Sealed + Sized {
    /// The tuple of expressions.
    type Exprs;

    /// [`GpuArray::update`] of each.
    fn update(self, new: impl FnOnce(Self::Exprs) -> Self::Exprs) -> Result<()>;
}

impl<T: Element> Evaluated for Expr<'_, T> {
    type Element = T;
    fn as_expr(&self) -> &Expr<'_, T> {
        self
    }
}

impl<T: Element> Evaluated for &Expr<'_, T> {
    type Element = T;
    fn as_expr(&self) -> &Expr<'_, T> {
        self
    }
}

impl<'e, T: Element> Updated<'e> for &'e mut GpuArray<T> {
    type Element = T;
    fn into_view(self) -> ViewMut<'e, T> {
        self.view_mut()
    }
}

impl<'e, T: Element> Updated<'e> for &'e mut ViewMut<'_, T> {
    type Element = T;
    fn into_view(self) -> ViewMut<'e, T> {
        self.view_mut()
    }
}

impl<'e, T: Element> Updated<'e> for ViewMut<'e, T> {
    type Element = T;
    fn into_view(self) -> Self {
        self
    }
}

/// Evaluates single elements side by side into one array, and returns each one's bytes.
fn items<const N: usize>(values: [&Term; N]) -> Result<[Vec<u8>; N]> {
    values.iter().try_for_each(|value| value.check_single())?;
    // Every slot starts at a multiple of its element's size, and of 16.
    let mut end = 0usize;
    let starts = values.map(|value| {
        let size = value.dtype().size();
        let start = end.next_multiple_of(16 / value.dtype().alignment() * size);
        end = start + size;
        start
    });
    let singles = values.map(|value| value.reshape(&[]));
    let context = super::context_of(&singles.each_ref().map(|value| (value, None)))?;
    let packed = Strided::allocate("item", &context, &[end], Default::default(), DType::U8)?;
    let slots: [Arc<Strided>; N] = std::array::from_fn(|k| {
        let dtype = values[k].dtype();
        let mut layout = crate::layout::Layout::dense(&[], Default::default());
        layout.offset = (starts[k] / dtype.size()) as isize;
        packed.viewed_as(layout, dtype)
    });
    overwrite(&std::array::from_fn::<Job<'_>, N, _>(|k| (&singles[k], Some(&slots[k]))))?;
    let bytes = Term::Array(packed).to_vec::<u8>()?;
    Ok(std::array::from_fn(|k| bytes[starts[k]..][..values[k].dtype().size()].to_vec()))
}

fn from_bytes<T: Element>(bytes: &[u8]) -> Result<T> {
    bytemuck::checked::try_pod_read_unaligned(bytes).map_err(|_| {
        Error::data(format!("the memory holds bits that are not a valid `{}`", std::any::type_name::<T>()))
    })
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_new:ident $($part:ident $new:ident)*) => {
        tuples!(@impl $first $first_new $($part $new)*);
        tuples!($($part $new)*);
    };
    (@impl $($part:ident $new:ident)+) => {
        impl<$($part),+> Sealed for ($($part,)+) {}

        #[expect(non_snake_case, reason = "each part is named after its type")]
        impl<$($part: Evaluated),+> Eval for ($($part,)+) {
            type Output = ($(GpuArray<$part::Element>,)+);
            type Items = ($($part::Element,)+);

            fn eval(self) -> Result<Self::Output> {
                let ($($part,)+) = &self;
                let mut arrays = Vec::new();
                evaluate(&[$((&$part.as_expr().term, None)),+], &mut |array| arrays.push(array))?;
                let [$($new),+] = &arrays[..] else { unreachable!("each expression has a result") };
                Ok(($(GpuArray::new($new.clone()),)+))
            }

            fn item(self) -> Result<Self::Items> {
                let ($($part,)+) = &self;
                let [$($new),+] = items([$(&$part.as_expr().term),+])?;
                Ok(($(from_bytes(&$new)?,)+))
            }

            fn explain(self) -> Result<Plan> {
                let ($($part,)+) = &self;
                Plan::new(&[$((&$part.as_expr().term, None)),+])
            }
        }

        #[expect(non_snake_case, reason = "each part is named after its type")]
        impl<'e, $($part: Updated<'e>),+> Update<'e> for ($($part,)+) {
            type Exprs = ($(Expr<'e, $part::Element>,)+);

            fn update(self, new: impl FnOnce(Self::Exprs) -> Self::Exprs) -> Result<()> {
                let ($($part,)+) = self;
                $(let $part = $part.into_view();)+
                let ($($new,)+) = new(($(Expr::new($part.term()),)+));
                overwrite(&[$((&$new.term.broadcast("update", $part.shape()), Some(&$part.strided))),+])
            }
        }
    };
}
tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
