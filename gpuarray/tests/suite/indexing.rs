use crate::{alone, counting, refused};
use gpuarray::cuda_safe::{Device, Graph};
use gpuarray::prelude::*;
use gpuarray::{Error, Result};

#[test]
fn indices_of_any_shape_and_type() -> Result<()> {
    let (m, picks) = (counting([2, 3]), GpuArray::from_shape_slice([2, 2], &[0i8, -1, 1, 1])?);
    assert_eq!(m.t().take(&picks).to_vec()?, [0, 5, 3, 3]);
    let columns = m.take_axis(-1, &picks);
    assert_eq!((columns.shape()?, columns.to_vec()?), (&[2, 2, 2][..], vec![0, 2, 1, 1, 3, 5, 4, 4]));
    assert_eq!(m.take_axis(0, 1u64).to_vec()?, [3, 4, 5]);
    Ok(())
}

#[test]
fn each_line_takes_its_own_indices() -> Result<()> {
    let m = counting([2, 3]);
    let picks = GpuArray::from_shape_slice([2, 2], &[2i8, -3, 1, 1])?;
    assert_eq!(m.take_along_axis(-1, &picks).to_vec()?, [2, 0, 4, 4]);
    assert_eq!((m.t() * 2).take_along_axis(0, picks.t()).to_vec()?, [4, 8, 0, 8]);
    // Either side broadcasts.
    assert_eq!(m.take_along_axis(1, picks.slice(s![..1])?).to_vec()?, [2, 0, 5, 3]);
    assert_eq!(m.slice(s![1..])?.take_along_axis(1, &picks).to_vec()?, [5, 3, 4, 4]);
    assert_eq!(m.take_along_axis(1, &picks).explain()?.temporary_bytes(), 0);

    let mut in_place = counting([2, 3]);
    in_place.update(|x| x.take_along_axis(1, 2 - &x % 3))?;
    assert_eq!(in_place.to_vec()?, [2, 1, 0, 5, 4, 3]);

    // Index 3 of the first row would lie inside the array.
    refused(m.take_along_axis(1, &picks + 1).to_vec(), &["index 3", "length 3"]);
    refused(counting([2, 0]).take_along_axis(1, &picks).to_vec(), &["length 0"]);
    refused(m.take_along_axis(0, &picks).eval(), &["take_along_axis", "[2, 2]", "[2, 3]"]);
    refused(m.take_along_axis(1, picks.slice(s![0])?).eval(), &["take_along_axis", "as many axes"]);
    refused(m.take_along_axis(2, &picks).eval(), &["take_along_axis", "axis 2"]);
    assert_eq!(m.take_along_axis(1, picks.slice(s![.., ..0])?).eval()?.shape(), [2, 0]);
    Ok(())
}

#[test]
fn scatters_write_rows_in_place() -> Result<()> {
    alone(|context| {
        let (mut m, rows) = (GpuArray::<i32>::zeros([10_000, 2])?, GpuArray::from_slice(&[1, -1, 1])?);
        m.put(rows.slice(s![..2])?, counting([2, 2]))?;
        m.t_mut().t_mut().scatter_add(&rows, 10)?;
        assert!(context.pool_stats().peak_in_use < 2 * 80_000);
        assert_eq!((m.slice(s![..2])?.to_vec()?, m.slice(s![-1])?.to_vec()?), (vec![0, 0, 20, 21], vec![12, 13]));
        Ok(())
    })
}

#[test]
fn counts_and_segments() -> Result<()> {
    let labels = (&counting([3000]) % 3).eval()?;
    assert_eq!(labels.bincount(4).to_vec()?, [1000, 1000, 1000, 0]);
    assert_eq!(counting([3, 2]).segment_sum(labels.slice(s![..3])? / 2, 2).to_vec()?, [2, 4, 4, 5]);
    let mut bytes = GpuArray::<u8>::zeros([3])?;
    bytes.scatter_add(&labels, 1)?;
    assert_eq!(bytes.to_vec()?, [(1000 % 256) as u8; 3]);
    assert_eq!(counting([0]).bincount(2).to_vec()?, [0, 0]);
    refused((&labels - 1).bincount(4).to_vec(), &["bincount", "index -1"]);
    Ok(())
}

