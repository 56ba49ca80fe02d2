//! Sparse matrices, against loops on the host.

mod solving;

use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Complex, Csr, Error, Function, Result, f16};

const COLUMNS: usize = 37;

/// A column and a value for each entry.
type Row = Vec<(usize, i32)>;

/// A matrix with rows of these lengths, and each row's entries. Columns repeat, in no order.
fn with_rows(lengths: &[usize]) -> Result<(Csr<i32>, Vec<Row>)> {
    let mut random = fastrand::Rng::with_seed(lengths.len() as u64);
    let mut row =
        |&length: &usize| (0..length).map(|_| (random.usize(..COLUMNS), random.i32(-3..4))).collect::<Vec<_>>();
    let rows: Vec<_> = lengths.iter().map(&mut row).collect();
    let ends = lengths.iter().scan(0, |end, &length| Some(*end + length as i64).inspect(|new| *end = *new));
    let offsets = GpuArray::from_slice(&[0].into_iter().chain(ends).collect::<Vec<_>>())?;
    let (columns, values): (Vec<i32>, Vec<i32>) =
        rows.iter().flatten().map(|&(column, value)| (column as i32, value)).unzip();
    let (columns, values) = (GpuArray::from_slice(&columns)?, GpuArray::from_slice(&values)?);
    Ok((Csr::from_parts([lengths.len(), COLUMNS], &offsets, &columns, &values)?, rows))
}

/// Row lengths that put each kind of boundary at the ends of pieces.
fn patterns() -> Vec<Vec<usize>> {
    let mut random = fastrand::Rng::with_seed(1);
    vec![
        (0..900).map(|_| random.usize(..9)).collect(),
        (0..60).map(|_| random.usize(..400)).collect(),
        (0..300).map(|_| random.usize(..3000) >> random.u32(..12)).collect(),
        [vec![0; 4000], vec![70_000], vec![0; 2000], vec![1, 5000]].concat(),
        vec![1791, 1792, 1790, 0, 1792, 127, 128],
        vec![1],
        vec![0; 3],
    ]
}

fn dense(shape: &[usize]) -> Expr<'static, i32> {
    (Expr::positions(shape) * 7 % 5 - 2).cast()
}

