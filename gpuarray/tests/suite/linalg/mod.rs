//! `matmul` against loops on the host. The numbers are small and whole, so every order of summing is exact.

mod on_gpu;

use crate::{alone, refused};
use gpuarray::cuda_safe::{Graph, Stream};
use gpuarray::prelude::*;
use gpuarray::{Complex, MAX_RANK, Matmul, Result, Scalar, bf16, f16};

const METHODS: [Matmul; 2] = [Matmul::Full, Matmul::BuiltIn];

fn array_of<T: Scalar>(shape: &[usize], convert: impl Fn(i8) -> T) -> Expr<'static, T> {
    let mut rng = fastrand::Rng::with_seed(shape.iter().fold(1, |seed, &extent| seed * 3 + extent as u64));
    let values: Vec<T> = (0..shape.iter().product()).map(|_| convert(rng.i8(-9..10))).collect();
    GpuArray::from_shape_slice(shape, &values).unwrap().into()
}

fn floats(shape: &[usize]) -> Expr<'static, f32> {
    array_of(shape, f32::from)
}

/// The shape and values by NumPy's rules. `inner` makes an element of a row and a column.
fn on_host<T: Scalar>(left: &Expr<T>, right: &Expr<T>, inner: impl Fn(&[(T, T)]) -> T) -> Result<(Vec<usize>, Vec<T>)> {
    let (a, b) = (left.to_vec()?, right.to_vec()?);
    let (mut a_batch, mut b_batch) = (left.shape()?.to_vec(), right.shape()?.to_vec());
    let (k, rows) = (a_batch.pop().unwrap(), a_batch.pop());
    let columns = if b_batch.len() > 1 { b_batch.pop() } else { None };
    b_batch.pop();
    let rank = a_batch.len().max(b_batch.len());
    let [a_batch, b_batch] = [a_batch, b_batch].map(|batch| [vec![1; rank - batch.len()], batch].concat());
    let batch: Vec<usize> = a_batch.iter().zip(&b_batch).map(|(&a, &b)| if a == 1 { b } else { a }).collect();
    let (m, n, mut values) = (rows.unwrap_or(1), columns.unwrap_or(1), Vec::new());
    for matrix in 0..batch.iter().product() {
        let index = |axis: usize| matrix / batch[axis + 1..].iter().product::<usize>() % batch[axis];
        let [a_at, b_at] = [&a_batch, &b_batch].map(|own| (0..rank).fold(0, |at, x| at * own[x] + index(x) % own[x]));
        for (i, j) in (0..m * n).map(|at| (at / n, at % n)) {
            let pairs: Vec<_> = (0..k).map(|l| (a[(a_at * m + i) * k + l], b[(b_at * k + l) * n + j])).collect();
            values.push(inner(&pairs));
        }
    }
    Ok((batch.into_iter().chain(rows).chain(columns).collect(), values))
}

#[track_caller]
fn check_with<T: Scalar>(left: &Expr<T>, right: &Expr<T>, inner: impl Fn(&[(T, T)]) -> T) -> Result<()> {
    let (shape, expected) = on_host(left, right, inner)?;
    for method in METHODS {
        let product = left.matmul_with(right, method);
        let (what, values) = (format!("{left:?} by {right:?}, {method:?}: {}", product.explain()?), product.to_vec()?);
        assert_eq!((product.shape()?, values.len()), (&shape[..], expected.len()), "{what}");
        if let Some(at) = (0..values.len()).find(|&at| values[at] != expected[at]) {
            panic!("element {at} is {:?}, not {:?}, in {what}", values[at], expected[at]);
        }
    }
    Ok(())
}

#[track_caller]
fn check(left: &Expr<f32>, right: &Expr<f32>) -> Result<()> {
    check_with(left, right, |pairs| pairs.iter().map(|(a, b)| a * b).sum())
}

