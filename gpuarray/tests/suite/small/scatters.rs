use super::read;
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Function, Result};

#[test]
fn each_line_is_written_at_its_own_indices() -> Result<()> {
    let (mut m, at) = (counting([2, 3]), GpuArray::from_shape_slice([2, 1], &[-1i8, 0])?);
    assert_eq!(m.with_along_axis(1, &at, -m.at(s![.., 1..2])).to_vec()?, [0, 1, -1, -4, 4, 5]);
    assert_eq!(m.with_along_axis(0, at.at(s![..1]), 9).to_vec()?, [0, 1, 2, 9, 9, 9]);
    m.t_mut().put_along_axis(0, at.t(), 7)?;
    assert_eq!(m.to_vec()?, [0, 1, 7, 7, 4, 5]);
    // What is read is the old array.
    m.update(|m| m.with_along_axis(1, 2 - Expr::indices([2, 3], 1), &m))?;
    assert_eq!(m.to_vec()?, [7, 1, 0, 5, 4, 7]);

    refused(m.put_along_axis(1, at.at(s![0]), 0), &["put_along_axis", "as many axes", "scatters.rs"]);
    refused(m.put_along_axis(1, Expr::full([3, 1], 0), 0), &["put_along_axis", "[3, 1]", "[2, 1]"]);
    // Index 3 of the first row would lie inside the array.
    refused(m.with_along_axis(1, 2 - &at, 0).to_vec(), &["with_along_axis: index 3", "length 3"]);
    Ok(())
}

#[test]
fn extremes_of_segments_and_at_indices() -> Result<()> {
    let (m, labels) = (counting([3, 2]), GpuArray::from_slice(&[2, 0, 2])?);
    assert_eq!(read(m.segment_max(&labels, 3))?, (vec![3, 2], vec![2, 3, i32::MIN, i32::MIN, 4, 5]));
    assert_eq!(m.greater(2).segment_min(&labels, 3).to_vec()?, [false, true, true, true, false, false]);
    assert_eq!(m.greater(2).segment_max(&labels, 3).to_vec()?, [false, true, false, false, true, true]);
    let f = Function::new(|(x, labels): (Expr<'static, i32>, Expr<'static, i32>)| x.segment_min(labels, 3))?;
    assert_eq!(f.call((&m, &labels))?.to_vec()?, [2, 3, i32::MAX, i32::MAX, 0, 1]);

    let mut x = GpuArray::from_slice(&[-f32::NAN, 1.0, -5.0])?;
    x.scatter_max(&labels - 3, GpuArray::from_slice(&[-7.0, 3.0, -2.0])?)?;
    assert_eq!(format!("{:?}", x.to_vec()?), "[NaN, 1.0, -2.0]");

    refused(m.segment_max(&labels - 1, 3).to_vec(), &["segment_max: index -1"]);
    refused(m.segment_min(labels.at(s![..2]), 3).eval(), &["segment_min", "[2]", "[3, 2]"]);
    refused(x.scatter_min(&labels, m.cast::<f32>()), &["scatter_min", "[3, 2]", "scatters.rs"]);
    Ok(())
}
