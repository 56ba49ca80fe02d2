use crate::{alone, counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Edge, Error, MAX_RANK};

#[test]
fn shape_errors_name_the_operation_and_the_values() {
    let (mut m, v) = (counting([2, 3]), counting([2]));
    let carried = ((&m + &v).cast::<f32>().exp() * 2.0).t().sum_axis(7);
    assert!(matches!(refused(carried.eval(), &["add", "[2, 3]", "[2]"]), Error::Shape { .. }));
    refused((m.sum(), &carried).eval(), &["add"]);
    refused(m.sum_axis(-3).eval(), &["sum_axis", "axis -3", "rank 2"]);
    refused(m.mean_axes([1, -1]).eval(), &["mean_axes", "twice"]);
    refused(m.dot(&v).eval(), &["dot", "[2, 3]"]);
    refused(m.permute([0]), &["permute", "[0]"]);
    refused(m.reshape([4]), &["reshape", "6 elements"]);
    refused(m.broadcast([3, 3]), &["broadcast", "[3, 3]"]);
    refused(m.squeeze_axis(0), &["squeeze_axis", "length 1"]);
    refused(v.diagonal(0), &["diagonal", "two axes"]);
    refused(m.pad([(1, 1)], Edge::Wrap).eval(), &["pad", "[2, 3]"]);
    refused(m.item(), &["item", "6 elements"]);
    refused(m.assign(&v), &["assign", "[2]", "[2, 3]"]);
    refused(m.put(0, &v), &["put", "[2]", "[3]"]);
    refused(GpuArray::from_shape_slice([2, 2], &[1, 2, 3]), &["from_shape_slice", "4 values, not 3"]);
    assert_eq!(m.to_vec().unwrap(), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn bounds_out_of_range() {
    let mut m = counting([2, 3]);
    assert!(matches!(refused(m.slice(s![.., ..4]), &["slice", "index 4", "axis 1"]), Error::Index { .. }));
    refused(m.slice(s![-3]), &["index -3"]);
    refused(m.slice(s![..=usize::MAX]), &["18446744073709551615"]);
    refused(m.slice(s![0, 0, 0]), &["3 indices"]);
    refused(m.slice(s![..;0]), &["step"]);
    refused(m.split_at_mut(1, 4), &["split_at", "4"]);
    refused(GpuArray::arange(0, 5, 0), &["arange", "never ends"]);
    refused(GpuArray::arange(0.0, f64::NAN, 1.0), &["arange", "NaN"]);
}

#[test]
fn sizes_that_overflow() {
    let x = counting([2]);
    refused(GpuArray::<f64>::zeros([1 << 31, 1 << 31]), &["zeros", "overflows"]);
    refused(GpuArray::<u8>::empty([0, usize::MAX, 2]), &["overflows"]);
    refused(GpuArray::<u8>::ones([1; MAX_RANK + 1]), &["ones", "limit of 32"]);
    refused(GpuArray::<()>::empty([3]), &["no size"]);
    refused(GpuArray::<f32>::eye(usize::MAX), &["eye", "overflows"]);
    refused((Expr::positions([1 << 40, 1]) + Expr::positions([1 << 40])).eval(), &["add", "overflows"]);
    refused(x.tile([usize::MAX]).eval(), &["tile", "overflows"]);
    refused(x.pad([(usize::MAX, 1)], Edge::Nearest).eval(), &["pad", "overflows"]);
    refused(x.bincount(usize::MAX).eval(), &["overflows"]);
    refused(x.slice(s![0]).unwrap().broadcast([1 << 62]), &["overflows"]);
}

#[test]
fn scratch_space_of_the_longest_sort_is_counted_without_overflow() {
    let longest = isize::MAX as usize;
    assert!(Expr::full([longest], 1u8).sort().explain().unwrap().temporary_bytes() >= longest);
}

#[test]
fn running_out_of_memory_leaves_the_context_usable() {
    alone(|_| {
        let x = counting([2]);
        assert!(matches!(
            refused((&x + Expr::full([1 << 44, 1], 1)).eval(), &["out of memory"]),
            Error::OutOfMemory { .. }
        ));
        assert_eq!((&x + 1).to_vec()?, [1, 2]);
        Ok(())
    })
    .unwrap();
}
