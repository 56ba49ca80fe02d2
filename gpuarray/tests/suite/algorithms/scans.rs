use super::{assert_same, draw, lines};
use gpuarray::prelude::*;
use gpuarray::{Complex, Error, Result, Running, bf16, f16};

const FORMS: [Running; 4] =
    [Running::Inclusive, Running::Exclusive, Running::ReverseInclusive, Running::ReverseExclusive];

fn model<T: Copy>(x: &[T], shape: &[usize], axis: usize, form: Running, identity: T, merge: fn(T, T) -> T) -> Vec<T> {
    let mut results = x.to_vec();
    for mut line in lines(shape, axis) {
        if matches!(form, Running::ReverseInclusive | Running::ReverseExclusive) {
            line.reverse();
        }
        let mut total = identity;
        for at in line {
            let before = std::mem::replace(&mut total, identity);
            total = merge(before, x[at]);
            results[at] = if matches!(form, Running::Inclusive | Running::ReverseInclusive) { total } else { before };
        }
    }
    results
}

/// Small whole numbers, whose sums are exact in any grouping.
fn check_sums(shape: &[usize], axis: usize, form: Running) -> Result<()> {
    let x = draw(shape.iter().product(), |random| random.i32(-9..=9) as f32);
    let sums = GpuArray::from_shape_slice(shape, &x)?.cumsum_with(axis as isize, form).eval()?;
    assert_eq!(sums.shape(), shape);
    assert_same(&sums.to_vec()?, &model(&x, shape, axis, form, 0.0, |a, b| a + b), (shape, axis, form));
    Ok(())
}

#[test]
fn one_row_of_any_length() -> Result<()> {
    for form in FORMS {
        for length in
            [1, 2, 3, 4, 5, 127, 128, 129, 1023, 1024, 1025, 4096, 4097, 8191, 8192, 8193, 16383, 16384, 16385, 40_002]
        {
            check_sums(&[length], 0, form)?;
        }
    }
    Ok(())
}

#[test]
fn rows_that_start_anywhere_in_a_tile() -> Result<()> {
    for form in FORMS {
        for length in [1, 2, 3, 4, 5, 7, 31, 128, 129, 1000, 1024, 4097, 8192, 8193, 16383, 16384, 16385, 20_001] {
            check_sums(&[(17_000 / length + 2) | 1, length], 1, form)?;
        }
        check_sums(&[2, 32_767], 1, form)?;
    }
    Ok(())
}

#[test]
fn larger_arrays() -> Result<()> {
    for shape in [[1, 32 * 8192 + 1], [1, 600_001], [3, 270_001], [7, 100_003], [30_001, 3]] {
        check_sums(&shape, 1, Running::Inclusive)?;
    }
    check_sums(&[9000, 11], 0, Running::ReverseInclusive)?;
    check_sums(&[2, 300_001], 1, Running::ReverseExclusive)
}

#[test]
fn outer_axes() -> Result<()> {
    for form in FORMS {
        for shape in [[1, 1, 2], [1, 5000, 3], [300, 2, 2], [5, 17, 31], [2, 129, 32], [1, 700, 33], [3, 16, 1100]] {
            check_sums(&shape, 1, form)?;
        }
    }
    check_sums(&[4, 5, 6, 7], 0, Running::Inclusive)
}

#[test]
fn integers_widen_and_wrap() -> Result<()> {
    let x = draw(20_001, |random| random.i8(..));
    let wide: Vec<i64> = x.iter().map(|&x| x.into()).collect();
    let expected = model(&wide, &[20_001], 0, Running::Inclusive, 0, i64::wrapping_add);
    assert_same(&GpuArray::from_slice(&x)?.cumsum().to_vec()?, &expected, "i8");

    let x = draw(20_001, |random| random.u32(..) | 1);
    let wide: Vec<u64> = x.iter().map(|&x| x.into()).collect();
    let expected = model(&wide, &[20_001], 0, Running::Exclusive, 1, u64::wrapping_mul);
    assert_same(&GpuArray::from_slice(&x)?.cumprod_with(0, Running::Exclusive).to_vec()?, &expected, "u32");

    assert_eq!(GpuArray::from_slice(&[i64::MAX, 1])?.cumsum().to_vec()?, [i64::MAX, i64::MIN]);
    assert_eq!(GpuArray::from_slice(&[true, false, true])?.cumsum().to_vec()?, [1, 1, 2]);
    Ok(())
}

#[test]
fn halves_accumulate_in_f32_with_no_temporary() -> Result<()> {
    let expected: Vec<f16> = (1..=5000).map(|n| f16::from_f32(n as f32)).collect();
    let ones = GpuArray::from_slice(&[f16::ONE; 5000])?;
    assert_same(&ones.cumsum().to_vec()?, &expected, "f16");
    assert_eq!(ones.cumsum().explain()?.temporary_bytes(), 0);

    let expected: Vec<bf16> = (2..2002).map(|n| bf16::from_f32((n / 2) as f32)).collect();
    assert_same(
        &GpuArray::from_shape_slice([1000, 2], &[bf16::ONE; 2000])?.cumsum_axis(0).to_vec()?,
        &expected,
        "bf16",
    );
    Ok(())
}