#[test]
fn a_bad_index_travels_with_the_result() -> Result<()> {
    let x = counting([3]);
    let bad = x.take(&x + 1).eval()?;
    let good = x.take(&x + 0).eval()?;
    let words = ["take", "index 3", "length 3"];
    assert!(matches!(refused(bad.to_vec(), &words), Error::Index { .. }));
    refused((&good + &bad).eval()?.sum().item(), &words);
    refused((bad.min(), x.max()).item(), &words);
    refused(bad.to_vec_async()?.wait(), &words);
    refused(bad.to_device(&Device::cpu()?)?.to_vec(), &words);
    assert!(bad.to_string().contains("index 3"));

    let mut target = counting([4]);
    target.slice_mut(s![1..])?.assign(&bad)?;
    target.slice_mut(s![1..])?.assign(&good)?;
    refused(target.to_vec(), &words);
    target.assign(7)?;
    assert_eq!((target.to_vec()?, good.to_vec()?), (vec![7; 4], vec![0, 1, 2]));
    Ok(())
}

#[test]
fn a_bad_index_is_found_among_many_flags() -> Result<()> {
    let x = counting([3]);
    let parts: Vec<_> = (0..20).map(|k| x.take(&x + i32::from(k == 2)).eval()).collect::<Result<_>>()?;
    refused(parts.iter().fold(x.expr(), |sum, part| sum + part).to_vec(), &["index 3"]);
    Ok(())
}

#[test]
fn a_bad_index_outlives_later_replays_of_a_graph() -> Result<()> {
    let (x, mut index, mut total) = (counting([3]), GpuArray::from_slice(&[3])?, counting([1]));
    let step = Graph::capture(|| total.update(|total| total + x.take(&index)))?;
    step.launch()?;
    index.fill(0)?;
    step.launch()?;
    refused(total.to_vec(), &["index 3"]);

    // Starting afresh clears it, and the graph can set it again, for that array and not for an earlier copy.
    total.fill(0)?;
    step.launch()?;
    let copy = total.copy()?;
    index.fill(9)?;
    step.launch()?;
    refused(total.to_vec(), &["index 9"]);
    assert_eq!(copy.to_vec()?, [0]);
    Ok(())
}

#[test]
fn a_graph_sees_the_flag_of_its_input_change() -> Result<()> {
    let x = counting([3]);
    let mut batch = x.take(1).eval()?;
    let step = Graph::capture(|| (&batch + 1).eval())?;
    batch.assign(x.take(9))?;
    refused(step.launch()?.item(), &["index 9"]);
    Graph::capture(|| batch.fill(0))?;
    refused(batch.item(), &["index 9"]);
    batch.assign(x.take(2))?;
    assert_eq!(step.launch()?.item()?, 3);
    Ok(())
}

#[test]
fn extreme_indices_touch_nothing() -> Result<()> {
    let mut x = counting([3]);
    refused(x.take(u64::MAX).item(), &["out of range"]);
    refused(x.take(i64::MIN).item(), &["-9223372036854775808"]);
    refused(counting([0]).take(0).item(), &["length 0"]);
    x.put(-4, 9)?;
    refused(x.to_vec(), &["put", "index -4"]);
    let mut none = counting([0]);
    none.put(0, 9)?;
    refused(none.to_vec(), &["put", "length 0"]);
    Ok(())
}

#[test]
fn a_graphs_output_holds_no_index_error_before_its_first_launch() -> Result<()> {
    let (x, bad) = (counting([4]), GpuArray::from_slice(&[9])?);
    let graph = gpuarray::cuda_safe::Graph::capture(|| (x.take(&bad), x.take(&bad) + 1).eval())?;
    assert_eq!([graph.output().0.to_vec()?.len(), graph.output().1.to_vec()?.len()], [1, 1]);
    refused(graph.launch()?.1.to_vec(), &["index 9"]);
    Ok(())
}
