use crate::{counting, refused};
use gpuarray::cuda_safe::{Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Complex, Edge, Result, concatenate, stack};

#[test]
fn slices_select_as_documented() -> Result<()> {
    let x = counting([6]);
    for (index, expected) in [
        (s![1..4], &[1, 2, 3][..]),
        (s![-2..], &[4, 5]),
        (s![1..=-2], &[1, 2, 3, 4]),
        (s![..;-2], &[5, 3, 1]),
        (s![1..4;-1], &[3, 2, 1]),
        (s![4..2], &[]),
        (s![6..], &[]),
        (s![..;isize::MIN], &[5]),
        (s![-1], &[5]),
    ] {
        assert_eq!(x.slice(index)?.to_vec()?, expected, "{index:?}");
    }
    assert_eq!(counting([2, 3, 4]).slice(s![1, NewAxis, ..;2])?.shape(), [1, 2, 4]);
    Ok(())
}

#[test]
fn stored_and_unevaluated_views_agree() -> Result<()> {
    let m = counting([2, 3]);
    let lazy = &m + 0;
    for (view, expr, shape, expected) in [
        (m.t(), lazy.t(), &[3, 2][..], &[0, 3, 1, 4, 2, 5][..]),
        (m.flip(-1)?, lazy.flip(-1), &[2, 3], &[2, 1, 0, 5, 4, 3]),
        (m.diagonal(1)?, lazy.diagonal(1), &[2], &[1, 5]),
        (m.diagonal(-1)?, lazy.diagonal(-1), &[1], &[3]),
        (m.diagonal(isize::MAX)?, lazy.diagonal(isize::MAX), &[0], &[]),
        (m.reshape([3, 1, 2])?.squeeze(), lazy.reshape([3, 1, 2]).squeeze(), &[3, 2], &[0, 1, 2, 3, 4, 5]),
        (m.slice(s![.., 2..])?.broadcast([2, 2])?, lazy.slice(s![.., 2..]).broadcast([2, 2]), &[2, 2], &[2, 2, 5, 5]),
    ] {
        assert_eq!((view.shape(), expr.shape()?), (shape, shape));
        assert_eq!((view.to_vec()?, expr.to_vec()?), (expected.to_vec(), expected.to_vec()));
    }
    refused(m.t().flatten(), &["reshape", ".expr().reshape"]);
    assert_eq!(lazy.t().flatten().to_vec()?, [0, 3, 1, 4, 2, 5]);
    Ok(())
}

#[test]
fn parts_and_bits_are_views() -> Result<()> {
    let mut z = GpuArray::from_slice(&[Complex::new(1.0f32, 2.0), Complex::new(3.0, 4.0)])?;
    z.imag_mut().assign(-1.0)?;
    assert_eq!(z.real_view().to_vec()?, [1.0, 3.0]);
    assert_eq!(z.reinterpret::<f32>()?.to_vec()?, [1.0, -1.0, 3.0, -1.0]);
    assert_eq!((z.real() * 2.0).reinterpret::<u32>().to_vec()?, [2.0f32.to_bits(), 6.0f32.to_bits()]);
    refused(z.reinterpret::<u8>()?.slice(s![1..9])?.reinterpret::<u32>(), &["reinterpret", "aligned"]);
    Ok(())
}

#[test]
fn joining_and_repeating() -> Result<()> {
    let (m, none) = (counting([2, 2]), counting([2, 0]));
    assert_eq!(concatenate(-1, [m.expr(), none.expr(), -&m]).to_vec()?, [0, 1, 0, -1, 2, 3, -2, -3]);
    assert_eq!(stack(2, [m.view(), m.t()]).to_vec()?, [0, 0, 1, 2, 2, 1, 3, 3]);
    assert_eq!(m.tile([2]).to_vec()?, [0, 1, 0, 1, 2, 3, 2, 3]);
    assert_eq!(m.tile([3, 0, 1]).shape()?, [3, 0, 2]);
    refused(concatenate(0, [&m, &none]).eval(), &["concatenate", "array 1", "[2, 0]"]);
    refused(stack::<i32>(0, Vec::<Expr<i32>>::new()).eval(), &["stack", "no arrays"]);
    Ok(())
}

#[test]
fn edges_repeat_without_end() -> Result<()> {
    let x = counting([3]);
    for (edge, expected) in [
        (Edge::Constant(9), [9, 9, 9, 9, 9, 0, 1, 2, 9, 9]),
        (Edge::Nearest, [0, 0, 0, 0, 0, 0, 1, 2, 2, 2]),
        (Edge::Wrap, [1, 2, 0, 1, 2, 0, 1, 2, 0, 1]),
        (Edge::Reflect, [1, 0, 1, 2, 1, 0, 1, 2, 1, 0]),
        (Edge::Symmetric, [1, 2, 2, 1, 0, 0, 1, 2, 2, 1]),
    ] {
        assert_eq!(x.pad([(5, 2)], edge).to_vec()?, expected, "{edge:?}");
    }
    // -2^63 is 1 more than a multiple of 3.
    assert_eq!(x.roll(isize::MIN).to_vec()?, [2, 0, 1]);
    let m = counting([2, 3]);
    assert_eq!((m.t().roll(1).shape()?, m.t().roll(1).to_vec()?), (&[3, 2][..], vec![5, 0, 3, 1, 4, 2]));
    assert_eq!(m.roll_axis(1, 1).to_vec()?, [2, 0, 1, 5, 3, 4]);
    assert_eq!((counting([]).roll(1).item()?, counting([2, 0]).roll(1).shape()?), (0, &[2, 0][..]));
    assert_eq!(x.shift(0, isize::MAX, Edge::Constant(9)).to_vec()?, [9; 3]);
    assert_eq!(counting([2, 2]).pad([(1, 0), (0, 1)], Edge::Constant(9)).to_vec()?, [9, 9, 9, 0, 1, 9, 2, 3, 9]);
    refused(counting([0]).pad([(1, 1)], Edge::Wrap).eval(), &["pad", "empty"]);
    Ok(())
}