#[test]
fn shapes_follow_numpy() -> Result<()> {
    let cases: [(&[usize], &[usize]); 18] = [
        (&[7], &[7]),
        (&[30, 7], &[7]),
        (&[7], &[7, 30]),
        (&[7], &[2, 7, 30]),
        (&[5, 3, 3], &[5, 3, 3]),
        (&[6, 1], &[1, 5]),
        (&[33, 17], &[17, 35]),
        (&[2, 3, 6, 7], &[7, 5]),
        (&[6, 7], &[2, 3, 7, 5]),
        (&[2, 1, 6, 7], &[3, 7, 5]),
        (&[2, 1, 2, 6, 7], &[3, 1, 7, 5]),
        (&[20, 7], &[3, 7, 1]),
        (&[3, 1, 7], &[7, 20]),
        (&[5, 2100], &[2100, 6]),
        (&[2, 70, 65], &[2, 65, 130]),
        (&[6, 0], &[0, 5]),
        (&[0, 7], &[7, 5]),
        (&[0, 6, 7], &[1, 7, 5]),
    ];
    cases.into_iter().try_for_each(|(left, right)| check(&floats(left), &floats(right)))
}

#[test]
fn the_most_axes_work_too() -> Result<()> {
    let padded = |matrix: [usize; 2]| floats(&[&[1; MAX_RANK - 2][..], &matrix].concat());
    check(&padded([2, 3]), &floats(&[3]))?;
    check(&padded([2, 0]), &floats(&[0, 3]))
}

#[test]
fn views_are_read_in_place() -> Result<()> {
    let (a, stack) = (floats(&[21, 23]), floats(&[2, 9, 3, 8]).permute([0, 2, 1, 3]));
    let cases = [
        (a.t(), a.clone()),
        (a.clone(), a.t()),
        (a.slice(s![1..8, 3..14]), a.slice(s![..;2, 1..6])),
        (a.t().slice(s![2..9, 1..;3]), a.t().slice(s![5..12, 1..])),
        (stack.clone(), stack.permute([0, 1, 3, 2])),
    ];
    for (left, right) in cases {
        check(&left, &right)?;
        METHODS.iter().for_each(|&method| assert_eq!(left.matmul_with(&right, method).explain().unwrap().kernels(), 1));
    }
    // cuBLAS needs a copy of these.
    let (stepped, repeated) = (a.slice(s![..;3, ..;2]).flip(1), floats(&[12, 1]).broadcast([12, 5]));
    assert_eq!(stepped.matmul_with(&repeated, Matmul::BuiltIn).explain()?.kernels(), 1);
    check(&stepped, &repeated)?;
    check(&stack.flip(1), &floats(&[8, 5]))
}

#[test]
fn products_mix_with_other_operations() -> Result<()> {
    let (a, v) = (floats(&[20, 20]), floats(&[20]));
    check(&(&a * 2.0 + &v), &a.matmul(a.t()))?;
    assert_eq!(((&a * 2.0).matmul(&v) + &v).explain()?.kernels(), 1);

    let (mut x, expected) = (a.eval()?, a.matmul(&a).to_vec()?);
    x.update(|x| x.matmul(&x))?;
    assert_eq!(x.to_vec()?, expected);
    x.assign(&a)?;
    x.update(|x| x.matmul(&v).insert_axis(1))?;
    assert_eq!(x.slice(s![.., 19])?.to_vec()?, a.matmul(&v).to_vec()?);
    refused(a.take_axis(0, GpuArray::from_slice(&[0, 1, 20])?).matmul(&a).to_vec(), &["index 20"]);
    Ok(())
}

/// With tiles, and as a reduction.
fn check_dtype<T: Scalar>(convert: impl Fn(i8) -> T, inner: impl Fn(&[(T, T)]) -> T) -> Result<()> {
    let left = array_of(&[2, 9, 40], &convert);
    check_with(&left, &array_of(&[2, 40, 11], &convert), &inner)?;
    check_with(&left, &array_of(&[40], &convert), &inner)
}

