//! Device code in Rust, on arrays.

use bytemuck::{Pod, Zeroable};
use cuda_safe::__rust::{Callable, Callee, Single};
use cuda_safe::{DeviceFunction, Graph, Launch, NdSlice, NdSliceMut, Shaped, device, kernel, thread};
use gpuarray::prelude::*;
use gpuarray::{Apply, Complex, Error, Result, f16};

fn numbers(shape: &[usize]) -> Result<GpuArray<i32>> {
    Expr::indices([shape.iter().product()], 0).cast::<i32>().reshape(shape).eval()
}

fn is_fault<T>(outcome: Result<T>, text: &str) -> bool {
    matches!(outcome, Err(error @ (Error::Index { .. } | Error::Panic { .. })) if error.to_string().contains(text))
}

#[kernel]
fn copy(to: &mut [i32], from: &[i32]) {
    to[thread::index()] = from[thread::index()];
}

#[kernel]
fn copy_2d(mut to: NdSliceMut<i32, 2>, from: NdSlice<i32, 2>) {
    let [column, row, _] = thread::index_3d();
    to[[row, column]] = from[[row, column]];
}

#[test]
fn a_kernel_takes_views_of_any_layout() -> Result<()> {
    let (x, mut y, launch) = (numbers(&[3, 2])?, GpuArray::<i32>::zeros([2, 3])?, Launch::new(1, (3, 2)));
    copy_2d.launch(&launch, (y.slice_mut(s![..;-1])?, x.t()))?;
    assert_eq!(y.to_vec()?, [1, 3, 5, 0, 2, 4]);
    copy_2d.launch(&launch, (y.with_strides_mut(), x.slice(s![.., 1])?.broadcast([2, 3])?))?;
    copy.launch(&Launch::new(1, 2), (y.slice_mut(s![1])?, x.slice(s![2])?))?;
    assert_eq!(y.to_vec()?, [1, 3, 5, 4, 5, 5]);

    copy_2d.launch(&launch, (Shaped(&mut y, [2, 3]), Shaped(&x, [2, 3])))?;
    assert_eq!(y.to_vec()?, x.to_vec()?);

    let refusal = |outcome: Result<()>| outcome.unwrap_err().to_string();
    assert!(refusal(copy.launch(&launch, (&mut y, x.t()))).contains("argument 2: shape [2, 3] with strides [1, 2]"));
    assert!(refusal(copy_2d.launch(&launch, (&mut y, x.slice(s![0])?))).contains("shape [2] does not have 2 axes"));
    assert!(refusal(copy_2d.launch(&launch, (y.with_strides(), x.t()))).contains("`.with_strides_mut()`"));
    Ok(())
}

#[test]
fn a_kernels_fault_reaches_what_is_computed_from_its_arrays() -> Result<()> {
    let (x, mut y, mut z) = (numbers(&[4])?, numbers(&[4])?, numbers(&[4])?);
    let before = (&y + 1).eval()?;
    copy.launch(&Launch::new(1, 5), (&mut y, &x))?;
    copy.launch(&Launch::new(1, 4), (&mut z, &y))?;
    assert!(is_fault(y.to_vec(), "kernel `copy`") && is_fault((&z * 2).sum().item(), "index 4 is out of range"));
    y.assign(&before)?;
    assert_eq!(y.to_vec()?, [1, 2, 3, 4]);

    // The other way round, and in a graph.
    let taken = x.take(&before).eval()?;
    let graph = Graph::capture(|| copy.launch(&Launch::new(1, 4), (&mut y, &taken)))?;
    assert!(y.to_vec().is_ok());
    graph.launch()?;
    assert!(is_fault(y.to_vec(), "take: index 4"));
    Ok(())
}

#[device]
fn divide(a: i32, b: i32) -> (i32, i8, bool) {
    (a / b, (a % b) as i8, a == b)
}

#[test]
fn several_results_come_from_one_call_in_one_kernel() -> Result<()> {
    let (a, b) = (numbers(&[5, 1])?, (&numbers(&[3])? + 1).eval()?);
    let (quotient, remainder, is_equal) = divide::apply((&a, &b));
    let results = (quotient * 10 + remainder.cast::<i32>(), is_equal);
    assert_eq!(results.clone().explain()?.kernels(), 1);
    let (digits, is_equal) = results.eval()?;
    let expected: Vec<_> = (0..15).map(|i| divide(i / 3, i % 3 + 1)).collect();
    assert_eq!(digits.to_vec()?, expected.iter().map(|(q, r, _)| q * 10 + i32::from(*r)).collect::<Vec<_>>());
    assert_eq!(is_equal.to_vec()?, expected.iter().map(|all| all.2).collect::<Vec<_>>());
    assert!(is_fault(divide::apply((&b, &a)).0.sum().item(), "device function `divide` at gpuarray/tests/suite/rust"));
    assert!(divide::apply((&b, &numbers(&[2])?)).1.eval().unwrap_err().to_string().contains("do not broadcast"));
    Ok(())
}

/// It fails for every byte that is not in the view.
#[device]
fn halved(x: u8) -> u8 {
    assert!(x == 2);
    x / 2
}

