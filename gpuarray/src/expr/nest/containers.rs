//! The inner nodes of nests.

use super::{Container, Exprs, Flat, Lazy, Lengths, Nest, Read, ReadIn, Rebuild, Write, WriteIn};
use crate::{Error, Result};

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
pub(crate) use each_tuple;

macro_rules! tuple {
    ($($part:ident $unused:ident)*) => {
        impl<$($part),*> Container for ($($part,)*) {}

        #[allow(non_snake_case, unused_variables, reason = "named after types, and perhaps none")]
        impl<R, $($part: Nest<R>),*> Nest<R> for ($($part,)*) {
            type AsExprs = ($($part::AsExprs,)*);

            #[inline]
            fn append_leaves(($($part,)*): &Self, flat: &mut Flat) {
                $($part::append_leaves($part, flat);)*
            }
        }

        #[allow(unused_variables, reason = "there may be no parts")]
        impl<S, $($part: Rebuild<S>),*> Rebuild<S> for ($($part,)*) {
            type Rebuilt = ($($part::Rebuilt,)*);

            #[inline]
            fn rebuild_nest(source: &mut S, lengths: &mut Lengths<'_>) -> Result<Self::Rebuilt> {
                Ok(($($part::rebuild_nest(source, lengths)?,)*))
            }
        }

        impl<$($part: Exprs),*> Exprs for ($($part,)*) {
            type Arrays = ($($part::Arrays,)*);
        }
    };
}
each_tuple!(tuple);

fn append_each<R, N: Nest<R>>(parts: &[N], flat: &mut Flat) {
    parts.iter().for_each(|part| N::append_leaves(part, flat));
}

/// `[generics] role of the list, role of its parts, how the list is borrowed`.
macro_rules! lists {
    ($([$($generics:tt)*] $role:ty, $inner:ty, [$($borrow:tt)*] $($unsized:ty)?;)*) => {$(
        lists!(@counted [$($generics)*] $role, $inner, $($borrow)* Vec<N>);
        lists!(@slice [$($generics)*] $role, $inner, [$($borrow)*] $($unsized)?);

        impl<$($generics)* N: Nest<$inner>, const LEN: usize> Nest<$role> for $($borrow)* [N; LEN] {
            type AsExprs = [N::AsExprs; LEN];

            fn append_leaves(parts: &Self, flat: &mut Flat) {
                append_each::<$inner, N>(&parts[..], flat);
            }
        }
    )*};
    (@slice $generics:tt $role:ty, $inner:ty, $borrow:tt) => {};
    (@slice $generics:tt $role:ty, $inner:ty, [$($borrow:tt)*] $slice:ty) => {
        lists!(@counted $generics $role, $inner, $($borrow)* $slice);
    };
    (@counted [$($generics:tt)*] $role:ty, $inner:ty, $list:ty) => {
        impl<$($generics)* N: Nest<$inner>> Nest<$role> for $list {
            type AsExprs = Vec<N::AsExprs>;

            fn append_leaves(parts: &Self, flat: &mut Flat) {
                flat.lengths.push(parts.len());
                append_each::<$inner, N>(parts, flat);
            }
        }
    };
}

lists! {
    [R,] R, R, [];
    [] Lazy, Lazy, [&] [N];
    ['r, 'a,] Read<'a>, ReadIn<'r, 'a>, [&'r] [N];
    ['a,] Write<'a>, WriteIn<'a>, [&'a mut] [N];
}

impl<N> Container for Vec<N> {}
impl<N> Container for &Vec<N> {}
impl<N> Container for &mut Vec<N> {}
impl<N> Container for &[N] {}
impl<N> Container for &mut [N] {}
impl<N, const LEN: usize> Container for [N; LEN] {}
impl<N, const LEN: usize> Container for &[N; LEN] {}
impl<N, const LEN: usize> Container for &mut [N; LEN] {}

impl<S, N: Rebuild<S>> Rebuild<S> for Vec<N> {
    type Rebuilt = Vec<N::Rebuilt>;

    fn rebuild_nest(source: &mut S, lengths: &mut Lengths<'_>) -> Result<Self::Rebuilt> {
        let &len = lengths.next().ok_or_else(|| Error::argument("a `Vec` has no length"))?;
        (0..len).map(|_| N::rebuild_nest(source, lengths)).collect()
    }
}

impl<S, N: Rebuild<S>, const LEN: usize> Rebuild<S> for [N; LEN] {
    type Rebuilt = [N::Rebuilt; LEN];

    fn rebuild_nest(source: &mut S, lengths: &mut Lengths<'_>) -> Result<Self::Rebuilt> {
        let parts: Vec<_> = (0..LEN).map(|_| N::rebuild_nest(source, lengths)).collect::<Result<_>>()?;
        Ok(parts.try_into().unwrap_or_else(|_| unreachable!("there are `LEN` of them")))
    }
}

impl<N: Exprs> Exprs for Vec<N> {
    type Arrays = Vec<N::Arrays>;
}

impl<N: Exprs, const LEN: usize> Exprs for [N; LEN] {
    type Arrays = [N::Arrays; LEN];
}
