//! What can be passed to a kernel.

use super::ArgList;
use crate::c_type::{CType, Scalar};
use crate::state::Access;
use crate::vector::*;
use crate::{
    DeviceBuffer, DevicePtr, DeviceSlice, DeviceSliceMut, Element, ManagedBuffer, PinnedBuffer, PitchedBuffer,
};
use bytemuck::NoUninit;
use num_complex::Complex;

/// One kernel argument, or a tuple of them. Tuples nest.
///
/// | pass | for a parameter |
/// | --- | --- |
/// | a number, `bool`, half, `Complex` or [vector](crate::vector) | of exactly that type |
/// | [`Value`] | that is a struct of the same size |
/// | `&buffer`, [`DeviceSlice`], [`In`] | that points to such elements, which the kernel only reads |
/// | `&mut buffer`, [`DeviceSliceMut`], [`Out`], [`InOut`] | that points to such elements, which it may write |
/// | [`Aliased`](super::Aliased) | as `&mut buffer`, where several parameters get the same memory |
/// | [`&TensorMap`](crate::TensorMap) | `const __grid_constant__ CUtensorMap` |
/// | [`Null`], `None`, [`DevicePtr`] | that is a pointer |
/// | [`ArgList`] | list known only at run time |
///
/// A host slice must say which way it travels:
///
/// ```compile_fail,E0277
/// # fn call(kernel: cuda_safe::Kernel, launch: cuda_safe::Launch) -> cuda_safe::Result<()> {
/// unsafe { kernel.launch(&launch, (&[1.0f32, 2.0][..],)) }
/// # }
/// ```
///
/// A buffer cannot be both read and written through two arguments, unless it is [`Aliased`](super::Aliased):
///
/// ```compile_fail,E0502
/// # fn call(kernel: cuda_safe::Kernel, launch: cuda_safe::Launch) -> cuda_safe::Result<()> {
/// let mut buffer = cuda_safe::DeviceBuffer::<f32>::zeros(4)?;
/// unsafe { kernel.launch(&launch, (&mut buffer, &buffer)) }
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel argument",
    note = "pass a number, `&buffer`, `&mut buffer`, `In(&host)`, `Out(&mut host)` or `Value(plain_struct)`"
)]
pub trait Args {
    /// Appends to a list. A type of your own can [`push`](ArgList::push) its parts.
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: Sized + 'a;
}

/// A host slice that is copied to the device for the kernel to read.
#[derive(Clone, Copy, Debug)]
pub struct In<'a, T>(pub &'a [T]);

/// A host slice that gets what the kernel writes, and zero where it writes nothing. The launch waits for it.
#[derive(Debug)]
pub struct Out<'a, T>(pub &'a mut [T]);

/// A host slice that is copied to the device and back. The launch waits for it.
#[derive(Debug)]
pub struct InOut<'a, T>(pub &'a mut [T]);

/// A plain struct, by value. Give it `#[repr(C)]` and derive [`bytemuck::Pod`].
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub T);

/// The null pointer, for a pointer of any type.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// Declares buffers that the kernel reaches through a [`DevicePtr`] in a struct or in memory. It fills no parameter.
///
/// `Uses((&input, &mut output))` orders the launch and keeps both alive as if they were arguments.
#[derive(Debug)]
pub struct Uses<A>(pub A);

/// Implements [`Args`] for a type, from the body of `append`.
macro_rules! args {
    ($(impl[$($generics:tt)*] $type:ty => |$this:pat_param, $list:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Args for $type {
            #[inline]
            fn append<'a>(self, $list: &mut ArgList<'a>)
            where
                Self: 'a,
            {
                let $this = self;
                $body
            }
        }
    )*};
}