#[test]
fn integers_wrap_and_booleans_are_logical() -> Result<()> {
    macro_rules! wrapping {
        () => {
            |pairs| pairs.iter().fold(0, |sum, &(a, b)| a.wrapping_mul(b).wrapping_add(sum))
        };
    }
    check_dtype::<i8>(|x| x * 13, wrapping!())?;
    check_dtype::<u16>(|x| x as u16, wrapping!())?;
    check_dtype::<i64>(|x| i64::from(x) * 0x1234_5678_9abc, wrapping!())?;
    check_dtype(|x| x > 6, |pairs| pairs.iter().any(|&(a, b)| a && b))
}

#[test]
fn doubles_and_complex_numbers_keep_their_precision() -> Result<()> {
    check_dtype(|x| f64::from(x) * 100_001.0, |pairs| pairs.iter().map(|(a, b)| a * b).sum())?;
    check_dtype(|x| Complex::new(f32::from(x), f32::from(x * x % 7)), |pairs| pairs.iter().map(|(a, b)| a * b).sum())?;
    check_dtype(|x| Complex::new(f64::from(x), f64::from(x * x % 7)), |pairs| pairs.iter().map(|(a, b)| a * b).sum())
}

#[test]
fn halves_are_summed_in_f32_and_rounded_once() -> Result<()> {
    fn sum<T: Copy + Into<f32>>(pairs: &[(T, T)]) -> f32 {
        pairs.iter().map(|&(a, b)| a.into() * b.into()).sum()
    }
    check_dtype(|x| f16::from_f32(f32::from(x) * 3.0), |pairs| f16::from_f32(sum(pairs)))?;
    // Long and narrow, so that the sums are split.
    let long = |shape: &[usize]| array_of(shape, bf16::from);
    check_with(&long(&[8, 4000]), &long(&[4000, 8]), |pairs| bf16::from_f32(sum(pairs)))
}

#[test]
fn infinities_stay_in_their_own_row() -> Result<()> {
    let mut left = GpuArray::<f32>::ones([6, 7])?;
    left.slice_mut(s![2, 6])?.fill(f32::INFINITY)?;
    check(&left.expr(), &GpuArray::ones([7, 5])?.into())
}

#[test]
fn bad_shapes_are_named() {
    let a = floats(&[2, 3]);
    refused(a.matmul(&a).eval(), &["matmul", "[2, 3] and [2, 3]", "rows of 3", "columns of 2"]);
    refused(a.matmul(2.0).eval(), &["matmul", "scalar"]);
    refused(floats(&[2, 2, 2]).matmul(floats(&[3, 2, 2])).eval(), &["matmul", "do not broadcast"]);
    refused(Expr::full([1 << 40, 2], 1.0f32).matmul(Expr::full([2, 1 << 40], 1.0)).eval(), &["matmul", "overflows"]);
    refused(a.dot(floats(&[3])).eval(), &["dot", "`matmul`"]);
}

