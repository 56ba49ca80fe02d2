//! The temporary memory that large plans hold, and that sharing it changes no value.

use super::snapshots::array;
use super::{H100, SERIAL, plan_for};
use crate::prelude::*;
use crate::{Result, concatenate};

#[test]
fn work_in_chunks_holds_few_at_once() -> Result<()> {
    let (x, w) = (array::<f32>(&[40 * 4096, 8]), array::<f32>(&[8, 8192]));
    let chunks = || (0..40).map(|k| x.at(s![k * 4096..(k + 1) * 4096]).matmul(&w).max_axis(1));
    for facts in [H100, SERIAL] {
        plan_for(facts);
        for all in [concatenate(0, chunks()), chunks().sum(), chunks().map(|chunk| chunk.sum()).sum()] {
            // Each product takes 128 MiB.
            let plan = all.explain()?;
            assert!(plan.temporary_bytes() <= 400 << 20, "{plan}");
        }
    }
    Ok(())
}

#[test]
fn chunks_that_run_in_turn_give_the_same_values() -> Result<()> {
    // Each is stored, and takes 24 MiB.
    let (x, picks) = (GpuArray::from_slice(&[5i64, 7])?, GpuArray::from_slice(&[0, -1])?);
    let chunk = |k: i64| (x.at(s![0]) * k).broadcast([(3 << 20) + k as usize]).with_index(0, 0, x.at(s![1]) + k);
    let all = concatenate(0, (1..=5).map(|k| chunk(k).take(&picks).tile([k as usize]).sort().at(s![..1])));
    assert!(all.explain()?.temporary_bytes() <= 50 << 20, "{}", all.explain()?);
    assert_eq!(all.to_vec()?, [5, 9, 10, 11, 12]);
    Ok(())
}

#[test]
fn temporaries_after_a_target_is_written_share_their_memory() -> Result<()> {
    let x = GpuArray::from_slice(&Vec::from_iter(0..1000))?;
    let (mut a, mut b) = (GpuArray::<i32>::empty([1000])?, GpuArray::<i32>::empty([1000])?);
    let first = x.cumsum().cast::<i32>() % 7;
    let last = (0..20).fold(first.clone(), |h, _| h.cumsum().cast::<i32>() % 7);
    let plan = (&mut a, &mut b).explain_update(|_| (first.clone(), last.clone()))?;
    assert!(plan.temporary_bytes() <= 40_000, "{plan}");
    (&mut a, &mut b).update(|_| (first, last))?;
    let step = |h: Vec<i32>| (0..1000).map(|at| h[..=at].iter().sum::<i32>() % 7).collect::<Vec<_>>();
    let first = step(x.to_vec()?);
    assert_eq!(a.to_vec()?, first);
    assert_eq!(b.to_vec()?, (0..20).fold(first, |h, _| step(h)));
    Ok(())
}
