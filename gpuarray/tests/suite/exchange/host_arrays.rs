//! ndarray's arrays.

use crate::{counting, refused};
use gpuarray::ndarray::{self, Array2, Ix0, Ix1, Ix2, IxDyn, arr0, array};
use gpuarray::{GpuArray, Order, Result};

#[test]
fn every_layout_goes_there_and_back() -> Result<()> {
    let host = array![[0, 1, 2], [3, 4, 5]];
    let views = [host.view(), host.t(), host.slice(ndarray::s![..;-1, ..;2]), host.slice(ndarray::s![..0, ..])];
    for (view, order) in views.into_iter().zip([Order::RowMajor, Order::ColumnMajor, Order::RowMajor, Order::RowMajor])
    {
        let array = GpuArray::from_ndarray(&view)?;
        assert_eq!((array.order(), array.to_vec()?), (order, view.iter().copied().collect()));
        let back: Array2<i32> = array.to_ndarray()?;
        assert_eq!((back.view(), back.is_standard_layout()), (view, order == Order::RowMajor));
    }
    assert_eq!(GpuArray::from_ndarray(&arr0(7u8))?.to_ndarray::<Ix0>()?, arr0(7));
    Ok(())
}

#[test]
fn the_number_of_axes_is_checked() -> Result<()> {
    let matrix = counting([2, 2]);
    refused(matrix.to_ndarray::<Ix1>(), &["[2, 2]", "1 axes"]);
    assert_eq!(matrix.to_ndarray::<IxDyn>()?, array![[0, 1], [2, 3]].into_dyn());
    assert_eq!((&matrix + 1).to_ndarray::<Ix2>()?, array![[1, 2], [3, 4]]);
    Ok(())
}

#[test]
fn a_broadcast_that_no_memory_holds_is_an_error() {
    let one = arr0(7u8);
    refused(GpuArray::from_ndarray(&one.broadcast((1 << 31, 1 << 31)).unwrap()), &["from_ndarray", "2147483648"]);
}
