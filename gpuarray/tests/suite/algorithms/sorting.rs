use super::{assert_same, draw, lines};
use gpuarray::prelude::*;
use gpuarray::{Error, Ordered, Result, bf16, f16};
use std::cmp::Ordering;

/// NumPy's order: NaN is last, and the zeros are equal.
fn compare<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

fn bits<T: Ordered>(values: &[T]) -> Vec<&[u8]> {
    values.iter().map(bytemuck::bytes_of).collect()
}

/// The sorted values, and the indices that they came from.
fn model<T: Copy + PartialOrd>(x: &[T], shape: &[usize], axis: usize) -> (Vec<T>, Vec<i64>) {
    let (mut values, mut indices) = (x.to_vec(), vec![0; x.len()]);
    for line in lines(shape, axis) {
        let mut order: Vec<usize> = (0..line.len()).collect();
        order.sort_by(|&a, &b| compare(&x[line[a]], &x[line[b]]));
        for (&at, from) in line.iter().zip(order) {
            (values[at], indices[at]) = (x[line[from]], from as i64);
        }
    }
    (values, indices)
}

fn check<T: Ordered + PartialOrd>(
    shape: &[usize],
    axis: usize,
    one: impl FnMut(&mut fastrand::Rng) -> T,
) -> Result<()> {
    let x = draw(shape.iter().product(), one);
    let (array, (values, indices)) = (GpuArray::from_shape_slice(shape, &x)?, model(&x, shape, axis));
    let case = (std::any::type_name::<T>(), shape, axis);
    assert_same(&bits(&array.sort_axis(axis as isize).to_vec()?), &bits(&values), case);
    assert_same(&array.argsort_axis(axis as isize).to_vec()?, &indices, case);
    assert_same(&bits(&array.to_vec()?), &bits(&x), "the operand");
    Ok(())
}

/// Any bits, with many ties, zeros of both signs, infinities and NaNs.
fn float(random: &mut fastrand::Rng) -> f32 {
    let edges = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN, f32::from_bits(!0), 1e-45, -1e-45];
    match random.u8(..4) {
        0 => edges[random.usize(..edges.len())],
        1 => random.i8(-3..3).into(),
        _ => f32::from_bits(random.u32(..)),
    }
}

#[test]
fn one_row_of_any_length() -> Result<()> {
    for length in [1, 2, 31, 32, 33, 64, 65, 255, 256, 257, 1000, 4095, 4096, 4097, 50_001] {
        check(&[length], 0, float)?;
    }
    // The tiles of a sweep with indices, and without.
    for length in [4608, 9216] {
        (length - 1..=length + 1).try_for_each(|length| check(&[length], 0, float))?;
    }
    Ok(())
}

#[test]
fn many_rows() -> Result<()> {
    for shape in [[3000, 1], [5001, 2], [700, 7], [41, 64], [130, 65], [9, 1000], [5, 2048], [3, 2049], [3, 9999]] {
        check(&shape, 1, float)?;
    }
    Ok(())
}

#[test]
fn larger_arrays() -> Result<()> {
    [[1, 100_003], [2, 40_001], [500, 150]].iter().try_for_each(|shape| check(shape, 1, float))
}

#[test]
fn bytes_that_a_whole_row_shares() -> Result<()> {
    // The second row alone needs its third byte sorted.
    let mut drawn = 0;
    check(&[3, 13_000], 1, |random| {
        drawn += 1;
        f32::from_bits(0x4000_0000 | random.u32(..) & if drawn == 20_000 { 0xff_00ff } else { 0xff })
    })
}

#[test]
fn any_choice_of_bytes_that_vary() -> Result<()> {
    for varying in 0..16 {
        let mask = u32::from_le_bytes([0, 1, 2, 3].map(|byte| if varying >> byte & 1 == 1 { 0x83 } else { 0 }));
        // Each row has its own constant bytes.
        let mut drawn = 0..;
        check(&[2, 9300], 1, |random| 0x0404_0404 << (drawn.next().unwrap() / 9300) | random.u32(..) & mask)?;
    }
    Ok(())
}