#[test]
fn a_function_sees_no_element_outside_its_operands() -> Result<()> {
    let mut bytes = GpuArray::<u8>::zeros([70, 1031])?;
    bytes.slice_mut(s![1..-1, 3..-1])?.fill(2)?;
    let inside = bytes.slice(s![1..-1, 3..-1])?;
    assert_eq!(halved::apply(&inside).to_vec()?, vec![1; 68 * 1027]);
    assert_eq!(halved::apply(inside.t()).to_vec()?, vec![1; 68 * 1027]);
    assert_eq!(halved::apply(inside.slice(s![0])?).sum().item()?, 1027);
    assert_eq!(halved::apply(&inside).sum_axis(0).to_vec()?, vec![68; 1027]);
    let ones = halved::apply(&inside);
    assert_eq!((&ones - ones.max_axis(1).insert_axis(1)).to_vec()?, vec![0; 68 * 1027]);
    assert_eq!((ones.slice(s![1..]) + ones.slice(s![..-1])).to_vec()?, vec![2; 67 * 1027]);
    Ok(())
}

#[device]
fn look_up<T: Copy>(index: i32, table: &[T]) -> T {
    table[index as usize]
}

#[device]
fn row_total(row: i32, matrix: NdSlice<i32, 2>) -> i32 {
    let mut total = 0;
    for column in 0..matrix.shape()[1] {
        total += matrix[[row as usize, column]];
    }
    total
}

#[test]
fn whole_arrays_may_be_views_expressions_or_the_target() -> Result<()> {
    let (x, matrix) = (numbers(&[3])?, numbers(&[3, 3])?);
    let plain = row_total::apply((&x, &matrix)) + look_up::apply((2 - &x, &matrix));
    assert_eq!((plain.explain()?.kernels(), plain.to_vec()?), (1, vec![5, 13, 21]));
    assert_eq!(row_total::apply((&x, matrix.t())).to_vec()?, [9, 12, 15]);
    assert_eq!(look_up::apply((&x + 1, matrix.t().cast::<f32>() * 0.5)).slice(s![1..]).to_vec()?, [3.0, 0.5]);
    assert_eq!(look_up::apply((2, x.cumsum())).item()?, 3);
    assert!(is_fault(look_up::apply((&x, x.slice(s![..0])?)).to_vec(), "out of range for length 0"));
    assert!(row_total::apply((0, &x)).eval().unwrap_err().to_string().contains("operand 2 needs 2 axes"));

    let mut long = numbers(&[5000])?;
    long.update(|long| look_up::apply((4999 - &long, &long)))?;
    assert_eq!(long.to_vec()?, (0..5000).rev().collect::<Vec<_>>());
    Ok(())
}

#[test]
fn it_works_under_map() -> Result<()> {
    let (x, table) = (numbers(&[2])?, numbers(&[6])?);
    let mapped = gpuarray::map(&x, |x| look_up::apply((x * 3 + table.slice(s![..3]).unwrap(), &table)));
    assert_eq!(mapped.to_vec()?, [0, 1, 2, 3, 4, 5]);
    let refused = gpuarray::map(&x, |x| look_up::apply((0, x + &table))).eval();
    assert!(refused.unwrap_err().to_string().contains("read whole"));
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Interval {
    ends: [f32; 2],
    count: u32,
}

#[device]
fn widened(interval: Interval, by: Complex<f32>, scale: f16, count: usize) -> (Complex<f32>, f16, Interval) {
    let ends = [interval.ends[0] - by.re, interval.ends[1] + by.im];
    (by * by, scale * scale, Interval { ends, count: interval.count + count as u32 })
}

#[device]
fn where_am_i(x: u32) -> u32 {
    x + thread::lane() as u32
}

#[test]
fn operands_and_results_may_be_of_any_element_type() -> Result<()> {
    let (interval, by, scale) = (Interval { ends: [1.0, 2.0], count: 3 }, Complex::new(0.5, 4.0), f16::from_f32(1.5));
    let intervals = GpuArray::from_slice(&[interval; 2])?;
    let (squares, halves, wider) = widened::apply((&intervals, by, scale, 7)).eval()?;
    assert_eq!((squares.to_vec()?[1], halves.to_vec()?[1], wider.to_vec()?[1]), widened(interval, by, scale, 7));
    assert!(matches!(where_am_i::apply((1,)).eval(), Err(Error::Unsupported { .. })));
    Ok(())
}

#[device]
fn byte(x: u8) -> u8 {
    x
}

#[device]
fn bytes(x: u8) -> (u8, u8) {
    (x, x)
}

/// Safe code can claim that the function `F` has the results `R`.
struct Disguised<F, R>(F, R);

impl<F: Callable, R: 'static> Callable for Disguised<F, R> {
    type Pointer = ();

    fn function() -> std::any::TypeId {
        F::function()
    }

    fn callee() -> Callee {
        F::callee()
    }
}

impl<F: Callable, R: 'static> DeviceFunction for Disguised<F, R> {
    type Parameters = (u8,);
    type Output = R;
    type Elements = (u8,);
    type Results = R;
}

#[test]
fn a_byte_that_passes_for_a_bool_is_0_or_1() -> Result<()> {
    let x = GpuArray::from_slice(&[0u8, 2, 255])?;
    let (alone, part) = (Disguised::<byte, Single<bool>>::apply(&x), Disguised::<bytes, (u8, bool)>::apply(&x).1);
    assert_eq!((alone.cast::<i32>() + part.cast::<i32>()).to_vec()?, [0, 2, 2]);
    Ok(())
}
