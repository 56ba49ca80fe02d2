//! Memory as an address, a shape and strides.

use super::{foreign, foreign_write, stall};
use crate::{alone, counting, refused};
use gpuarray::cuda_safe::Stream;
use gpuarray::prelude::*;
use gpuarray::{Complex, Copying, DType, DynArray, Order, RawParts, Result};
use std::collections::HashSet;
use std::sync::Arc;

fn view<'a, T: gpuarray::Element>(parts: Result<RawParts>) -> Result<View<'a, T>> {
    // SAFETY: the tests keep each buffer alive, and order their own work on it.
    unsafe { View::from_raw_parts(&parts?) }
}

fn view_mut<'a>(parts: Result<RawParts>) -> Result<ViewMut<'a, i32>> {
    // SAFETY: as for `view`.
    unsafe { ViewMut::from_raw_parts(&parts?) }
}

#[test]
fn every_layout_comes_in_as_a_view() -> Result<()> {
    let (_buffer, at) = foreign(12)?;
    assert_eq!(view::<i32>(RawParts::dense(at, [2, 3], Order::RowMajor))?.to_vec()?, [0, 1, 2, 3, 4, 5]);
    assert_eq!(view::<i32>(RawParts::dense(at, [2, 3], Order::ColumnMajor))?.to_vec()?, [0, 2, 4, 1, 3, 5]);
    assert_eq!(view::<i32>(RawParts::strided(at + 4, [2, 3], [1, 4]))?.to_vec()?, [1, 5, 9, 2, 6, 10]);
    assert_eq!(view::<i32>(RawParts::strided(at + 44, [2, 3], [-6, -2]))?.to_vec()?, [11, 9, 7, 5, 3, 1]);
    assert_eq!(view::<i32>(RawParts::strided(at, [2, 3], [1, 1]))?.to_vec()?, [0, 1, 2, 1, 2, 3]);
    assert_eq!(view::<i32>(RawParts::strided(at + 8, [], []))?.item()?, 2);
    assert_eq!(view::<i32>(RawParts::strided(0, [0, 3], [isize::MAX, -7]))?.sum().item()?, 0);
    let complex = view::<Complex<f32>>(RawParts::strided(at, [1, 2], [isize::MIN, 1]))?;
    assert_eq!(complex.imag_view().strides()[1], 2);
    Ok(())
}

#[test]
fn writes_reach_just_the_named_elements() -> Result<()> {
    let (buffer, at) = foreign(8)?;
    view_mut(RawParts::strided(at + 4, [2, 2], [1, 4]))?.update(|old| -old)?;
    Stream::current()?.synchronize()?;
    assert_eq!(buffer.to_vec()?, [0, -1, -2, 3, 4, -5, -6, 7]);
    Ok(())
}

#[test]
fn no_writable_view_overlaps_itself() -> Result<()> {
    let (_buffer, at) = foreign(128)?;
    refused(view_mut(RawParts::strided(at, [2, 3], [0, 1])), &["[0, 1]", "overlap"]);
    let (mut random, mut writable) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..2000 {
        let shape = [(); 3].map(|()| random.usize(1..4));
        let strides = [(); 3].map(|()| random.isize(-9..10));
        let mut offsets = vec![0];
        for (extent, stride) in shape.into_iter().zip(strides) {
            offsets =
                offsets.iter().flat_map(|offset| (0..extent as isize).map(move |i| offset + i * stride)).collect();
        }
        if view_mut(RawParts::strided(at + 256, shape, strides)).is_ok() {
            assert_eq!(offsets.iter().collect::<HashSet<_>>().len(), offsets.len(), "{shape:?} {strides:?}");
            writable += 1;
        }
    }
    assert!(writable > 1000, "{writable}");

    let mut cube = counting([3, 4, 5]);
    let mut turned = cube.permute_mut([2, 0, 1])?;
    view_mut(turned.slice_mut(s![..;-2, 1.., ..;3])?.hand_to(&Stream::current()?)).map(drop)?;
    view_mut(turned.diagonal_mut(1)?.hand_to(&Stream::current()?)).map(drop)
}

