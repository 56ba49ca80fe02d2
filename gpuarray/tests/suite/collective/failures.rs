//! Ranks that disagree, die or get stuck.

use super::LONG;
use super::launching::kill;
use crate::refused;
use gpuarray::cuda_safe::Graph;
use gpuarray::prelude::*;
use gpuarray::{Communicator, Complex, Error, Reduce, Result, World};
use std::time::{Duration, Instant};

pub(super) fn disagreements(world: &World) -> Result<()> {
    let (mut ranks, rank) = (Communicator::connect(world, LONG)?, world.rank());
    let (mut x, other) = (GpuArray::from_slice(&[1.0f32; 6])?, 1 - rank);
    let lengths = ranks.all_reduce(x.slice(s![..3 + 3 * rank as isize])?, Reduce::Sum);
    refused(lengths, &["all_reduce", "disagree", "3 f32", "6 f32"]);
    refused(ranks.all_gather(x.reshape([2 + rank, 3 - rank])?), &["[2, 3]", "[3, 2]"]);
    refused(ranks.all_reduce(&x, [Reduce::Sum, Reduce::Max][rank]), &["Sum", "Max"]);
    refused(ranks.broadcast(&mut x, rank), &["from rank 0", "from rank 1"]);
    refused(ranks.send(&x, other), &["sends 6 f32", "expects nothing"]);
    let elsewhere = world.device()?.create_context()?.with(|| GpuArray::from_slice(&[1.0f32; 6]))?;
    let bad_index = x.take(GpuArray::from_slice(&[0, 1, 2, 3, 4, 6 * rank as i32])?).eval()?;
    if rank == 0 {
        refused(ranks.all_gather(&x), &["6 f32", "6 i32"]);
        refused(ranks.barrier(), &["barrier", "all_reduce"]);
        refused(ranks.send(&x, 1), &["6 f32", "7 f32"]);
        refused(ranks.send(&x, 1), &["rank 1 sends 6 f32", "expects 6 f32"]);
        refused(ranks.all_gather(&x), &["rank 1 has an error", "the array lives in"]);
        refused(ranks.receive::<f32>([6], 1), &["an error", "index 6"]);
    } else {
        refused(ranks.all_gather(x.reinterpret::<i32>()?), &["6 f32", "6 i32"]);
        refused(ranks.all_reduce(&x, Reduce::Sum), &["barrier", "all_reduce"]);
        refused(ranks.receive::<f32>([7], 0), &["6 f32", "7 f32"]);
        refused(ranks.send_receive(&x, 0, 0), &["rank 0 sends 6 f32", "expects nothing"]);
        refused(ranks.all_gather(&elsewhere), &["all_gather", "to_context"]);
        assert!(matches!(ranks.send(&bad_index, 0), Err(Error::Index { .. })));
    }
    // A rank that said nothing here would meet this call with its next one.
    if rank == 0 {
        refused(ranks.send_receive(&x, 2, 1), &["no rank 2"]);
        x.context().trim_pool()?;
        x.context().set_pool_limit(Some(0));
        assert!(matches!(ranks.all_reduce(&x, Reduce::Sum), Err(Error::OutOfMemory { .. })));
        assert!(matches!(ranks.receive::<f32>([6], 1), Err(Error::OutOfMemory { .. })));
        x.context().set_pool_limit(None);
    } else {
        refused(ranks.send(&x, 0), &["an error", "no rank 2"]);
        refused(ranks.all_reduce(&x, Reduce::Sum), &["rank 0 has an error", "memory"]);
        refused(ranks.send(&x, 0), &["an error", "memory"]);
    }

    refused(ranks.all_reduce(1, Reduce::Mean), &["Mean", "i32"]);
    refused(ranks.all_reduce(Complex::new(1.0f32, 0.0), Reduce::Prod), &["Prod", "not defined"]);
    refused(ranks.reduce_scatter(&x, Reduce::Sum), &["reduce_scatter", "[6]", "length 2"]);
    refused(ranks.broadcast(&mut x, 2), &["no rank 2"]);
    refused(ranks.send(&x, 2), &["no rank 2"]);
    refused(ranks.send(&x, rank), &["itself"]);
    assert!(matches!(Graph::capture(|| ranks.all_gather(&x)), Err(Error::Capture { .. })));

    assert_eq!(ranks.all_reduce(&x, Reduce::Sum)?.to_vec()?, [2.0; 6]);
    assert_eq!(ranks.send_receive(rank as u8, other, other)?.item()?, other as u8);
    Ok(())
}

/// Rank 0 sends to 1, and 1 to 2, which expects something else.
pub(super) fn one_bad_link(world: &World) -> Result<()> {
    let (mut ranks, rank) = (Communicator::connect(world, LONG)?, world.rank());
    match rank {
        0 => ranks.send(7u8, 1)?,
        1 => _ = refused(ranks.send_receive(8u8, 2, 0), &["rank 2", "1 u8", "1 i64"]),
        _ => _ = refused(ranks.receive::<i64>([], 1), &["rank 1", "1 u8", "1 i64"]),
    }
    assert_eq!(ranks.send_receive(rank as i64, (rank + 1) % 3, (rank + 2) % 3)?.item()?, (rank as i64 + 2) % 3);
    Ok(())
}

/// Rank 1 stops after one collective. Returns the error of rank 0's next.
fn lose_rank_1(world: &World, timeout: Duration, is_killed: bool) -> Result<String> {
    let (mut ranks, x) = (Communicator::connect(world, LONG)?, GpuArray::from_slice(&[1.0f32; 1000])?);
    assert_eq!(ranks.all_reduce(&x, Reduce::Sum)?.to_vec()?, [2.0; 1000]);
    if world.rank() == 1 {
        // It may still have to send its half of that.
        std::thread::sleep(Duration::from_millis(300));
        is_killed.then(|| kill(1));
        loop {
            std::thread::park();
        }
    }
    ranks.set_timeout(timeout);
    let start = Instant::now();
    let outcome = ranks.all_reduce(&x, Reduce::Sum);
    println!("after {:?}: {:?}", start.elapsed(), outcome.as_ref().err());
    let error = refused(outcome, &["all_reduce"]);
    assert!(matches!(error, Error::Library { .. }));
    refused(ranks.barrier(), &["barrier", "ended", &error.to_string()]);
    assert_eq!((&x + &x).to_vec()?, [2.0; 1000], "the stream should go on");
    kill(1);
    Ok(error.to_string())
}

pub(super) fn killed_rank(world: &World) -> Result<()> {
    let error = lose_rank_1(world, Duration::from_secs(5), true)?;
    // Whether NCCL notices depends on its transport. The stand-in always does.
    assert!(error.contains("NCCL reports") || (error.contains("timed out") && !world.device()?.is_cpu()), "{error}");
    Ok(())
}

pub(super) fn stuck_rank(world: &World) -> Result<()> {
    let error = lose_rank_1(world, Duration::from_secs(1), false)?;
    assert!(error.contains("timed out after 1s"), "{error}");
    Ok(())
}
