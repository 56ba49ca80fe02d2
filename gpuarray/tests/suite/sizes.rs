use crate::{alone, counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Index, MAX_RANK, Result};

#[test]
fn empty_arrays() -> Result<()> {
    let none = GpuArray::<f32>::zeros([0, 3])?;
    assert_eq!((&none + 1.0).eval()?.shape(), [0, 3]);
    assert_eq!((none.sum(), none.prod(), none.any(), none.all()).item()?, (0.0, 1.0, false, true));
    assert!(none.mean().item()?.is_nan());
    assert_eq!((none.sum_axis(0).to_vec()?, none.max_axis(1).to_vec()?), (vec![0.0; 3], vec![]));
    refused(none.max().item(), &["max", "no elements"]);
    refused(none.argmin_axis(0).eval(), &["argmin_axis", "[0, 3]"]);
    Ok(())
}

#[test]
fn no_axes_and_the_most_axes() -> Result<()> {
    let single = counting([]);
    assert_eq!(((&single + 2).sum(), single.argmax(), single.var()).item()?, (2, 0, 0.0));

    let mut shape = [1; MAX_RANK];
    shape.iter_mut().step_by(3).for_each(|extent| *extent = 2);
    let x = counting(shape);
    let bit_reversed: Vec<i32> = (0..2048u32).map(|i| (i.reverse_bits() >> 21) as i32).collect();
    assert_eq!(x.t().to_vec()?, bit_reversed);
    refused(x.insert_axis(0), &["insert_axis", "limit"]);
    refused(x.slice([Index::from(NewAxis)]), &["slice", "limit"]);
    Ok(())
}

#[test]
fn positions_past_32_bits() -> Result<()> {
    let far = Expr::positions([3, 1 << 33]).slice(s![.., ..;1 << 32]);
    assert_eq!(far.to_vec()?, (0..6).map(|k| k << 32).collect::<Vec<i64>>());
    assert_eq!((far.sum_axis(0).to_vec()?, far.argmax().item()?), (vec![6 << 32, 9 << 32], 5));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn argmax_past_2_to_the_31() -> Result<()> {
    alone(|_| {
        let mut bytes = GpuArray::<u8>::zeros([(1 << 31) + 8])?;
        bytes.slice_mut(s![-1])?.assign(1)?;
        assert_eq!(bytes.argmax().item()?, 2_147_483_655);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn every_skeleton_past_2_to_the_32_elements() -> Result<()> {
    // Both are multiples of 251, so every row and every column holds whole periods.
    let (rows, columns) = (251 * 4300, 251 * 16);
    let period = (0..251).sum::<u64>();
    alone(|_| {
        let (i, j) = (Expr::indices([rows, columns], 0), Expr::indices([rows, columns], 1));
        let pattern = ((i + j) % 251).cast::<u8>();
        let x = pattern.eval()?;
        assert!(x.len() > 1 << 32);
        assert_eq!(x.slice(s![-1, -2..])?.to_vec()?, [248, 249]);
        assert_eq!(x.sum().item()?, period * 16 * rows as u64);
        assert!((x.sum_axis(0).equal(period * 4300).all() & x.sum_axis(1).equal(period * 16).all()).item()?);
        assert!(x.t().copy()?.equal(pattern.t()).all().item()?);
        assert!((x.max_axis(1).insert_axis(1) - &x).eval()?.equal(250 - &pattern).all().item()?);
        assert_eq!(x.take(x.len() as i64 - 1).item()?, 249);
        Ok(())
    })
}

/// Odd rows of bytes, in `periods` x 251 rows. Every row and every column holds whole periods of 0..251.
fn odd_rows_of_bytes(periods: usize) -> Result<()> {
    let (rows, columns) = (251 * periods, 251 * 133);
    let (i, j) = (Expr::indices([rows, columns], 0), Expr::indices([rows, columns], 1));
    let pattern = ((i + j) % 251).cast::<u8>();
    let (x, each) = (pattern.eval()?, 133 * rows as i64);
    let stencil = |x: Expr<'_, u8>| (x.slice(s![2.., 1..]) ^ x.slice(s![..-2, ..-1])).eval();
    assert!(stencil(x.expr())?.equal(&stencil(pattern.clone())?).all().item()?);
    assert!(x.flip(1)?.copy()?.equal(pattern.flip(1)).all().item()?);
    assert!(x.sum_axis(1).equal(133 * (0..251).sum::<u64>()).all().item()?);
    assert!((x.max_axis(1).insert_axis(1) - &x).eval()?.equal(250 - &pattern).all().item()?);
    let (short, steps) = ([x.len() / 7, 7], GpuArray::from_slice(&[1, 2, 3, 4, 5, 6, 7])?);
    assert!((x.reshape(short)? + &steps).eval()?.equal(pattern.reshape(short) + &steps).all().item()?);
    assert_eq!(x.bincount(251).to_vec()?, [each; 251]);
    assert!((x.var().item()? - 5250.0).abs() < 1e-6);
    Ok(())
}

#[test]
fn odd_rows_of_bytes_in_every_skeleton() -> Result<()> {
    odd_rows_of_bytes(1)
}

#[test]
#[ignore = "needs a GPU"]
fn odd_rows_of_bytes_past_2_to_the_32_elements() -> Result<()> {
    alone(|_| odd_rows_of_bytes(513))
}

#[test]
fn sums_of_narrow_integers_are_exact_on_both_sides_of_32_bits() -> Result<()> {
    for len in [1 << 15, (1 << 15) + 1, (1 << 16) + 2] {
        assert_eq!(GpuArray::full([2, len], u16::MAX)?.sum_axis(1).to_vec()?, [len as u64 * 0xffff; 2]);
        assert_eq!(GpuArray::full([len, 2], i16::MIN)?.sum_axis(0).to_vec()?, [len as i64 * -0x8000; 2]);
    }
    for len in [1 << 23, (1 << 24) + (1 << 17)] {
        assert_eq!(GpuArray::full([len], u8::MAX)?.sum().item()?, len as u64 * 0xff);
        assert_eq!(GpuArray::full([len], i8::MIN)?.sum().item()?, len as i64 * -0x80);
    }
    Ok(())
}