#[test]
fn impossible_parts_are_refused() -> Result<()> {
    let (_buffer, at) = foreign(8)?;
    refused(RawParts::strided(at, [2, 3], [1]), &["[2, 3]", "[1]"]);
    refused(RawParts::dense(at, [usize::MAX, 2], Order::RowMajor), &["overflows"]);
    refused(view::<i32>(RawParts::dense(0, [2], Order::RowMajor)), &["null"]);
    refused(view::<i32>(RawParts::dense(at + 2, [2], Order::RowMajor)), &["aligned", "4 bytes"]);
    refused(view::<Complex<f32>>(RawParts::dense(at + 4, [2], Order::RowMajor)), &["aligned", "8 bytes"]);
    refused(view::<[u8; 0]>(RawParts::dense(at, [2], Order::RowMajor)), &["no size"]);
    for stride in [isize::MAX, isize::MIN, 1 << 61, -(1 << 58)] {
        refused(view::<i32>(RawParts::strided(at, [3], [stride])), &["address space"]);
    }
    refused(view::<i32>(RawParts::dense(at + 4, [4], Order::RowMajor))?.reinterpret::<u64>(), &["aligned"]);
    Ok(())
}

#[test]
fn an_owner_lives_as_long_as_its_array() -> Result<()> {
    alone(|context| {
        let ((_buffer, at), owner) = (foreign(6)?, Arc::new(()));
        let (dense, gapped) = (RawParts::dense(at, [2, 3], Order::ColumnMajor)?, RawParts::strided(at, [3], [2])?);
        // SAFETY: the buffer outlives the arrays, and nothing writes it.
        let (array, any, not_dense, not_scalar) = unsafe {
            (
                GpuArray::<i32>::from_raw_parts(&dense, owner.clone())?,
                DynArray::from_raw_parts(DType::I32, &gapped, owner.clone())?,
                GpuArray::<i32>::from_raw_parts(&gapped, owner.clone()),
                DynArray::from_raw_parts(DType::Opaque(4), &dense, owner.clone()),
            )
        };
        refused(not_dense, &["not contiguous", "DynArray"]);
        refused(not_scalar, &["not a scalar"]);
        context.synchronize()?;
        assert_eq!((array.order(), Arc::strong_count(&owner)), (Order::ColumnMajor, 3));
        assert_eq!(any.view::<i32>()?.to_vec()?, [0, 2, 4]);
        stall(&Stream::current()?)?;
        let copy = array.copy()?;
        drop((array, any));
        assert_eq!(copy.to_vec()?, [0, 2, 4, 1, 3, 5]);
        context.synchronize()?;
        assert_eq!(Arc::strong_count(&owner), 1);
        Ok(())
    })
}

#[test]
fn both_sides_take_turns() -> Result<()> {
    let (mut array, theirs) = (counting([2, 3]), Stream::new()?);
    stall(&Stream::current()?)?;
    array.fill(-1)?;
    let parts = array.slice(s![1])?.hand_to(&theirs)?;
    assert_eq!((parts.shape(), parts.strides()), (&[3][..], &[1][..]));
    stall(&theirs)?;
    foreign_write(&theirs, parts.address(), 2, 9)?;
    array.hand_to(&theirs)?;
    assert_eq!(array.to_vec()?, [-1, -1, -1, 9, 9, -1]);
    Ok(())
}

#[test]
fn a_consumer_of_contiguous_memory_chooses_an_error_or_a_copy() -> Result<()> {
    let (matrix, stream) = (counting([2, 3]), Stream::current()?);
    let is_shared = |view: &View<i32>| -> Result<bool> {
        Ok(view.hand_to(&stream)?.address() == matrix.hand_to(&stream)?.address())
    };
    refused(matrix.contiguous(Order::ColumnMajor, Copying::Never), &["[3, 1]", "ColumnMajor", "IfNeeded"]);
    assert!(is_shared(&matrix.t().contiguous(Order::ColumnMajor, Copying::Never)?)?);
    assert!(is_shared(&matrix.contiguous(Order::RowMajor, Copying::IfNeeded)?)?);
    assert!(!is_shared(&matrix.contiguous(Order::RowMajor, Copying::Always)?)?);
    let by_columns = matrix.contiguous(Order::ColumnMajor, Copying::IfNeeded)?;
    assert_eq!((by_columns.strides(), by_columns.to_vec()?), (&[1, 2][..], matrix.to_vec()?));
    Ok(())
}
