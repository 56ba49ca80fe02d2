//! Each operation gives the right values, for any number of ranks.

use super::LONG;
use gpuarray::cuda_safe::Stream;
use gpuarray::prelude::*;
use gpuarray::{Communicator, Complex, Number, Order, Reduce, Result, World, bf16, f16};

pub(super) fn all(world: &World) -> Result<()> {
    let start = std::time::Instant::now();
    let mut ranks = Communicator::connect(world, LONG)?;
    assert_eq!((ranks.rank(), ranks.size()), (world.rank(), world.size()));
    type Part = fn(&mut Communicator) -> Result<()>;
    let parts: [(_, Part); 6] = [
        ("barrier", Communicator::barrier),
        ("reductions", reductions),
        ("dtypes", dtypes),
        ("moves", moves),
        ("messages", messages),
        ("streams", streams),
    ];
    for (name, part) in parts {
        println!("{name} at {:?}", start.elapsed());
        part(&mut ranks)?;
    }
    println!("dropping at {:?}", start.elapsed());
    Ok(())
}

/// The six elements that `rank` has.
fn held_by(rank: usize) -> Vec<i32> {
    (0..6).map(|at| (at - 2) * (rank as i32 + 1) + rank as i32).collect()
}

fn own(ranks: &Communicator) -> Result<GpuArray<i32>> {
    GpuArray::from_shape_slice([2, 3], &held_by(ranks.rank()))
}

fn combined(ranks: &Communicator, combine: fn(i32, i32) -> i32) -> Vec<i32> {
    (0..6).map(|at| (0..ranks.size()).map(|rank| held_by(rank)[at]).reduce(combine).unwrap()).collect()
}

fn reductions(ranks: &mut Communicator) -> Result<()> {
    let (own, sums, size) = (own(ranks)?, combined(ranks, i32::wrapping_add), ranks.size());
    assert_eq!(ranks.all_reduce(&own, Reduce::Sum)?.to_vec()?, sums);
    assert_eq!(ranks.all_reduce(&own, Reduce::Prod)?.to_vec()?, combined(ranks, i32::wrapping_mul));
    assert_eq!(ranks.all_reduce(&own, Reduce::Max)?.to_vec()?, combined(ranks, i32::max));
    assert_eq!(ranks.all_reduce(&own, Reduce::Min)?.to_vec()?, combined(ranks, i32::min));
    assert_eq!(ranks.all_reduce(ranks.rank() as f32, Reduce::Mean)?.item()?, (size - 1) as f32 / 2.0);
    assert_eq!(ranks.all_reduce(own.flatten()?.slice(s![1..])?, Reduce::Sum)?.to_vec()?, sums[1..]);
    assert_eq!(ranks.all_reduce(own.slice(s![..0])?, Reduce::Sum)?.shape(), [0, 3]);
    assert_eq!(own.to_vec()?, held_by(ranks.rank()));

    // Ranks agree on indices, not on the order in memory.
    let mut in_place = own.expr().eval_in(if ranks.rank() == 0 { Order::ColumnMajor } else { Order::RowMajor })?;
    ranks.all_reduce_in_place(&mut in_place, Reduce::Sum)?;
    assert_eq!(in_place.to_vec()?, sums);

    let scaled: Vec<i32> =
        (1..=size as i32).flat_map(|k| held_by(ranks.rank()).into_iter().map(move |x| x * k)).collect();
    let part = ranks.reduce_scatter(GpuArray::from_shape_slice([size, 2, 3], &scaled)?, Reduce::Sum)?;
    assert_eq!(part.shape(), [2, 3]);
    assert_eq!(part.to_vec()?, sums.iter().map(|x| x * (ranks.rank() as i32 + 1)).collect::<Vec<_>>());
    Ok(())
}

fn dtypes(ranks: &mut Communicator) -> Result<()> {
    fn check<T: Number>(ranks: &mut Communicator, reduce: Reduce, convert: fn(i32) -> T) -> Result<()> {
        let own: Vec<T> = held_by(ranks.rank()).into_iter().map(convert).collect();
        let combine = if reduce == Reduce::Sum { i32::wrapping_add } else { i32::max };
        let expected: Vec<T> = combined(ranks, combine).into_iter().map(convert).collect();
        assert_eq!(ranks.all_reduce(GpuArray::from_slice(&own)?, reduce)?.to_vec()?, expected, "{reduce:?}");
        Ok(())
    }
    // The values lie on both sides of the top bit, so a maximum shows the wrong signedness.
    check(ranks, Reduce::Max, |x| x as i8)?;
    check(ranks, Reduce::Max, |x| (x + 128) as u8)?;
    check(ranks, Reduce::Max, |x| x as i16)?;
    check(ranks, Reduce::Sum, |x| x as u16)?;
    check(ranks, Reduce::Max, |x| (1u32 << 31).wrapping_add_signed(x))?;
    check(ranks, Reduce::Max, i64::from)?;
    check(ranks, Reduce::Max, |x| (1u64 << 63).wrapping_add_signed(x.into()))?;
    check(ranks, Reduce::Sum, |x| f16::from_f32(x as f32))?;
    check(ranks, Reduce::Sum, |x| bf16::from_f32(x as f32))?;
    check(ranks, Reduce::Sum, f64::from)?;
    check(ranks, Reduce::Sum, |x| Complex::new(x as f32, -2.0 * x as f32))
}

fn moves(ranks: &mut Communicator) -> Result<()> {
    let (size, last) = (ranks.size(), ranks.size() - 1);
    let all = ranks.all_gather(own(ranks)?)?;
    assert_eq!((all.shape(), all.to_vec()?), (&[size, 2, 3][..], (0..size).flat_map(held_by).collect()));
    assert_eq!(ranks.all_gather(ranks.rank() == last)?.to_vec()?, (0..size).map(|k| k == last).collect::<Vec<_>>());

    for (root, order) in [(last, Order::RowMajor), (0, Order::ColumnMajor)] {
        let mut array = own(ranks)?.expr().eval_in(order)?;
        ranks.broadcast(&mut array, root)?;
        assert_eq!((array.order(), array.to_vec()?), (order, held_by(root)));
    }
    Ok(())
}

fn messages(ranks: &mut Communicator) -> Result<()> {
    let (rank, size) = (ranks.rank(), ranks.size());
    if rank == 0 {
        for from in 1..size {
            assert_eq!(ranks.receive::<i32>([2, 3], from)?.to_vec()?, held_by(from));
            ranks.send(GpuArray::<f64>::zeros([0])?, from)?;
        }
    } else {
        ranks.send(own(ranks)?, 0)?;
        assert!(ranks.receive::<f64>([0], 0)?.is_empty());
    }
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    assert_eq!(ranks.send_receive(own(ranks)?, next, previous)?.to_vec()?, held_by(previous));
    Ok(())
}

/// One stream makes a large array, a second reduces it, and a third reads the result.
fn streams(ranks: &mut Communicator) -> Result<()> {
    let length = if ranks.context().device().is_cpu() { 1 << 14 } else { 1 << 21 };
    let (making, reducing, positions) = (Stream::new()?, Stream::new()?, Expr::positions([length]));
    let mut large = making.with(|| (&positions + ranks.rank() as i64).eval())?;
    reducing.with(|| ranks.all_reduce_in_place(&mut large, Reduce::Max))?;
    assert!(large.to_vec()?.into_iter().eq((ranks.size() as i64 - 1..).take(length)));
    Ok(())
}