#[test]
fn a_replayed_sort_finds_the_bytes_that_vary_anew() -> Result<()> {
    let (len, mut random) = (19_001, fastrand::Rng::with_seed(1));
    let mut x = GpuArray::<i64>::zeros([len])?;
    let sort = cuda_safe::Graph::capture(|| (x.sort(), x.argsort()).eval())?;
    for varying in [0xff, 0, 1, 0x80, 0x54, 0xf0, 0xfe] {
        let mask = i64::from_le_bytes(std::array::from_fn(|byte| if varying >> byte & 1 == 1 { 0x81 } else { 0 }));
        let values: Vec<i64> = (0..len).map(|_| 0x7e7e_7e7e_7e7e_7e7e | random.i64(..) & mask).collect();
        x.assign(&GpuArray::from_slice(&values)?)?;
        let mut order: Vec<i64> = (0..len as i64).collect();
        order.sort_by_key(|&at| values[at as usize]);
        let (sorted, indices) = sort.launch()?;
        assert!(indices.to_vec()? == order, "{varying:#x}");
        assert!(sorted.to_vec()?.into_iter().eq(order.iter().map(|&at| values[at as usize])), "{varying:#x}");
    }
    Ok(())
}

#[test]
fn any_axis() -> Result<()> {
    check(&[5, 6, 7], 0, float)?;
    check(&[3, 200, 2], 1, float)
}

#[test]
fn rows_that_are_equal_sorted_or_reversed() -> Result<()> {
    for step in [0.0, 1.0, -1.0] {
        let mut next = 0.0f32;
        check(&[13_000], 0, |_| {
            next += step;
            next
        })?;
    }
    check(&[13_000], 0, |_| f32::NAN)
}

#[test]
fn each_width_in_each_kernel() -> Result<()> {
    for shape in [[50, 9], [7, 300], [2, 10_001]] {
        check(&shape, 1, |random| random.i8(..))?;
        check(&shape, 1, |random| random.i64(..) >> random.u32(..64) | i64::from(random.u8(..9) == 0).wrapping_neg())?;
    }
    check(&[700, 17], 1, |random| random.i8(..))?;
    check(&[10_001], 0, |random| f16::from_bits(random.u16(..)))
}

#[test]
fn the_order_of_each_dtype() -> Result<()> {
    check(&[9, 30], 1, fastrand::Rng::bool)?;
    check(&[9, 30], 1, |random| [0, 1, u16::MAX, 1 << 15][random.usize(..4)])?;
    check(&[9, 30], 1, |random| [0, -1, i32::MIN, i32::MAX][random.usize(..4)])?;
    check(&[9, 30], 1, |random| [0, 1, u64::MAX, 1 << 63][random.usize(..4)])?;
    check(&[9, 30], 1, |random| bf16::from_f32(float(random)))?;
    check(&[9, 30], 1, |random| f64::from(float(random)))
}

#[test]
fn views_expressions_and_empty_arrays() -> Result<()> {
    let x = GpuArray::from_shape_slice([2, 3], &[3.0f32, 1.0, 2.0, 0.0, 5.0, 4.0])?;
    assert_eq!(x.t().sort().to_vec()?, [0.0, 3.0, 1.0, 5.0, 2.0, 4.0]);
    assert_eq!((-&x).argsort().to_vec()?, [0, 2, 1, 1, 2, 0]);
    assert_eq!(GpuArray::<f32>::zeros([3, 0])?.argsort().eval()?.shape(), [3, 0]);

    let error = x.sort_axis(-3).eval().unwrap_err();
    assert!(matches!(error, Error::Shape { .. }));
    assert!(error.to_string().contains("sort_axis: axis -3 is out of range for an array of rank 2"), "{error}");
    assert!(Expr::from(1.0f32).sort().eval().is_err());
    Ok(())
}

#[test]
fn searching() -> Result<()> {
    let values = draw(600, float);
    let array = GpuArray::from_shape_slice([20, 30], &values)?;
    for length in [0, 1, 2, 3, 4, 7, 8, 9, 1000] {
        let mut sorted = draw(length, float);
        let unsorted = GpuArray::from_slice(&sorted)?.searchsorted(&array).to_vec()?;
        assert!(unsorted.iter().all(|place| (0..=length as i64).contains(place)));

        sorted.sort_by(compare);
        let places = |goes_before: fn(Ordering) -> bool| -> Vec<i64> {
            values.iter().map(|value| sorted.partition_point(|x| goes_before(compare(x, value))) as i64).collect()
        };
        let haystack = GpuArray::from_slice(&sorted)?;
        let left = haystack.searchsorted(&array).eval()?;
        assert_eq!(left.shape(), [20, 30]);
        assert_same(&left.to_vec()?, &places(Ordering::is_lt), length);
        assert_same(&haystack.searchsorted_right(&array).to_vec()?, &places(Ordering::is_le), length);
    }
    assert_eq!(GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?.searchsorted(2.5).item()?, 2);

    let error = array.searchsorted(0.0).eval().unwrap_err().to_string();
    assert!(error.contains("searchsorted: the sorted array has shape [20, 30]"), "{error}");
    Ok(())
}
