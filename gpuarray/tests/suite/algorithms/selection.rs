use super::{assert_same, draw};
use gpuarray::cuda_safe::{Context, Graph};
use gpuarray::prelude::*;
use gpuarray::{Error, Result};

#[test]
fn masks_of_any_length_and_density() -> Result<()> {
    for length in [0, 1, 31, 32, 33, 511, 512, 513, 2047, 2048, 2049, 16_384, 16_385, 40_001, 70_001] {
        for density in [0.0, 0.001, 0.5, 1.0] {
            let (x, mask) = (draw(length, |random| random.i32(..)), draw(length, |random| random.f32() < density));
            let positions: Vec<i64> = (0..length as i64).filter(|&at| mask[at as usize]).collect();
            let values: Vec<i32> = positions.iter().map(|&at| x[at as usize]).collect();
            let (x, mask) = (GpuArray::from_slice(&x)?, GpuArray::from_slice(&mask)?);
            assert_same(&x.filter(&mask)?.to_vec()?, &values, (length, density));
            assert_same(&mask.nonzero()?.to_vec()?, &positions, (length, density));
        }
    }
    Ok(())
}

#[test]
fn structs_rows_and_views() -> Result<()> {
    let points = GpuArray::from_slice(&[[1u16, 2, 3], [4, 5, 6], [7, 8, 9]])?;
    let mask = GpuArray::from_slice(&[true, false, true])?;
    assert_eq!(points.filter(&mask)?.to_vec()?, [[1, 2, 3], [7, 8, 9]]);

    let x = GpuArray::from_shape_slice([2, 3], &[1, 0, 3, 0, 5, 6])?;
    assert_eq!(x.t().filter(x.t().greater(1))?.to_vec()?, [5, 3, 6]);
    let columns = x.t().filter(&mask)?;
    assert_eq!((columns.shape(), columns.to_vec()?), (&[2, 2][..], vec![1, 0, 3, 6]));
    assert_eq!(x.filter(false)?.shape(), [0, 2, 3]);
    assert_eq!(mask.slice(s![1..])?.nonzero()?.to_vec()?, [1]);

    let indices = x.argwhere()?;
    assert_eq!((indices.shape(), indices.to_vec()?), (&[4, 2][..], vec![0, 0, 0, 2, 1, 1, 1, 2]));
    assert_eq!(Expr::from(true).argwhere()?.shape(), [1, 0]);

    let error = x.filter(&mask).unwrap_err().to_string();
    assert!(error.contains("filter: a mask of shape [3] does not match the leading axes of shape [2, 3]"), "{error}");
    Ok(())
}

#[test]
fn a_mask_that_was_never_written_is_still_a_mask() -> Result<()> {
    let mask = GpuArray::<bool>::empty([5000])?;
    let positions = mask.nonzero()?.to_vec()?;
    assert!(positions.is_sorted_by(|a, b| a < b) && positions.iter().all(|at| (0..5000).contains(at)));
    assert_eq!(mask.cumsum().to_vec()?[4999], positions.len() as i64);
    Ok(())
}

#[test]
fn unique_values_and_counts() -> Result<()> {
    let x = GpuArray::from_shape_slice([2, 4], &[2.0, f32::NAN, -0.0, 2.0, 0.0, f32::NAN, -1.0, 2.0])?;
    let (values, counts) = x.unique_counts()?;
    assert_eq!(format!("{:?}", values.to_vec()?), "[-1.0, -0.0, 2.0, NaN]");
    assert_eq!(format!("{:?}", x.unique()?.to_vec()?), "[-1.0, -0.0, 2.0, NaN]");
    assert_eq!(counts.to_vec()?, [1, 2, 3, 2]);

    for length in [0, 1, 9000] {
        let mut x = draw(length, |random| random.i32(..3000).rem_euclid(3000) as f32);
        let array = GpuArray::from_slice(&x)?;
        x.sort_by(f32::total_cmp);
        let (values, counts): (Vec<f32>, Vec<i64>) = x.chunk_by(f32::eq).map(|run| (run[0], run.len() as i64)).unzip();
        assert_same(&array.unique()?.to_vec()?, &values, length);
        assert_same(&array.unique_counts()?.1.to_vec()?, &counts, length);
    }
    Ok(())
}

#[test]
fn a_bad_index_is_reported_or_carried() -> Result<()> {
    let x = GpuArray::from_slice(&[1, 2, 3])?;
    let tainted = x.take(GpuArray::from_slice(&[0i64, 1, 7])?).eval()?;
    let is_bad = |result: Result<GpuArray<i32>>| matches!(result.and_then(|x| x.to_vec()), Err(Error::Index { .. }));
    assert!(is_bad(x.filter(tainted.greater(1))));
    assert!(is_bad(tainted.filter(x.greater(1))));
    assert!(is_bad(tainted.filter(x.greater(9))));
    assert!(is_bad(tainted.unique()));
    assert!(is_bad(tainted.sort().eval()));
    assert!(matches!(tainted.nonzero(), Err(Error::Index { .. })));
    Ok(())
}

#[test]
fn results_stay_in_the_context_of_their_source() -> Result<()> {
    let other = Context::current()?.device().create_context()?;
    let x = other.with(|| GpuArray::from_slice(&[3.0f32, 0.0, 3.0]))?;
    let (some, none) = (x.filter(Expr::positions([3]).equal(0))?, x.filter(Expr::positions([3]).equal(9))?);
    assert_eq!((some.to_vec()?, none.len()), (vec![3.0], 0));
    for context in [some.context(), none.context(), x.nonzero()?.context(), x.unique()?.context()] {
        assert_eq!(context, &other);
    }
    assert!(x.filter(GpuArray::from_slice(&[true; 3])?).is_err());
    Ok(())
}

#[test]
fn scans_and_sorts_replay_in_a_graph_and_a_filter_is_refused() -> Result<()> {
    let mut x = GpuArray::from_slice(&[0.0f32; 20_000])?;
    let graph = Graph::capture(|| x.sort().cumsum().eval())?;
    for limit in [5, 9] {
        let mut values = draw(20_000, |random| f32::from(random.i8(-limit..limit)));
        x.assign(&GpuArray::from_slice(&values)?)?;
        values.sort_by(f32::total_cmp);
        (1..values.len()).for_each(|at| values[at] += values[at - 1]);
        assert_same(&graph.launch()?.to_vec()?, &values, limit);
    }
    assert!(Graph::capture(|| x.nonzero()).is_err());
    Ok(())
}