#[test]
fn threads_multiply_on_streams_of_their_own() -> Result<()> {
    let (a, b) = (floats(&[40, 50]), floats(&[50, 30]));
    let (_, expected) = on_host(&a, &b, |pairs| pairs.iter().map(|(a, b)| a * b).sum())?;
    let scaled = |scale: f32| {
        let stream = Stream::new()?;
        let products = (0..5).map(|_| stream.with(|| (&a * scale).matmul(&b).eval())).collect::<Result<Vec<_>>>()?;
        for product in products {
            assert_eq!(product.to_vec()?, expected.iter().map(|x| x * scale).collect::<Vec<_>>());
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let running = [2.0, 3.0, 4.0].map(|scale| threads.spawn(move || scaled(scale)));
        running.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn a_graph_records_a_context_s_first_product() -> Result<()> {
    alone(|_| {
        let (mut a, b) = (GpuArray::<f32>::zeros([8, 3000])?, floats(&[3000, 8]));
        let graph = Graph::capture(|| a.matmul(&b).eval())?;
        for scale in [1.0, 2.0] {
            a.assign(floats(&[8, 3000]) * scale)?;
            let (_, expected) = on_host(&a.expr(), &b, |pairs| pairs.iter().map(|(a, b)| a * b).sum())?;
            assert_eq!(graph.launch()?.to_vec()?, expected);
        }
        Ok(())
    })
}

/// Each epilogue, in new memory and in place, against the same steps one at a time. Small whole numbers keep both exact.
fn epilogues_agree<T: gpuarray::Float>(batch: &[usize], [m, n, k]: [usize; 3]) -> Result<()> {
    let numbers = |shape: &[&[usize]], seed: i64| ((Expr::positions(shape.concat()) * seed % 7 - 3).cast::<T>()).eval();
    let (a, b, c) = (numbers(&[batch, &[m, k]], 3)?, numbers(&[&[n, k]], 5)?, numbers(&[batch, &[m, n]], 4)?);
    let (bias, two, zero) = (numbers(&[&[n + 1]], 2)?, T::from_f64(2.0), T::from_f64(0.0));
    // A NaN in a factor, and one in the addend, must come through whatever follows.
    let spoilt = |x: &GpuArray<T>| Expr::positions(x.shape()).equal(1).select(T::from_f64(f64::NAN), x).eval();
    let (a, c, bias) = (spoilt(&a)?, spoilt(&c.expr().flip(-2).eval()?)?.expr().flip(-2).eval()?, bias.slice(s![1..])?);
    let bits = |x: Expr<'_, T>| x.is_nan().select(-1.0, x.cast::<f64>() + 0.0).to_vec();
    let (product, stored) = (|| a.matmul(b.t()), a.matmul(b.t()).eval()?);
    let forms = |product| {
        let product = || Expr::<T>::clone(&product);
        [
            product() * two,
            product() + &c,
            &c * two - product(),
            product() * two - &c * two,
            product() + &bias,
            (product() + &bias).maximum(zero),
            (product() * two + &c).maximum(zero),
            product() * zero + &c * zero,
        ]
    };
    for (number, (fused, apart)) in forms(product()).into_iter().zip(forms(stored.expr())).enumerate() {
        assert!(
            bits(fused.eval()?.into())? == bits(apart.eval()?.into())?,
            "form {number} of {m} x {n} x {k}, {fused:?}"
        );
    }
    let mut wide = gpuarray::concatenate(-1, [&c, &c]).eval()?;
    let mut half = wide.slice_mut(s![..., n..])?;
    half += product();
    half.update(|half| half * two - product())?;
    assert!(bits(wide.expr())? == bits(gpuarray::concatenate(-1, [c.expr(), &c * two + &stored]))?);
    Ok(())
}

#[test]
fn a_product_gives_the_same_with_its_epilogue() -> Result<()> {
    epilogues_agree::<f32>(&[2], [9, 7, 5])
}

#[test]
#[ignore = "needs a GPU"]
fn epilogues_agree_on_cublas() -> Result<()> {
    // Short matrices with one right factor are rectified by cuBLASLt, like the tall one that they make.
    let (short, weights) = (GpuArray::<f32>::zeros([512, 16, 64])?, GpuArray::<f32>::zeros([64, 256])?);
    let plan = short.matmul(&weights).maximum(0.0).explain()?.to_string();
    assert!(plan.contains("matmul_repair"), "{plan}");
    let singles = [[512, 256, 16], [33, 17, 9], [4096, 2048, 8]].map(|lengths| (&[][..], lengths));
    for (batch, lengths) in singles.into_iter().chain([(&[3][..], [40, 24, 8]), (&[64], [16, 96, 32])]) {
        epilogues_agree::<f32>(batch, lengths)?;
        epilogues_agree::<f64>(batch, lengths)?;
        epilogues_agree::<gpuarray::f16>(batch, lengths)?;
        epilogues_agree::<gpuarray::bf16>(batch, lengths)?;
    }
    Ok(())
}
