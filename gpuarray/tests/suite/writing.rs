use crate::{alone, counting};
use gpuarray::Result;
use gpuarray::cuda_safe::{Graph, PinnedBuffer, Stream};
use gpuarray::prelude::*;

#[test]
fn reads_at_the_same_index_run_in_place() -> Result<()> {
    alone(|context| {
        let (mut x, mut y) = (counting([5000]), counting([5000]));
        let before = context.pool_stats().allocations;
        x.update(|x| x * 2 + &y)?;
        (&mut x, &mut y).update(|(x, y)| (y.clone(), x - y))?;
        x += &y;
        x.copy_within(s![..100], s![100..200])?;
        assert_eq!(context.pool_stats().allocations, before);
        let expected: Vec<i32> = (0..5000).map(|i| 3 * if (100..200).contains(&i) { i - 100 } else { i }).collect();
        assert_eq!(x.to_vec()?, expected);
        Ok(())
    })
}

#[test]
fn the_right_side_is_evaluated_first() -> Result<()> {
    let n = 9000;
    let mut x = counting([n as usize]);
    x.copy_within(s![..-1], s![1..])?;
    assert_eq!(x.to_vec()?, (0..n).map(|i| (i - 1).max(0)).collect::<Vec<_>>());

    let mut x = counting([n as usize]);
    x.update(|x| x.take(n - 1 - &x) - x.slice(s![1]) + x.max())?;
    assert_eq!(x.to_vec()?, (0..n).map(|i| (n - 1 - i) - 1 + (n - 1)).collect::<Vec<_>>());

    // The second has another shape, so it runs in a later kernel, and must still see the old first.
    let (mut matrix, mut row) = (counting([2, 3]), counting([3]));
    (&mut matrix, &mut row).update(|(matrix, row)| (&matrix * &row, matrix.slice(s![1]) + row))?;
    assert_eq!((matrix.to_vec()?, row.to_vec()?), (vec![0, 1, 4, 0, 4, 10], vec![3, 5, 7]));

    let mut x = counting([4]);
    let (head, tail) = x.split_at_mut(0, 2)?;
    (head, tail).update(|(head, tail)| (tail.flip(0), head))?;
    assert_eq!(x.to_vec()?, [3, 2, 0, 1]);
    Ok(())
}

#[test]
fn host_values_go_into_any_layout() -> Result<()> {
    let mut m = GpuArray::<i32>::zeros([2, 3])?;
    m.t_mut().copy_from_slice(&[0, 3, 1, 4, 2, 5])?;
    assert_eq!(m.to_vec()?, [0, 1, 2, 3, 4, 5]);
    m.slice_mut(s![0, ..;-1])?.copy_from_pinned(&PinnedBuffer::from_slice(&[7, 8, 9])?)?;
    m.slice_mut(s![1, 1..])?.copy_from_slice(&[-1, -2])?;
    m.slice_mut(s![1, ..1])?.fill(0)?;
    assert_eq!(m.to_vec()?, [9, 8, 7, 0, -1, -2]);
    Ok(())
}

#[test]
fn halves_are_written_from_two_threads_and_streams() -> Result<()> {
    let mut x = counting([2, 50_000]);
    let halves = x.split_at_mut(0, 1)?;
    std::thread::scope(|threads| {
        let work =
            |mut half: ViewMut<'_, i32>| Stream::new()?.with(|| (0..20).try_for_each(|_| half.update(|x| x + 1)));
        [halves.0, halves.1]
            .map(|half| threads.spawn(move || work(half)))
            .into_iter()
            .try_for_each(|t| t.join().unwrap())
    })?;
    assert_eq!(x.to_vec()?, (20..100_020).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_graph_replays_temporaries_and_reductions() -> Result<()> {
    let mut x = counting([40_000]);
    let step = Graph::capture(|| {
        x.update(|x| x.flip(0) + x.min() + 1)?;
        x.max().eval()
    })?;
    let maxima = [step.launch()?.item()?, step.launch()?.item()?, step.launch()?.item()?];
    assert_eq!(maxima, [40_000, 40_002, 40_006]);
    assert_eq!(x.slice(s![..2])?.to_vec()?, [40_006, 40_005]);
    Ok(())
}

#[test]
#[should_panic(expected = "add: shapes [3] and [2] do not broadcast")]
fn assigning_operators_panic_on_a_shape_error() {
    let mut x = counting([3]);
    x += &counting([2]);
}
