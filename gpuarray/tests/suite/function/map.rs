//! A closure on elements, applied to arrays.

use super::Int;
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Function, Result, concatenate, map, stack};

#[test]
fn arrays_are_zipped_broadcast_and_fused() -> Result<()> {
    let (x, y) = (counting([2, 1]), counting([3]));
    let (sum, less, constant) = map((&x, (y.flip(0)?, 10)), |(x, (y, a))| (a * &x + &y, x.less(y), Expr::from(7)));
    assert_eq!((&sum, &less, &constant).explain()?.kernels(), 1);
    let (sum, less, constant) = (sum, less, constant).eval()?;
    assert_eq!((sum.shape(), sum.to_vec()?), (&[2, 3][..], vec![2, 1, 0, 12, 11, 10]));
    assert_eq!((less.to_vec()?, constant.to_vec()?), (vec![true, true, false, true, false, false], vec![7; 6]));
    assert_eq!(map(&counting([0, 2]), |x| x + &y).shape()?, [0, 2, 3]);
    Ok(())
}

#[test]
fn a_reduction_sees_one_element_and_whole_arrays() -> Result<()> {
    // The lengths are equal, so plain broadcasting would fit too, and be wrong.
    let (x, powers) = (GpuArray::from_slice(&[1, 2, 3])?, counting([3]));
    assert_eq!(map(&x, |x| x.sum()).to_vec()?, [1, 2, 3]);
    assert_eq!(map(&x, |x| x.pow(&powers).sum()).to_vec()?, [3, 7, 13]);
    assert_eq!(map(&x, |x| (x - 2 * &powers).abs().argmin()).to_vec()?, [0, 1, 1]);
    let rank = map(&x, |a| map(&x, |b| b.greater(&a)).sum());
    assert_eq!(rank.to_vec()?, [2, 1, 0]);
    Ok(())
}

#[test]
fn an_array_for_each_element_goes_last() -> Result<()> {
    let (at, table) = (GpuArray::from_shape_slice([1, 2], &[2, 0])?, counting([2, 3]));
    let columns = map(&at, |at| table.take_axis(1, at));
    assert_eq!((columns.shape()?, columns.to_vec()?), (&[1, 2, 2][..], vec![2, 5, 0, 3]));
    assert_eq!(map(&at, |x| (x * &table).t().flatten().slice(s![1..3])).to_vec()?, [6, 2, 0, 0]);
    assert_eq!(map(&at, |x| (x + table.expr().slice(s![1])).roll(1)).to_vec()?, [7, 5, 6, 5, 3, 4]);
    assert_eq!(map(&at, |x| (&x * &table).take_along_axis(1, x.reshape([1, 1]))).to_vec()?, [4, 10, 0, 0]);
    let joined = map(&at, |x| concatenate(0, [stack(0, [x, Expr::from(9)]), table.expr().slice(s![0, 1..])]));
    assert_eq!(joined.to_vec()?, [2, 9, 1, 2, 0, 9, 1, 2]);
    Ok(())
}

#[test]
fn it_is_traced_once_inside_a_function() -> Result<()> {
    let nearest = Function::new(|(x, marks): (Int, Int)| map(x, |x| (x - marks).abs().min()))?;
    assert_eq!(nearest.call((&[0, 7], &[3, 9]))?.to_vec()?, [3, 2]);
    assert_eq!(nearest.call((&[0, 7, 20], &[3, 8]))?.to_vec()?, [3, 1, 12]);
    Ok(())
}

#[test]
fn mistakes_are_errors() {
    let (x, y) = (counting([2]), counting([3]));
    refused(map((&x, &y), |(x, y)| x + y).eval(), &["map", "[2]", "[3]"]);
    refused(map(&x, |x| x.sum_axis(0)).eval(), &["sum_axis", "rank 0"]);
    refused(map(&x, |x| (x * &y).sort()).eval(), &["map", "`sort`"]);
    refused(map(&x, |x| (&x * &y).take(x)).eval(), &["map", "take"]);
    let mut escaped = None;
    map(&x, |x| escaped = Some(x));
    refused((escaped.unwrap() + 1).item(), &["map", "element"]);
}