#[test]
fn products_match_a_loop_for_any_row_lengths() -> Result<()> {
    for lengths in patterns() {
        let (a, rows) = with_rows(&lengths)?;
        for width in [1, 3, 8] {
            let (x, host) = (dense(&[COLUMNS, width]).eval()?, dense(&[COLUMNS, width]).to_vec()?);
            let sum = |row: &[(usize, i32)], k: usize| {
                row.iter().map(|&(column, value)| value * host[column * width + k]).sum()
            };
            let expected: Vec<i32> = rows.iter().flat_map(|row| (0..width).map(|k| sum(row, k))).collect();
            assert!(a.matmul(&x).to_vec()? == expected, "{} rows, width {width}", lengths.len());
        }
    }
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn every_kind_of_number_and_batches_of_views() -> Result<()> {
    let (a, _) = with_rows(&[5, 0, 2500, 40])?;
    let (x, batch) = (dense(&[COLUMNS]), dense(&[2, 4, COLUMNS]).swap_axes(1, 2));
    let expected = [&x, &batch].map(|x| a.to_dense().cast::<f64>().matmul(x.cast::<f64>()));
    for (x, expected) in [&x, &batch].into_iter().zip(expected) {
        let (shape, expected) = (expected.shape()?.to_vec(), expected.to_vec()?);
        let halves = a.with_values(a.values().cast::<f16>())?.matmul(x.cast::<f16>());
        assert_eq!((halves.shape()?, halves.cast::<f64>().to_vec()?), (&shape[..], expected.clone()));
        let turned = a.with_values(a.values().cast::<Complex<f64>>() * Complex::new(0.0, 1.0))?;
        assert_eq!(turned.matmul(x.cast::<Complex<f64>>()).imag().to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_rows_that_use_it() -> Result<()> {
    let columns = GpuArray::from_slice(&[1, 0, 1])?;
    let a = Csr::from_parts([4, 2], GpuArray::from_slice(&[0, 1, 2, 2, 3])?, &columns, 2.0f32)?;
    let product = a.matmul(GpuArray::from_slice(&[f32::NAN, 3.0])?).to_vec()?;
    assert_eq!(format!("{product:?}"), "[6.0, NaN, 0.0, 6.0]");
    Ok(())
}

#[test]
fn conversions_keep_the_matrix() -> Result<()> {
    let (a, rows) = with_rows(&[3, 0, 90, 7, 20])?;
    let mut expected = vec![0; 5 * COLUMNS];
    for (number, row) in rows.iter().enumerate() {
        row.iter().for_each(|&(column, value)| expected[number * COLUMNS + column] += value);
    }
    let full = a.to_dense().eval()?;
    assert_eq!(full.to_vec()?, expected);
    assert_eq!(a.transpose()?.to_dense().t().to_vec()?, expected);
    for offset in [0, 2, -3, 36, -5, isize::MIN] {
        assert_eq!(a.diagonal(offset).to_vec()?, full.diagonal(offset)?.to_vec()?, "{offset}");
    }
    let packed = Csr::from_dense(&full)?;
    assert_eq!((packed.nnz(), packed.to_dense().to_vec()?), (expected.iter().filter(|&&x| x != 0).count(), expected));

    let (rows, columns) = (GpuArray::from_slice(&[2u8, 0, 0, 2])?, GpuArray::from_slice(&[4u8, 1, 0, 4])?);
    let b = Csr::from_triplets([4, 5], &rows, &columns, GpuArray::from_slice(&[1, 2, 3, 4])?)?;
    assert_eq!((b.offsets().to_vec()?, b.rows().to_vec()?), (vec![0, 2, 2, 3, 3], vec![0, 0, 2]));
    assert_eq!((b.columns().to_vec()?, b.values().to_vec()?), (vec![0, 1, 4], vec![3, 2, 5]));
    Ok(())
}

#[test]
fn empty_matrices_and_symbolic_operands() -> Result<()> {
    for [rows, columns] in [[0, 0], [0, 3], [3, 0], [2, 3]] {
        let a = Csr::from_dense(Expr::full([rows, columns], 0))?;
        assert_eq!(a.matmul(Expr::full([columns], 1)).to_vec()?, vec![0; rows]);
        assert_eq!(a.transpose()?.to_dense().eval()?.shape(), [columns, rows]);
        assert_eq!(a.diagonal(0).to_vec()?, vec![0; rows.min(columns)]);
    }
    let a = Csr::from_dense(GpuArray::from_shape_slice([2, 2], &[0, 1, 2, 0])?)?;
    assert_eq!(a.matmul(Expr::full([2, 0], 1)).eval()?.shape(), [2, 0]);
    let apply =
        Function::new(|(values, x): (Expr<'static, i32>, Expr<'static, i32>)| a.matmul_with(values, a.matmul(x)))?;
    drop(a);
    assert_eq!(apply.call((&[10, 100], &[3, 4]))?.to_vec()?, [60, 400]);
    Ok(())
}

#[test]
fn parts_that_are_no_matrix_are_refused() -> Result<()> {
    let vector = |values: &[i64]| GpuArray::from_slice(values).unwrap();
    let parts = |offsets: &[i64], columns: &[i64]| Csr::from_parts([3, 4], vector(offsets), vector(columns), 1.0f32);
    refused(parts(&[0, 1, 2], &[0, 0]), &["from_parts", "4 offsets", "[3]"]);
    refused(parts(&[1, 1, 2, 2], &[0, 0]), &["from 1 to 2"]);
    refused(parts(&[0, 1, 2, 3], &[0, 0]), &["2 entries", "from 0 to 3"]);
    refused(parts(&[0, i64::MAX, i64::MIN, 2], &[0, 0]), &["fall", "row 1"]);
    for column in [4, -1, 1 << 32] {
        let error = refused(parts(&[0, 1, 2, 2], &[0, column]), &["entry 1", &format!("column {column}"), "4 columns"]);
        assert!(matches!(error, Error::Index { .. }));
    }
    refused(Csr::from_triplets([3, 4], vector(&[0, 3]), vector(&[0, 0]), 1), &["from_triplets", "row 3", "3 rows"]);
    refused(Csr::from_triplets([3, 4], vector(&[0]), vector(&[0, 0]), 1), &["2 columns", "[1]"]);
    refused(Csr::from_triplets([3, 4], vector(&[0]), vector(&[0]), vector(&[1, 2])), &["[1]", "[2]"]);
    refused(Csr::from_triplets([1 << 31, 4], vector(&[0]), vector(&[0]), 1), &["more than 2147483647"]);
    refused(Csr::from_dense(vector(&[1])), &["from_dense", "[1]"]);

    let a = parts(&[0, 1, 2, 2], &[0, 3])?;
    refused(a.matmul(Expr::full([3], 1.0)).eval(), &["matmul", "[3, 4]", "[3]"]);
    refused(a.matmul(1.0).eval(), &["matmul", "[]"]);
    refused(a.with_values(vector(&[1])), &["2 entries", "[1]"]);
    Ok(())
}

/// Each kernel on a few blocks, which is quick enough for compute-sanitizer.
#[test]
fn sanitizer_tour() -> Result<()> {
    let lengths = [vec![2; 400], vec![20_000], vec![0; 2000], vec![77]].concat();
    let a = with_rows(&lengths)?.0.with_values(1)?;
    for width in [1, 8] {
        let sums = a.matmul(GpuArray::<i32>::ones([COLUMNS, width])?).to_vec()?;
        assert!(sums.chunks(width).zip(&lengths).all(|(sums, &length)| sums == vec![length as i32; width]));
    }
    Ok(())
}