#[test]
fn arrays_and_views_are_kernel_arguments() -> Result<()> {
    let source = "__global__ void copy(int *to, const int *from, long long row, long long column) {
        to[threadIdx.y * blockDim.x + threadIdx.x] = from[threadIdx.y * row + threadIdx.x * column];
    }";
    let (copy, launch) = (SourceModule::new(source)?.kernel("copy")?, Launch::new(1, (2, 2)));
    let (from, mut to) = (counting([2, 2]), GpuArray::<i32>::zeros([2, 4])?);
    // SAFETY: four threads write the four elements of one row, and read a 2 x 2 view by its strides.
    unsafe { copy.launch(&launch, (to.slice_mut(s![1])?, from.t().flip(0)?.with_strides())) }?;
    assert_eq!(to.to_vec()?, [0, 0, 0, 0, 1, 3, 0, 2]);
    // SAFETY: refused before it runs.
    refused(unsafe { copy.launch(&launch, (&mut to, from.t(), 2i64, 1i64)) }, &["not contiguous"]);
    let mut by_columns = from.into_t();
    // SAFETY: refused before it runs.
    refused(unsafe { copy.launch(&launch, (&mut to, &by_columns, 2i64, 1i64)) }, &["row-major", ".t()"]);
    // SAFETY: as the first launch, on a dense 2 x 2 view.
    unsafe { copy.launch(&launch, (to.slice_mut(s![0])?, by_columns.t(), 2i64, 1i64)) }?;
    assert_eq!(to.to_vec()?[..4], [0, 1, 2, 3]);
    refused(by_columns.flatten(), &["flatten", "[2, 2]"]);

    // SAFETY: refused before it runs.
    let written = unsafe { copy.launch(&launch, (&mut by_columns, &to, 4i64, 1i64)) };
    assert!(!refused(written, &[".t_mut()", ".with_strides_mut()"]).to_string().contains(".copy()"));
    // SAFETY: four threads write a dense 2 x 2 view, and read the first two columns of `to`.
    unsafe { copy.launch(&launch, (by_columns.t_mut(), &to, 4i64, 1i64)) }?;
    assert_eq!(by_columns.to_vec()?, [0, 1, 1, 3]);
    Ok(())
}

#[test]
fn an_ellipsis_stands_for_the_axes_that_are_left() -> gpuarray::Result<()> {
    let x = counting([2, 3, 4]);
    let layout = |view: View<i32>| (view.shape().to_vec(), view.strides().to_vec(), view.to_vec().unwrap());
    assert_eq!(layout(x.slice(s![..., 1])?), layout(x.slice(s![.., .., 1])?));
    assert_eq!(layout(x.slice(s![1, ..., NewAxis, ..;-2])?), layout(x.slice(s![1, .., NewAxis, ..;-2])?));
    assert_eq!(layout(x.slice(s![1, 2, ..., 3,])?), (vec![], vec![], vec![23]));
    assert_eq!(x.at(s![...]).shape()?, [2, 3, 4]);
    crate::refused(x.slice(s![..., 0, ...]), &["only one `...`"]);
    crate::refused(x.slice(s![0, 0, ..., 0, 0]), &["4 indices"]);
    crate::refused(x.slice([gpuarray::Index::ELLIPSIS.step(2)]), &["only a range"]);
    Ok(())
}

#[test]
fn one_axis_is_sliced_swapped_or_moved() -> gpuarray::Result<()> {
    let mut x = counting([2, 3, 4]);
    let both = |view: View<i32>, expr: Expr<i32>, expected: View<i32>| {
        assert_eq!((view.shape(), expr.shape().unwrap()), (expected.shape(), expected.shape()));
        assert_eq!([view.to_vec().unwrap(), expr.to_vec().unwrap()], [(); 2].map(|()| expected.to_vec().unwrap()));
    };
    both(x.slice_axis(-2, 1..)?, x.expr().slice_axis(1, 1..), x.slice(s![.., 1..])?);
    both(x.slice_axis(2, -1)?, x.expr().slice_axis(-1, 3), x.slice(s![.., .., 3])?);
    both(x.swap_axes(0, -1)?, x.expr().swap_axes(2, 0), x.t());
    both(x.move_axis(0, -1)?, x.expr().move_axis(-3, 2), x.permute([1, 2, 0])?);
    both(x.move_axis(2, 0)?, x.expr().move_axis(-1, 0), x.permute([2, 0, 1])?);
    crate::refused(x.slice_axis(3, 0), &["slice_axis", "axis 3"]);
    crate::refused(x.move_axis(0, -4), &["move_axis", "axis -4"]);

    x.move_axis_mut(2, 0)?.swap_axes_mut(1, 2)?.slice_axis_mut(1, 2)?.fill(-1)?;
    assert_eq!(x.slice(s![1, 1.., ..2])?.to_vec()?, [16, 17, -1, -1]);
    Ok(())
}
