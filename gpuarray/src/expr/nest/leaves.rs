//! The leaves that each role allows, and those that each source makes.

use super::{Bytes, Exprs, Flat, Lazy, Lengths, Nest, Read, ReadIn, Rebuild, Results, Supply, Write, WriteIn};
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Element, Error, Expr, GpuArray, Result, Scalar, View, ViewMut};

/// In each form, `'a` is how long its array may be read or written.
macro_rules! leaves {
    ($($role:ty: $($form:ty),+;)*) => {$($(
        impl<'a, T: Element> Nest<$role> for $form {
            type AsExprs = Expr<'a, T>;

            #[inline]
            fn append_leaves(leaf: &Self, flat: &mut Flat) {
                flat.terms.push(leaf.term());
            }
        }
    )+)*};
}

leaves! {
    Lazy: Expr<'a, T>, &Expr<'a, T>;
    Read<'a>: Expr<'a, T>, &Expr<'a, T>, View<'a, T>, &View<'a, T>, &'a GpuArray<T>, &'a ViewMut<'_, T>;
    ReadIn<'_, 'a>: Expr<'a, T>, &Expr<'a, T>, View<'a, T>, &'a GpuArray<T>;
    ReadIn<'a, 'a>: GpuArray<T>, ViewMut<'_, T>;
    Write<'a>: ViewMut<'a, T>, &'a mut ViewMut<'_, T>, &'a mut GpuArray<T>;
    WriteIn<'a>: GpuArray<T>, ViewMut<'_, T>, &mut GpuArray<T>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Scalar> Nest<Read<'a>> for T {
    type AsExprs = Expr<'a, T>;

    fn append_leaves(&value: &Self, flat: &mut Flat) {
        flat.terms.push(Term::scalar(value));
    }
}

impl<T: Element> Exprs for Expr<'_, T> {
    type Arrays = GpuArray<T>;
}

impl<T: Element> Rebuild<Supply<'_>> for Expr<'_, T> {
    type Rebuilt = Self;

    #[inline]
    fn rebuild_nest(supply: &mut Supply<'_>, _: &mut Lengths<'_>) -> Result<Self> {
        Ok(Self::new(supply.0(DType::of::<T>())))
    }
}

impl<T: Element> Rebuild<Results> for Expr<'_, T> {
    type Rebuilt = GpuArray<T>;

    #[inline]
    fn rebuild_nest(results: &mut Results, _: &mut Lengths<'_>) -> Result<GpuArray<T>> {
        Ok(GpuArray::new(results.0.next().expect("each expression has a result")))
    }
}

impl<T: Element> Rebuild<Bytes> for Expr<'_, T> {
    type Rebuilt = T;

    fn rebuild_nest(elements: &mut Bytes, _: &mut Lengths<'_>) -> Result<T> {
        let bytes = elements.0.next().expect("each expression has an element");
        bytemuck::checked::try_pod_read_unaligned(&bytes).map_err(|_| {
            Error::data(format!("the memory holds bits that are not a valid `{}`", std::any::type_name::<T>()))
        })
    }
}