args! {
    impl[T: NoUninit] Value<T> => |Value(value), list| list.push_value(&value);
    impl[T: Element] In<'_, T> => |In(values), list| list.push_input(values);
    impl[T: Element] Out<'_, T> => |Out(values), list| list.push_output(values, false);
    impl[T: Element] InOut<'_, T> => |InOut(values), list| list.push_output(values, true);
    impl[T: Element] DeviceSlice<'_, T> => |slice, list| list.push_slice(slice, Access::Read);
    impl[T: Element] &DeviceSlice<'_, T> => |slice, list| list.push(*slice);
    impl[T: Element] DeviceSliceMut<'_, T> => |slice, list| list.push_slice(slice.into_slice(), Access::Write);
    impl[T: Element] &DeviceSliceMut<'_, T> => |slice, list| list.push(slice.as_slice());
    impl[T: Element] &mut DeviceSliceMut<'_, T> => |slice, list| list.push(DeviceSliceMut::from(slice));
    impl[T: Element] Option<&DeviceBuffer<T>> => |buffer, list| list.push_or_null::<T>(buffer);
    impl[T: Element] Option<&mut DeviceBuffer<T>> => |buffer, list| list.push_or_null::<T>(buffer);
    impl[T: 'static] DevicePtr<T> => |pointer, list| list.push_pointer::<T>(pointer.address());
    impl[] Null => |Null, list| list.push_bytes(&[0; 8], CType { scalar: Scalar::Void, pointer: true, size: 0 }, || "null");
    impl[] ArgList<'_> => |other, list| list.extend(other, true);
    impl[] () => |(), _list| {};
    impl[A: Args] Uses<A> => |Uses(buffers), list| {
        let mut used = ArgList::new();
        used.push(buffers);
        list.extend(used, false);
    };
}

impl<'a> ArgList<'a> {
    #[inline]
    fn push_slice<T: Element>(&mut self, slice: DeviceSlice<'a, T>, access: Access) {
        self.push_pointer::<T>(slice.device_ptr().address());
        self.track_slice(slice, access);
    }

    fn push_or_null<T: Element>(&mut self, buffer: Option<impl Args + 'a>) {
        match buffer {
            Some(buffer) => self.push(buffer),
            None => self.push_pointer::<T>(0),
        }
    }
}

/// Lets buffers with `as_slice` and `as_mut_slice` be passed as those slices are.
macro_rules! passed_as_slices {
    ($($buffer:ident),*) => {$(
        impl<T: $crate::Element> $crate::Args for &$buffer<T> {
            #[inline]
            fn append<'a>(self, list: &mut $crate::ArgList<'a>)
            where
                Self: 'a,
            {
                self.as_slice().append(list);
            }
        }

        impl<T: $crate::Element> $crate::Args for &mut $buffer<T> {
            #[inline]
            fn append<'a>(self, list: &mut $crate::ArgList<'a>)
            where
                Self: 'a,
            {
                self.as_mut_slice().append(list);
            }
        }
    )*};
}
pub(crate) use passed_as_slices;
passed_as_slices!(DeviceBuffer, ManagedBuffer, PinnedBuffer, PitchedBuffer);

macro_rules! by_value {
    ($($type:ty),*) => { args! { $(impl[] $type => |value, list| list.push_value(&value);)* } };
}
by_value!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
by_value!(half::f16, half::bf16, Complex<f32>, Complex<f64>);
by_value!(Char2, Char3, Char4, Uchar2, Uchar3, Uchar4);
by_value!(Short2, Short3, Short4, Ushort2, Ushort3, Ushort4);
by_value!(Int2, Int3, Int4, Uint2, Uint3, Uint4);
by_value!(Longlong2, Longlong3, Longlong4, Ulonglong2, Ulonglong3, Ulonglong4);
by_value!(Float2, Float3, Float4, Double2, Double3, Double4);

macro_rules! tuples {
    () => {};
    ($head:ident $($tail:ident)*) => {
        #[allow(non_snake_case)]
        impl<$head: Args, $($tail: Args),*> Args for ($head, $($tail,)*) {
            #[inline]
            fn append<'a>(self, list: &mut ArgList<'a>)
            where
                Self: 'a,
            {
                let ($head, $($tail,)*) = self;
                list.push($head);
                $(list.push($tail);)*
            }
        }
        tuples!($($tail)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A1 B1 C1 D1 E1 F1);
