//! Arrays as arguments of a kernel in Rust.

use crate::array::Strided;
use crate::eval::bad_index;
use crate::layout::{Layout, Order};
use crate::{Element, GpuArray, Result, View, ViewMut, WithStrides};
use cuda_safe::__rust::Binder;
use cuda_safe::{Fits, NdSlice, NdSliceMut};

/// `array` holds `T`s, and `writable` comes from a unique borrow that lasts as long as the binder.
fn bind<T: Element>(array: &Strided, has_axes: bool, writable: bool, binder: &mut Binder<'_>) -> Result<()> {
    let layout @ Layout { shape, strides, .. } = &array.layout;
    if !has_axes && !layout.is_dense(Order::RowMajor) {
        return Err(binder.refuse(format_args!(
            "shape {shape:?} with strides {strides:?} is not contiguous in row-major order: make the parameter an `NdSlice{}`",
            if writable { "Mut" } else { "" }
        )));
    }
    let (len, flag) = ([layout.len()], bad_index::for_kernel(&array.storage, writable)?);
    let elements = if has_axes { (&shape[..], Some(&strides[..])) } else { (&len[..], None) };
    // SAFETY: a layout keeps its elements inside the memory, and a flag that is written belongs to this storage alone.
    unsafe { binder.array::<T>((array.memory(), array.byte_offset()), elements, flag, writable) }
}

macro_rules! fits {
    ($slice:ty, $nd_slice:ident, $writable:literal: $($form:ty),*) => {$(
        impl<T: Element> Fits<$slice> for $form {
            fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
            where
                Self: 'a,
            {
                bind::<T>(&self.strided, false, $writable, binder)
            }
        }

        impl<T: Element, const N: usize> Fits<$nd_slice<'static, T, N>> for $form {
            fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
            where
                Self: 'a,
            {
                bind::<T>(&self.strided, true, $writable, binder)
            }
        }
    )*};
}

fits!(&'static [T], NdSlice, false: &GpuArray<T>, View<'_, T>, &View<'_, T>, ViewMut<'_, T>, &ViewMut<'_, T>);
fits!(&'static mut [T], NdSliceMut, true: &mut GpuArray<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);

impl<T: Element, const N: usize> Fits<NdSlice<'static, T, N>> for WithStrides<'_, T> {
    fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
    where
        Self: 'a,
    {
        bind::<T>(&self.view.strided, true, false, binder)
    }
}

/// Only what `with_strides_mut` gives is accepted, though both have this type.
impl<T: Element, const N: usize> Fits<NdSliceMut<'static, T, N>> for WithStrides<'_, T> {
    fn bind<'a>(self, binder: &mut Binder<'a>) -> Result<()>
    where
        Self: 'a,
    {
        match self.writable {
            true => bind::<T>(&self.view.strided, true, true, binder),
            false => Err(binder.refuse("the kernel writes it: pass `.with_strides_mut()`, or the mutable view itself")),
        }
    }
}
