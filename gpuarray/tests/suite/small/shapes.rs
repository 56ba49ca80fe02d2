use super::{assert_one_pass, read};
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Function, Result, broadcast_arrays, broadcast_shapes, meshgrid, meshgrid_ij};

#[test]
fn parts_cover_the_axis() -> Result<()> {
    let x = counting([7]);
    let values = |parts: Vec<Expr<i32>>| parts.iter().map(|part| part.to_vec().unwrap()).collect::<Vec<_>>();
    assert_eq!(values(x.array_split(0, 3)?), [vec![0, 1, 2], vec![3, 4], vec![5, 6]]);
    assert_eq!(values(x.split_before(-1, [1, 1, 7])?), [vec![0], vec![], vec![1, 2, 3, 4, 5, 6], vec![]]);
    assert_eq!(values(counting([2, 2]).split(0, 2)?), [[0, 1], [2, 3]]);
    assert_eq!(values(counting([3, 2]).unstack_all(0)?), [[0, 1], [2, 3], [4, 5]]);
    assert_eq!(values(counting([0]).split(0, 2)?), [[0; 0]; 2]);

    refused(x.split(0, 2), &["split", "length 7", "array_split", "shapes.rs"]);
    refused(x.split(0, 0), &["split", "0 parts", "shapes.rs"]);
    refused(x.array_split(0, usize::MAX), &["array_split", "parts"]);
    refused(x.split_before(0, [3, 2]), &["split_before", "3..2"]);
    refused(x.split_before(0, [8]), &["split_before", "0..8", "length 7"]);
    refused(x.unstack::<2>(0).eval(), &["unstack", "[7]", "length 2", "shapes.rs"]);
    refused(x.unstack_all(1), &["unstack_all", "axis 1", "shapes.rs"]);
    Ok(())
}

#[test]
fn grids_store_nothing() -> Result<()> {
    let [x, y, z] = meshgrid([counting([2]), counting([3]), counting([4])]);
    assert_eq!([x.shape()?, y.shape()?, z.shape()?], [[3, 2, 4]; 3]);
    assert_one_pass(&(x * y + z))?;
    assert_eq!(meshgrid_ij([counting([2, 2]), counting([0])])[1].shape()?, [4, 0]);
    assert_eq!(meshgrid([counting([2])])[0].to_vec()?, [0, 1]);
    assert_eq!(broadcast_arrays([counting([2, 1]), counting([3])])[1].shape()?, [2, 3]);
    assert_eq!(broadcast_shapes(&[&[2, 1], &[], &[5, 1, 0]])?, [5, 2, 0]);

    refused(broadcast_shapes(&[&[2], &[3]]), &["broadcast_shapes", "[2]", "[3]", "shapes.rs"]);
    refused(meshgrid([(); 2].map(|()| Expr::full([1 << 40], 0))).eval(), &["meshgrid", "overflows", "shapes.rs"]);
    refused(counting([7]).unravel_index([2, 3])[1].to_vec(), &["index 6", "length 6"]);
    refused(counting([1]).unravel_index([0, 3])[0].to_vec(), &["index 0", "length 0"]);
    Ok(())
}

#[test]
fn repeats_and_turns() -> Result<()> {
    let m = counting([2, 3]);
    assert_eq!(read(m.rot90(-1))?, (vec![3, 2], vec![3, 0, 4, 1, 5, 2]));
    assert_one_pass(&(m.repeat_axis(1, 3).rot90(1) + 1))?;
    assert_eq!(m.repeat_axis(0, 0).eval()?.shape(), [0, 3]);
    assert_eq!(m.repeat_each(0, 0)?.shape(), [0, 3]);

    refused(m.repeat(usize::MAX).eval(), &["repeat", "overflows"]);
    refused(m.rot90_axes([0, -2], 1).eval(), &["rot90_axes", "twice"]);
    refused(m.repeat_each(0, counting([3])), &["repeat_each", "[3]", "[2, 3]", "shapes.rs"]);
    refused(m.repeat_each(0, -1), &["repeat_each", "negative"]);
    refused(m.repeat_each(0, 1u64 << 63), &["repeat_each", "overflows"]);
    Ok(())
}

#[test]
fn shapes_of_symbolic_inputs() -> Result<()> {
    let f = Function::new(|m: Expr<'static, i32>| {
        let [top, bottom] = m.unstack(0);
        let [x, y] = meshgrid([top.split(0, 2).unwrap()[1].repeat(2), bottom]);
        (x + y).rot90(1)
    })?;
    assert_eq!(f.call(&counting([2, 2]))?.to_vec()?, [3, 4, 3, 4]);
    refused(f.call(&counting([2, 3])), &["split", "length 3"]);
    Ok(())
}