#[test]
fn complex_products() -> Result<()> {
    let turns = [Complex::new(1.0, 0.0), Complex::new(0.0, 1.0), Complex::new(-1.0, 0.0), Complex::new(0.0, -1.0)];
    let x: Vec<Complex<f64>> = draw(9000, |random| turns[random.usize(..4)]);
    let expected = model(&x, &[9000], 0, Running::Inclusive, turns[0], |a, b| a * b);
    assert_same(&GpuArray::from_slice(&x)?.cumprod().to_vec()?, &expected, "c64");
    Ok(())
}

#[test]
fn running_extremes() -> Result<()> {
    let x = draw(3 * 7001, |random| random.u8(..).max(random.u8(..)));
    let found = GpuArray::from_shape_slice([7001, 3], &x)?.cummin_with(1, Running::ReverseExclusive).to_vec()?;
    assert_same(&found, &model(&x, &[7001, 3], 1, Running::ReverseExclusive, u8::MAX, u8::min), "u8");

    let found = GpuArray::from_slice(&[1.0, -2.0, 3.0, f64::NAN, 9.0])?.cummax().to_vec()?;
    assert_eq!(found[..3], [1.0, 1.0, 3.0]);
    assert!(found[3].is_nan() && found[4].is_nan());
    Ok(())
}

#[test]
fn float_sums_are_accurate_and_repeat() -> Result<()> {
    let x = draw(300_000, fastrand::Rng::f32);
    let array = GpuArray::from_slice(&x)?;
    let (sums, mut exact) = (array.cumsum().to_vec()?, 0.0);
    for (&x, &sum) in x.iter().zip(&sums) {
        exact += f64::from(x);
        assert!((f64::from(sum) - exact).abs() <= 1e-6 * exact, "{sum} for {exact}");
    }
    assert_same(&array.cumsum().to_vec()?, &sums, "again");
    Ok(())
}

#[test]
fn a_sum_of_weights_never_falls_and_rests_at_zeros() -> Result<()> {
    let shapes = [[1, 500, 1], [1, 60_001, 1], [3, 20_001, 1], [41, 333, 1], [1, 20_000, 3], [1, 1500, 40]];
    for shape in shapes.into_iter().chain([[1, 3_000_000, 1], [1, 400_000, 5]]) {
        let weight = |at: usize| if (at / shape[2]).is_multiple_of(3) { 0.1 + (at % 7) as f32 / 3.0 } else { 0.0 };
        let x: Vec<f32> = (0..shape.iter().product()).map(weight).collect();
        let array = GpuArray::from_shape_slice(shape, &x)?;
        let [sums, before] = [Running::Inclusive, Running::Exclusive].map(|form| array.cumsum_with(1, form).to_vec());
        let (sums, before) = (sums?, before?);
        for pair in lines(&shape, 1).flat_map(|line| line.clone().into_iter().zip(line.into_iter().skip(1))) {
            let (last, next) = (sums[pair.0], sums[pair.1]);
            let is_in_step = if x[pair.1] == 0.0 { next == last } else { next >= last };
            assert!(is_in_step && before[pair.1] == last, "{shape:?} at {pair:?}: {last}, {next}, {}", before[pair.1]);
        }
    }
    Ok(())
}

#[test]
fn special_values_stay_in_their_row() -> Result<()> {
    let x = GpuArray::from_shape_slice([3, 2], &[f32::NAN, f32::INFINITY, -0.0, -0.0, 1.0, 2.0])?;
    let sums = x.cumsum_axis(-1).to_vec()?;
    assert!(sums[0].is_nan() && sums[1].is_nan());
    assert_eq!(sums[2..].iter().map(|x| x.to_bits()).collect::<Vec<_>>(), [-0.0, -0.0, 1.0, 3.0].map(f32::to_bits));
    Ok(())
}

#[test]
fn views_expressions_and_empty_arrays() -> Result<()> {
    let mut x = GpuArray::from_shape_slice([2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    assert_eq!(x.t().cumsum().to_vec()?, [1.0, 5.0, 7.0, 12.0, 15.0, 21.0]);
    assert_eq!(x.slice_mut(s![1, ..])?.cumsum().to_vec()?, [4.0, 9.0, 15.0]);
    assert_eq!(((&x * 2.0).cumsum_axis(0) - &x).to_vec()?, [1.0, 2.0, 3.0, 6.0, 9.0, 12.0]);
    assert_eq!(Expr::from(7.0f32).cumsum().eval()?.shape(), [1]);
    assert_eq!(GpuArray::<f32>::zeros([3, 0])?.cumsum_axis(0).eval()?.shape(), [3, 0]);

    let error = x.cumsum_axis(2).eval().unwrap_err();
    assert!(matches!(error, Error::Shape { .. }));
    assert!(error.to_string().contains("cumsum_axis: axis 2 is out of range for an array of rank 2"), "{error}");
    Ok(())
}
