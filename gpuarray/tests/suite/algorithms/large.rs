//! Sizes that only a GPU handles in good time. The data comes from formulas, so the device checks its own results.

use gpuarray::prelude::*;
use gpuarray::{Result, Running};

const PAST_32_BITS: usize = (1 << 32) + 1000;

fn all(truths: Expr<'_, bool>) -> Result<()> {
    assert!(truths.all().item()?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_scan_along_short_rows_past_32_bits() -> Result<()> {
    let shape = [PAST_32_BITS / 7, 7];
    let weight = Expr::indices(shape, 0) % 251;
    let sums = weight.cast::<u8>().cumsum_axis(1).eval()?;
    all(sums.cast::<i64>().equal(&weight * (Expr::indices(shape, 1) + 1)))
}

#[test]
#[ignore = "needs a GPU"]
fn one_row_and_few_columns_past_32_bits() -> Result<()> {
    // It rises in 251 steps.
    let stairs = Expr::positions([PAST_32_BITS]) / (PAST_32_BITS / 250) as i64;
    let is_step = (Expr::positions([PAST_32_BITS]) % (PAST_32_BITS / 250) as i64).equal(0);
    let spikes = is_step.select(&stairs, 0).cast::<u8>().eval()?;
    all(spikes.cummax().cast::<i64>().equal(&stairs))?;
    let steps: Vec<i64> = (1..=250).map(|step| step * (PAST_32_BITS / 250) as i64).collect();
    assert_eq!(spikes.nonzero()?.to_vec()?, steps);

    let (pairs, stairs) = ([PAST_32_BITS / 2, 2], stairs.cast::<u8>().eval()?);
    let last = stairs.reshape(pairs)?.cummax_with(0, Running::ReverseInclusive);
    all(last.equal(250))?;
    all(stairs.reshape(pairs)?.cummax_axis(0).flatten().equal(&stairs))?;
    assert_eq!(stairs.searchsorted(250).item()?, steps[249]);
    all(stairs.flip(0)?.sort().equal(&stairs))
}

#[test]
#[ignore = "needs a GPU"]
fn long_sums_are_exact_and_repeat() -> Result<()> {
    assert_eq!(GpuArray::<f32>::ones([1 << 25])?.cumsum().slice(s![-1]).item()?, 33_554_432.0);
    for shape in [[1, (1 << 27) + 3], [3, 40_000_001], [1001, 100_003]] {
        let column = Expr::indices(shape, 1);
        all(column.cumsum_axis(1).equal(&column * (&column + 1) / 2))?;
        all(column.t().cumsum_with(0, Running::Exclusive).t().equal(&column * (&column - 1) / 2))?;
        let after = Expr::full(shape, true).cumsum_with(1, Running::ReverseExclusive);
        all((after + &column).equal(shape[1] as i64 - 1))?;
    }
    let x = Expr::positions([1 << 27]).cast::<f32>().sin().eval()?;
    let first = x.cumsum().eval()?;
    (0..20).try_for_each(|_| all(x.cumsum().equal(&first)))
}

#[test]
#[ignore = "needs a GPU"]
fn large_sorts_are_stable() -> Result<()> {
    // Each length is prime, so a multiple of the index, modulo the length, shuffles the row.
    for shape in [[1, 100_000_007], [1_000_000, 13], [100_000, 997], [3001, 10_007]] {
        let (column, length) = (Expr::indices(shape, 1), shape[1] as i64);
        let shuffled = (&column * 48_271_121 + Expr::indices(shape, 0)) % length;
        all(((&shuffled - 5).cast::<f64>().sort() + 5.0).cast::<i64>().equal(&column))?;

        let tied = (&shuffled / 3 - 2).cast::<f32>().eval()?;
        let (sorted, order) = (tied.sort().eval()?, tied.argsort().eval()?);
        all(sorted.equal((&column / 3 - 2).cast::<f32>()))?;
        all(tied.take(&order + Expr::indices(shape, 0) * length).equal(&sorted))?;
        let (before, after) = (s![.., ..-1], s![.., 1..]);
        all(sorted.slice(before)?.less(sorted.slice(after)?) | order.slice(before)?.less(order.slice(after)?))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_row_too_long_for_32_bit_counts() -> Result<()> {
    // Two halves, each of which counts up in steps that 2^14 elements share.
    let (half, position) = (1i64 << 29, Expr::positions([1 << 30]));
    let order = ((&position % half) >> 14).cast::<u16>().argsort().eval()?;
    all(order.equal((&position >> 15 << 14) + (&position >> 14 & 1) * half + (&position & 0x3fff)))
}
