use super::{assert_one_pass, read};
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Result};

#[test]
fn triangles_and_diagonals_at_any_offset() -> Result<()> {
    let (m, v) = (counting([2, 3]), GpuArray::from_slice(&[7, 8])?);
    let lower = [isize::MIN, -1, 1, isize::MAX].map(|offset| (&m + 1).tril(offset).to_vec().unwrap());
    assert_eq!(lower, [[0; 6], [0, 0, 0, 4, 0, 0], [1, 2, 0, 4, 5, 6], [1, 2, 3, 4, 5, 6]]);
    assert_eq!(m.t().triu(-1).to_vec()?, [0, 3, 1, 4, 0, 5]);
    assert_eq!(read(v.diag(1))?, (vec![3, 3], vec![0, 7, 0, 0, 0, 8, 0, 0, 0]));
    assert_eq!(v.diag(-1).to_vec()?, [0, 0, 0, 7, 0, 0, 0, 8, 0]);
    assert_eq!((m.diag(1).to_vec()?, m.trace().item()?), (vec![1, 5], 4));
    assert_eq!(m.diag_embed(0).trace().to_vec()?, [3, 12]);
    assert_eq!(read(counting([0]).diag(-2))?, (vec![2, 2], vec![0; 4]));
    assert_eq!(counting([4, 0, 3]).tril(0).eval()?.shape(), [4, 0, 3]);
    assert_one_pass(&(v.outer(&v).tril(0) + v.diag(0)))?;

    refused(v.triu(0).eval(), &["triu", "[2]", "two axes", "matrices.rs"]);
    refused(v.trace().eval(), &["trace", "[2]", "matrices.rs"]);
    refused(counting([1, 2, 2]).diag(0).eval(), &["diag", "diag_embed"]);
    refused(v.diag(isize::MIN).eval(), &["diag", "overflows"]);
    Ok(())
}

#[test]
fn differences_and_slopes() -> Result<()> {
    let m = counting([2, 3]).square().eval()?;
    assert_eq!((m.diff().to_vec()?, m.diff_axis(0).to_vec()?), (vec![1, 3, 7, 9], vec![9, 15, 21]));
    assert_eq!(m.diff_axis(0).diff_axis(0).diff_axis(0).eval()?.shape(), [0, 3]);
    assert_one_pass(&m.diff().diff())?;
    assert_one_pass(&m.gradient_axis(1, 0.5))?;
    assert_eq!(m.gradient_axis(1, 0.5).to_vec()?, [2.0, 4.0, 6.0, 14.0, 16.0, 18.0]);

    refused(m.sum().diff().eval(), &["diff", "rank 0"]);
    refused(m.gradient([1.0])[0].eval(), &["gradient", "[2, 3]", "one spacing", "matrices.rs"]);
    refused(m.at(s![..1]).gradient([1.0; 2])[0].eval(), &["gradient", "fewer than two", "matrices.rs"]);
    refused(m.gradient_at(0, Expr::full([3], 1.0)).eval(), &["gradient_at", "[3]", "length 2"]);
    Ok(())
}

#[test]
fn an_edge_takes_indices_at_any_distance() -> Result<()> {
    let (x, at) = (GpuArray::from_slice(&[1, 2, 3])?, GpuArray::from_slice(&[i64::MIN, -4, -1, 1, 3, 7, i64::MAX])?);
    let edges = [Edge::Constant(9), Edge::Nearest, Edge::Wrap, Edge::Reflect, Edge::Symmetric];
    let expected = [
        [9, 9, 9, 2, 9, 9, 9],
        [1, 1, 1, 2, 3, 3, 3],
        [2, 3, 3, 2, 1, 2, 2],
        [1, 1, 2, 2, 2, 2, 2],
        [2, 3, 1, 2, 3, 2, 2],
    ];
    assert_eq!(gpuarray::stack(0, edges.map(|edge| x.take_with(&at, edge))).to_vec()?, expected.concat());
    assert_eq!(x.take_with(u64::MAX, Edge::Wrap).item()?, 1);
    let rows = counting([2, 2]).take_axis_with(0, at.at(s![2..4]), Edge::Constant(9)).to_vec()?;
    assert_eq!(rows, [9, 9, 2, 3]);
    assert_eq!(counting([0]).take_with(&at, Edge::Constant(5)).to_vec()?, [5; 7]);
    refused(counting([0]).take_with(&at, Edge::Wrap).eval(), &["take_with", "empty"]);
    Ok(())
}

#[test]
fn products_of_vectors_and_blocks() -> Result<()> {
    let (m, v) = (counting([2, 3]), GpuArray::from_slice(&[1, 0, -1])?);
    assert_eq!((m.vecdot(&v).to_vec()?, m.vecdot_axis(0, &m).to_vec()?), (vec![-2, -2], vec![9, 17, 29]));
    assert_eq!(m.cross(&v).to_vec()?, [-1, 2, -1, -4, 8, -4]);
    assert_eq!(m.t().cross_axis(0, &v).to_vec()?, [-1, -4, 2, 8, -1, -4]);
    assert_eq!(read(v.at(s![..;2]).kron(&m))?, (vec![2, 6], vec![0, 1, 2, 0, -1, -2, 3, 4, 5, -3, -4, -5]));
    assert_eq!(m.kron(counting([0, 1])).eval()?.shape(), [0, 3]);
    assert_one_pass(&m.cross(&v).vecdot(&m))?;
    assert_one_pass(&m.kron(&m))?;

    refused(m.vecdot(v.at(s![..1])).eval(), &["vecdot", "[2, 3]", "[1]"]);
    refused(m.cross_axis(0, &m).eval(), &["cross_axis", "length 2"]);
    refused(m.vecdot_axis(1, &v).eval(), &["vecdot_axis", "axis 1"]);
    Ok(())
}

#[test]
fn matrices_of_symbolic_inputs() -> Result<()> {
    let f = Function::new(|v: Expr<'static, i32>| {
        (v.outer(&v).triu(1) + v.diag(0)).diff().trace() + v.kron(&v).take_with(-1, Edge::Wrap).cast::<i64>()
    })?;
    assert_eq!(f.call(&[1, 2, 3])?.item()?, 1 + 4 + 9);
    Ok(())
}

#[test]
fn an_identity_takes_no_memory() -> Result<()> {
    let m = counting([2, 2]);
    let shifted = &m + 10 * Expr::<i32>::eye(2);
    assert_one_pass(&shifted)?;
    assert_eq!(shifted.to_vec()?, [10, 1, 2, 13]);
    assert_eq!(Expr::<f32>::eye(0).shape()?, [0, 0]);
    refused(Expr::<f32>::eye(usize::MAX).eval(), &["eye", "overflows", "matrices.rs"]);
    Ok(())
}
