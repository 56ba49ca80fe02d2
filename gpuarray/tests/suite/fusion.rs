use crate::{alone, counting, refused};
use gpuarray::prelude::*;
use gpuarray::{MAX_NODES, Plan, Result};
use std::collections::HashSet;

fn distinct(plans: &[Plan]) -> usize {
    plans.iter().flat_map(Plan::sources).collect::<HashSet<_>>().len()
}

#[test]
fn an_expression_is_one_kernel_and_allocates_only_its_results() -> Result<()> {
    alone(|context| {
        let (m, row) = (counting([4, 8]), counting([8]));
        let shared = (&m * 3 + &row).cast::<f32>().sqrt();
        let both = (&shared + 1.0, shared.less(2.0));
        let plan = both.clone().explain()?;
        assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0));
        assert_eq!(format!("{plan:#}").matches("= sqrt_f32(").count(), 1);
        let before = context.pool_stats().allocations;
        both.eval()?;
        assert_eq!(context.pool_stats().allocations - before, 2);
        Ok(())
    })
}

#[test]
fn new_scalars_lengths_and_offsets_compile_nothing() -> Result<()> {
    let mut x = counting([4096]);
    let (mut sums, mut totals) = (Vec::new(), Vec::new());
    for k in 2..300 {
        let part = x.slice(s![16 * (k % 7)..])?.slice(s![..k * 13])?;
        sums.push((&part + k).explain()?);
        totals.push(part.sum().explain()?);
    }
    assert_eq!((distinct(&sums), distinct(&totals)), (1, 1));
    (0..1000).try_for_each(|k| x.update(|x| x + k))?;
    assert_eq!(x.min().item()?, 499_500);
    Ok(())
}

#[test]
fn a_deep_expression_is_split_into_few_distinct_kernels() -> Result<()> {
    // A small stack shows that nothing recurses by the expression's depth, its drop included.
    let deep = || {
        let x = counting([3]);
        let sum = (0..100_000).fold(x.expr(), |sum, _| sum + &x);
        assert!(distinct(&[sum.explain()?]) <= 3);
        assert_eq!(sum.to_vec()?, [0, 100_001, 200_002]);
        Ok(())
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(deep).unwrap().join().unwrap()
}

#[test]
fn a_wide_expression_is_split_into_few_distinct_kernels() -> Result<()> {
    let arrays: Vec<_> = (0..1000).map(|k| GpuArray::from_slice(&[k, 1])).collect::<Result<_>>()?;
    let sum = arrays.iter().map(GpuArray::expr).reduce(|sum, array| sum + array).unwrap();
    assert!(distinct(&[sum.explain()?]) <= 3);
    assert_eq!(sum.to_vec()?, [499_500, 1000]);
    let joined = gpuarray::concatenate(0, &arrays);
    assert!(distinct(&[joined.explain()?]) <= 3);
    assert_eq!(joined.to_vec()?, (0..1000).flat_map(|k| [k, 1]).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn shared_work_does_not_multiply() -> Result<()> {
    let x = counting([400]);
    let doubled = (0..200).fold(x.expr(), |e, _| &e + &e);
    let smoothed = (0..100).fold(x.expr(), |e, _| e.slice(s![2..]).maximum(e.slice(s![..-2])));
    let lowered = (0..100).fold(x.expr(), |e, _| &e - e.min() + 1);
    assert!(
        doubled.explain()?.kernels() == 1 && smoothed.explain()?.kernels() <= 50 && lowered.explain()?.kernels() <= 200
    );
    assert_eq!(smoothed.to_vec()?, (200..400).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn an_expression_past_the_limit_is_refused() {
    let x = counting([3]);
    refused((0..MAX_NODES).fold(x.expr(), |e, _| -e).eval(), &["limit", &MAX_NODES.to_string()]);
}

#[test]
fn all_pairs_of_100_000_bodies_are_never_stored() -> Result<()> {
    let bodies = GpuArray::<f32>::empty([100_000, 3])?;
    let apart = bodies.insert_axis(0)? - bodies.insert_axis(1)?;
    let pull = ((&apart * &apart).sum_axis(2) + 0.01).pow(-1.5).insert_axis(2);
    assert!((apart * pull).sum_axis(1).explain()?.temporary_bytes() < 20 << 20);
    Ok(())
}

#[test]
fn reductions_repeat_bit_for_bit_and_keep_small_terms() -> Result<()> {
    let x = (Expr::positions([3_000_001]).cast::<f32>() * 0.37).sin().eval()?;
    let sums: HashSet<u32> = (0..10).map(|_| x.sum().item().map(f32::to_bits)).collect::<Result<_>>()?;
    assert_eq!(sums.len(), 1);
    assert_eq!(Expr::full([2, 1 << 25], 1.0f32).mean_axis(1).max().item()?, 1.0);
    for total in GpuArray::full([1 << 20, 4], 0.1f32)?.sum_axis(0).to_vec()? {
        assert!((total / 104_857.6 - 1.0).abs() < 1e-5, "{total}");
    }
    Ok(())
}
