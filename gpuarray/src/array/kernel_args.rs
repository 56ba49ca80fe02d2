//! Arrays as arguments of a user's own kernel, which gets a pointer to the first element.

use super::{GpuArray, Strided, View, ViewMut};
use crate::layout::{Layout, Order};
use crate::{Element, Error};
use cuda_safe::{ArgList, Args};

/// A kernel cannot tell the order of what it gets, so that is always row-major.
fn push<T: Element>(array: &Strided, writable: bool, list: &mut ArgList<'_>) {
    let layout @ Layout { shape, strides, .. } = &array.layout;
    if layout.is_dense(Order::RowMajor) {
        // SAFETY: the elements are `T`s that follow one another from the offset, and `writable` comes from a unique
        // borrow that lasts as long as the list.
        unsafe { list.push_memory::<T>(array.memory(), array.byte_offset(), layout.len(), writable) }
    } else {
        // A launch cannot tell whether its kernel writes, so it would accept the read-only forms for an output too.
        let remedy = if writable {
            "the strides too with `.with_strides_mut()`, or a column-major array's memory as `.t_mut()`"
        } else {
            "a copy from `.copy()`, the strides too with `.with_strides()`, or a column-major array's memory as `.t()`"
        };
        list.push_error(Error::argument(format!(
            "shape {shape:?} with strides {strides:?} is not contiguous in row-major order: pass {remedy}"
        )));
    }
}

macro_rules! kernel_args {
    ($($form:ty: $writable:literal;)*) => {$(
        impl<T: Element> Args for $form {
            fn append<'a>(self, list: &mut ArgList<'a>)
            where
                Self: 'a,
            {
                push::<T>(&self.strided, $writable, list);
            }
        }
    )*};
}

kernel_args! {
    &GpuArray<T>: false;
    &mut GpuArray<T>: true;
    View<'_, T>: false;
    &View<'_, T>: false;
    &ViewMut<'_, T>: false;
    ViewMut<'_, T>: true;
    &mut ViewMut<'_, T>: true;
}

/// A view of any layout as kernel arguments: the pointer to its element at index zero, then one `long long` for each
/// axis, its stride in elements.
pub struct WithStrides<'a, T> {
    pub(crate) view: View<'a, T>,
    pub(crate) writable: bool,
}

impl<T: Element> std::fmt::Debug for WithStrides<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WithStrides").field("shape", &self.view.shape()).field("writable", &self.writable).finish()
    }
}

impl<T: Element> Args for WithStrides<'_, T> {
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        let array = &self.view.strided;
        let reach = || array.layout.shape.iter().zip(&array.layout.strides).map(|(&n, &s)| (n - 1) * s.max(0) as usize);
        let len = if self.view.is_empty() { 0 } else { reach().sum::<usize>() + 1 };
        // SAFETY: the layout keeps `len` elements from the offset inside the memory, and `writable` comes from a
        // unique borrow. That the kernel follows the strides is the promise of whoever launches it.
        unsafe { list.push_memory::<T>(array.memory(), array.byte_offset(), len, self.writable) };
        for &stride in &array.layout.strides {
            list.push(stride as i64);
        }
    }
}
