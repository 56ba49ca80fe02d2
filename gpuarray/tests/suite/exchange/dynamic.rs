//! Arrays whose dtype is a value.

use super::foreign;
use crate::{counting, refused};
use gpuarray::cuda_safe::Stream;
use gpuarray::{Copying, DType, DynArray, Order, RawParts, Result};

#[test]
fn the_type_is_checked_and_any_type_casts() -> Result<()> {
    let mut any = DynArray::from(counting([2, 3]));
    assert_eq!((any.dtype(), any.shape(), any.ndim(), any.len()), (DType::I32, &[2, 3][..], 2, 6));
    assert_eq!(format!("{any:?}"), "DynArray of i32, shape [2, 3], strides [3, 1]");
    refused(any.view::<u32>(), &["holds i32, not u32"]);
    refused(any.view_mut::<f32>(), &["holds i32, not f32"]);
    any.view_mut::<i32>()?.fill(-1)?;
    assert_eq!(any.cast::<f64>().to_vec()?, [-1.0; 6]);
    refused(any.into_array::<gpuarray::Complex<f32>>(Copying::IfNeeded), &["holds i32, not Complex<f32>"]);
    Ok(())
}

#[test]
fn a_typed_array_keeps_the_memory_where_it_can() -> Result<()> {
    let ((_buffer, at), stream) = (foreign(6)?, Stream::current()?);
    // SAFETY: the buffer outlives the arrays, and nothing writes it.
    let any = |strides| unsafe { DynArray::from_raw_parts(DType::I32, &RawParts::strided(at, [2, 2], strides)?, ()) };

    let kept = any([1, 2])?.into_array::<i32>(Copying::Never)?;
    assert_eq!((kept.order(), kept.hand_to(&stream)?.address()), (Order::ColumnMajor, at));
    let copy = any([1, 2])?.into_array::<i32>(Copying::Always)?;
    assert_eq!((copy.order(), copy.to_vec()?), (Order::ColumnMajor, vec![0, 2, 1, 3]));
    assert_ne!(copy.hand_to(&stream)?.address(), at);

    refused(any([3, 1])?.into_array::<i32>(Copying::Never), &["not contiguous"]);
    assert_eq!(any([3, 1])?.into_array::<i32>(Copying::IfNeeded)?.to_vec()?, [0, 1, 3, 4]);

    assert!(any([3, 1])?.is_writable() && !any([1, 1])?.is_writable());
    refused(any([1, 1])?.view_mut::<i32>(), &["overlap"]);
    refused(any([0, 1])?.into_array::<i32>(Copying::Never), &["overlap"]);
    Ok(())
}
