//! Which arguments fit the parameters of a kernel in Rust.

use super::binder::Binder;
use super::types::{Described, Plain, Type};
use super::{NdSlice, NdSliceMut};
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, GrowableBuffer, ManagedBuffer, PinnedBuffer, PitchedBuffer};
use crate::{Element, In, InOut, Null, Out, Result, Value};
use bytemuck::NoUninit;

/// An argument for a parameter of type `P` of a [kernel in Rust](crate::RustKernel).
///
/// Only this crate and `gpuarray` implement it: its method is not a stable API.
///
/// | parameter | takes |
/// | --- | --- |
/// | a number, an array or a `#[device]` struct | that type, or a [`Value`] of it |
/// | `&[T]` | `&buffer`, [`DeviceSlice`], [`In`], a contiguous array or view of `gpuarray` |
/// | `&mut [T]` | `&mut buffer`, [`DeviceSliceMut`], [`Out`], [`InOut`], a contiguous mutable array or view |
/// | either | `None` and [`Null`], as an empty slice |
/// | [`NdSlice`], [`NdSliceMut`] | an array or a view with any strides, or a [`Shaped`] argument of the rows above |
///
/// ```compile_fail,E0277
/// # use cuda_safe::{DeviceBuffer, Launch, kernel};
/// #[kernel]
/// fn clear(x: &mut [f32]) {}
///
/// let buffer = DeviceBuffer::<f32>::zeros(4)?;
/// clear.launch(&Launch::new(1, 4), (&buffer,))?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit a kernel's parameter of type `{P}`",
    note = "for `&[T]` pass `&buffer` or `In(&host)`, for `&mut [T]` pass `&mut buffer`, `Out(&mut host)` or `InOut(&mut host)`"
)]
pub trait Fits<P> {
    /// The binder checks what it is given, so no implementation can break a launch's safety.
    #[doc(hidden)]
    fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
    where
        Self: 'a;
}

mod sealed {
    pub trait Tuple {}
}

/// A tuple with one argument that [fits](Fits) each parameter in `P`.
#[diagnostic::on_unimplemented(
    message = "the arguments `{Self}` do not match the kernel's parameters `{P}`",
    note = "pass a tuple with one argument for each parameter; a tuple of one is `(x,)`"
)]
pub trait Arguments<P>: sealed::Tuple {
    #[doc(hidden)]
    fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
    where
        Self: 'a;
}

/// A buffer or a host slice with a shape, for an [`NdSlice`] or an [`NdSliceMut`]. Its order is row-major.
#[derive(Clone, Copy, Debug)]
pub struct Shaped<A, const N: usize>(pub A, pub [usize; N]);

/// The parameters of a kernel, as a tuple.
pub trait Signature {
    fn describe() -> Vec<Type>;
}

macro_rules! tuples {
    ($($argument:ident $parameter:ident)*) => {
        impl<$($parameter: Described),*> Signature for ($($parameter,)*) {
            fn describe() -> Vec<Type> {
                vec![$($parameter::describe()),*]
            }
        }

        impl<$($argument),*> sealed::Tuple for ($($argument,)*) {}

        #[allow(non_snake_case, unused_variables)]
        impl<$($parameter, $argument: Fits<$parameter>),*> Arguments<($($parameter,)*)> for ($($argument,)*) {
            #[inline]
            fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
            where
                Self: 'a,
            {
                let ($($argument,)*) = self;
                $($argument.bind(binder)?;)*
                Ok(())
            }
        }
        tuples!(@shorter $($argument $parameter)*);
    };
    (@shorter) => {};
    (@shorter $argument:ident $parameter:ident $($rest:ident)*) => { tuples!($($rest)*); };
}
tuples!(A0 P0 A1 P1 A2 P2 A3 P3 A4 P4 A5 P5 A6 P6 A7 P7 A8 P8 A9 P9 B0 Q0 B1 Q1 B2 Q2 B3 Q3 B4 Q4 B5 Q5);

/// Implements [`Fits`], from the body of `bind`.
macro_rules! fits {
    ($(impl[$($generics:tt)*] $type:ty as $parameter:ty => |$this:pat_param, $binder:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Fits<$parameter> for $type {
            #[inline]
            fn bind<'a>(self, $binder: &mut Binder<'a>) -> Result<()>
            where
                Self: 'a,
            {
                let $this = self;
                $body
            }
        }
    )*};
}

fits! {
    impl[T: Plain + NoUninit] T as T => |value, binder| binder.value(bytemuck::bytes_of(&value));
    impl[T: Plain + NoUninit] Value<T> as T => |Value(value), binder| binder.value(bytemuck::bytes_of(&value));
    impl[T: Element] In<'_, T> as &'static [T] => |host, binder| binder.host::<T>(host.0.len(), host, false);
    impl[T: Element] Out<'_, T> as &'static mut [T] => |host, binder| binder.host::<T>(host.0.len(), host, true);
    impl[T: Element] InOut<'_, T> as &'static mut [T] => |host, binder| binder.host::<T>(host.0.len(), host, true);
    impl[T: Element] DeviceSlice<'_, T> as &'static [T] => |slice, binder| binder.slice(slice, false);
    impl[T: Element] &DeviceSlice<'_, T> as &'static [T] => |slice, binder| binder.slice(*slice, false);
    impl[T: Element] &DeviceSliceMut<'_, T> as &'static [T] => |slice, binder| binder.slice(slice.as_slice(), false);
    impl[T: Element] DeviceSliceMut<'_, T> as &'static [T] => |slice, binder| binder.slice(slice.into_slice(), false);
    impl[T: Element] DeviceSliceMut<'_, T> as &'static mut [T] => |slice, binder| binder.slice(slice.into_slice(), true);
    impl[T: Element] &mut DeviceSliceMut<'_, T> as &'static mut [T] =>
        |slice, binder| binder.slice(DeviceSliceMut::from(slice).into_slice(), true);
    impl[T: Element] Null as &'static [T] => |Null, binder| binder.nothing::<T>();
    impl[T: Element] Null as &'static mut [T] => |Null, binder| binder.nothing::<T>();
    impl[T: Element, A: Fits<&'static [T]>] Option<A> as &'static [T] =>
        |given, binder| match given { Some(slice) => slice.bind(binder), None => binder.nothing::<T>() };
    impl[T: Element, A: Fits<&'static mut [T]>] Option<A> as &'static mut [T] =>
        |given, binder| match given { Some(slice) => slice.bind(binder), None => binder.nothing::<T>() };
    impl[T: Element, A: Fits<&'static [T]>, const N: usize] Shaped<A, N> as NdSlice<'static, T, N> =>
        |Shaped(slice, shape), binder| slice.bind(binder.shaped(&shape));
    impl[T: Element, A: Fits<&'static mut [T]>, const N: usize] Shaped<A, N> as NdSliceMut<'static, T, N> =>
        |Shaped(slice, shape), binder| slice.bind(binder.shaped(&shape));
}

macro_rules! buffers {
    ($($buffer:ident)*) => { fits! {$(
        impl[T: Element] &$buffer<T> as &'static [T] => |buffer, binder| binder.slice(buffer.as_slice(), false);
        impl[T: Element] &mut $buffer<T> as &'static mut [T] =>
            |buffer, binder| binder.slice(buffer.as_mut_slice().into_slice(), true);
    )*} };
}
buffers!(DeviceBuffer PinnedBuffer ManagedBuffer PitchedBuffer GrowableBuffer);
