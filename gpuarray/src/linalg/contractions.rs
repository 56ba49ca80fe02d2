//! Products of two arrays that need no choice of order: of vectors, and Kronecker's.

use crate::dtype::DType;
use crate::expr::{Term, table};
use crate::layout::{Reindex, Shape, Source, broadcast_shapes, checked_shape, resolve_axis};
use crate::{Error, Expr, Number, Result, Scalar};

/// The elementwise product, which for `bool` is "and".
pub(super) fn times(left: Term, right: Term) -> Term {
    let operation = if left.dtype() == DType::Bool { &table::AND } else { &table::MULTIPLY };
    left.with(operation, right)
}

/// Both arrays with `axis` last, if it has one length in both and the other axes broadcast.
fn vectors(name: &str, axis: isize, arrays: [Term; 2]) -> Result<[Term; 2]> {
    let shapes = [arrays[0].shape()?, arrays[1].shape()?];
    for shape in shapes {
        resolve_axis(name, axis, shape.len())?;
    }
    let moved = arrays.each_ref().map(|array| array.view(|shape| Reindex::move_axis(shape, axis, -1)));
    let (left, right) = (moved[0].shape()?, moved[1].shape()?);
    if left.last() != right.last() || broadcast_shapes(left, right).is_none() {
        let [left, right] = shapes;
        return Err(Error::shape(format!(
            "{name}: shapes {left:?} and {right:?} must have one length along axis {axis}, and broadcast off it"
        )));
    }
    Ok(moved)
}

#[track_caller]
fn vecdot(name: &'static str, axis: isize, left: Term, right: Term) -> Term {
    let dtype = left.dtype();
    Term::shaped(dtype, [left, right], move |arrays| {
        let [left, right] = vectors(name, axis, arrays)?.map(|array| array.cast(dtype.widened()));
        let left = if dtype.real() == dtype { left } else { Term::apply(&table::CONJ, dtype, [left]) };
        let products = times(left, right);
        let last = products.shape()?.len() - 1;
        Ok(products.total(name, &[last]).cast(dtype))
    })
}

#[track_caller]
fn cross<T: Number>(name: &'static str, axis: isize, left: Term, right: Term) -> Term {
    let dtype = DType::of::<T>();
    Term::shaped(dtype, [left, right], move |arrays| {
        let [left, right] = vectors(name, axis, arrays)?;
        if let Some(len) = left.shape()?.last().filter(|&&len| len != 3) {
            return Err(Error::shape(format!("{name}: the vectors along axis {axis} have length {len}, not 3")));
        }
        let turned = |array: &Term, by| Expr::<T>::new(array.clone()).roll_axis(-1, by).term.cast(dtype.widened());
        let product = |by: isize| times(turned(&left, -by), turned(&right, by));
        let crossed = product(1).with(&table::SUBTRACT, product(-1)).cast(dtype);
        Ok(crossed.view(|shape| Reindex::move_axis(shape, -1, axis)))
    })
}

fn kron(left: Term, right: Term) -> Result<Term> {
    let shapes = [left.shape()?, right.shape()?];
    let rank = shapes[0].len().max(shapes[1].len());
    // Until the last reshape, each axis of the left stands before its partner of the right. Those of length 1 are left out.
    let (mut paired, mut shape) = (Shape::new(), Shape::from_elem(1, rank));
    let mut maps = shapes.map(|own| Reindex::keeping(own, []));
    for (axis, side) in (0..rank).flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let own = (axis + shapes[side].len()).checked_sub(rank).filter(|&own| shapes[side][own] != 1);
        if let Some(own) = own {
            maps[side].sources[own] = Source::along(paired.len());
            paired.push(shapes[side][own]);
            shape[axis] = shape[axis].saturating_mul(shapes[side][own]);
        }
    }
    checked_shape("kron", &paired, left.dtype().size())?;
    let spread = |array: &Term, map: &Reindex| array.view(|_| Ok(Reindex { shape: paired.clone(), ..map.clone() }));
    Ok(times(spread(&left, &maps[0]), spread(&right, &maps[1])).reshape(&shape))
}

array_methods! {
    impl[T: Scalar] for T {
        /// The matrix of each element times each of `other`. Both are flattened first.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2])?;
        /// assert_eq!(x.outer(&x * 10).to_vec()?, [10, 20, 20, 40]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "ger")]
        pub fn outer(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            let column = Expr::<T>::new(self.term()).flatten().insert_axis(1).term;
            let vectors = [column, other.into().term.flatten()];
            Expr::new(Term::shaped(DType::of::<T>(), vectors, |[column, row]| Ok(times(column, row))))
        }

        /// The inner products of the vectors along the last axis, with `self` conjugated. The other axes broadcast.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
        /// assert_eq!(m.vecdot(&m).to_vec()?, [5, 25]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the vectors differ in length, or the other axes do not broadcast.
        #[doc(alias = "vdot")]
        pub fn vecdot(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            Expr::new(vecdot("vecdot", -1, self.term(), other.into().term))
        }

        /// [`vecdot`](Self::vecdot) of the vectors along `axis` of each array.
        pub fn vecdot_axis(&self, axis: isize, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            Expr::new(vecdot("vecdot_axis", axis, self.term(), other.into().term))
        }

        /// The Kronecker product: a block for each element, which is that element times `other`. The shorter shape is
        /// filled with ones at the front.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (x, y) = (GpuArray::from_slice(&[1, 10])?, GpuArray::from_slice(&[1, 2, 3])?);
        /// assert_eq!(x.kron(&y).to_vec()?, [1, 2, 3, 10, 20, 30]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn kron(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), other.into().term], |[left, right]| kron(left, right)))
        }
    }
}

array_methods! {
    impl[T: Number] for T {
        /// The cross products of the vectors along the last axis, which has length 3. The other axes broadcast.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the vectors have another length, or the other axes do not broadcast.
        pub fn cross(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            Expr::new(cross::<T>("cross", -1, self.term(), other.into().term))
        }

        /// [`cross`](Self::cross) of the vectors along `axis` of each array, and of the result.
        pub fn cross_axis(&self, axis: isize, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            Expr::new(cross::<T>("cross_axis", axis, self.term(), other.into().term))
        }
    }
}
