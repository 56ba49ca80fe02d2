//! The rules of order statistics, windows, filters and sparse products.

use super::{Value, check, check_orders, parts, sample};
use gpuarray::prelude::*;
use gpuarray::{Csr, Edge, Interpolation, Overlap, Result};

fn order(x: &[Value]) -> Vec<Value> {
    let x = &x[0];
    vec![x.median(), x.median_axis(1), x.quantile_axis(1, 0.3), x.top_k(2).0, x.sort_with_indices().0]
}

fn filters(x: &[Value]) -> Vec<Value> {
    vec![x[0].correlate(&x[1], Edge::Reflect), x[0].convolve(&x[1], Overlap::Valid)]
}

fn sparse() -> Result<Csr<f64>> {
    let (offsets, columns) = (GpuArray::from_slice(&[0, 3, 3, 5])?, GpuArray::from_slice(&[3, 0, 3, 1, 0])?);
    Csr::from_parts([3, 4], &offsets, &columns, sample([5], -1.0..1.0))
}

#[test]
fn order_statistics() {
    check(&[sample([2, 5], -1.0..1.0)], order);
}

#[test]
fn equal_elements_share_a_median() -> Result<()> {
    let x = GpuArray::from_slice(&[2.0, 9.0, 2.0, 1.0, 5.0])?;
    assert_eq!(x.median().grad(&x).to_vec()?, [0.5, 0.0, 0.5, 0.0, 0.0]);
    Ok(())
}

#[test]
fn correlations() {
    check(&[sample([12, 13], -1.0..1.0), sample([2, 2], -1.0..1.0)], filters);
}

#[test]
fn windows_of_an_expression() {
    check(&[sample([3, 4], -1.0..1.0)], |x| vec![x[0].sin().windows([2, 3])]);
}

#[test]
fn sparse_products() -> Result<()> {
    let a = sparse()?;
    check(&[sample([5], -1.0..1.0), sample([4, 2], -1.0..1.0)], |x| vec![a.matmul_with(&x[0], &x[1])]);
    let x = GpuArray::from_slice(&[1.0, 2.0, 3.0, 4.0])?;
    assert_eq!(a.matmul(&x).sum().grad(a.values()).to_vec()?, [4.0, 1.0, 4.0, 2.0, 1.0]);
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn every_form_to_second_order() -> Result<()> {
    check_orders(&[sample([2, 5], -1.0..1.0)], order);
    check(&[sample([2, 6], -1.0..1.0)], |x| {
        let (x, edge) = (&x[0], Edge::Symmetric);
        let holed = x.with_slice(s![0, 1], f64::NAN);
        let ranks = [x.quantiles_axis(1, [0.1, 1.0]), holed.nanmedian_axis(1), x.partition(2), x.sort_descending()];
        ranks.into_iter().chain([x.median_filter([3], edge), x.windows([2]).windows([2]).max_axis(-1)]).collect()
    });
    check_orders(&[sample([12, 13], -1.0..1.0), sample([2, 2], -1.0..1.0)], filters);
    for edge in [Edge::Constant(0.5), Edge::Nearest, Edge::Wrap, Edge::Symmetric] {
        check(&[sample([2, 130], -1.0..1.0), sample([4], -1.0..1.0)], |x| {
            vec![
                x[0].convolve(&x[1], edge),
                x[0].at(s![.., ..3]).correlate(&x[1], edge),
                x[0].gaussian_filter([0.7], edge),
            ]
        });
    }
    let a = sparse()?.with_values(gpuarray::Complex::new(0.0, 0.0))?;
    check_orders(&[sample([2, 5], -1.0..1.0), sample([2, 4], -1.0..1.0), sample([2, 127], -1.0..1.0)], |x| {
        let [values, dense, signal] = [0, 1, 2].map(|k| x[k].at(s![0, ..]).complex(x[k].at(s![1, ..])));
        vec![parts(a.matmul_with(&values, &dense)), parts(signal.correlate(dense, Overlap::Full))]
    });
    check(&[sample([3, 4], -1.0..1.0), sample([2, 5], -1.0..4.0)], |x| {
        let (points, row) = (x[0].at(s![0, ..]) * 0.2 + Expr::positions([4]).cast::<f64>(), x[0].at(s![1, ..]));
        vec![x[0].map_coordinates(&x[1], Interpolation::Linear, Edge::Reflect), x[1].interp(points, row)]
    });
    Ok(())
}
