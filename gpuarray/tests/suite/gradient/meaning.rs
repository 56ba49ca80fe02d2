//! What counts as a variable, what stays out of a gradient, and what is refused.

use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Complex, Error, Function, Result, Shared, jvp, map, vjp};

type Input = Expr<'static, f32>;

fn array(values: &[f32]) -> GpuArray<f32> {
    GpuArray::from_slice(values).unwrap()
}

#[test]
fn a_view_as_a_variable_gets_its_part_of_the_arrays_gradient() -> Result<()> {
    let x = GpuArray::arange(0.0f32, 12.0, 1.0)?;
    let table = x.reshape([3, 4])?;
    let (column, tail, unused) = (table.slice(s![..;-1, 1])?, x.slice(s![9..])?, array(&[1.0]));
    let cost = x.at(s![..10]).square().sum();
    let found = cost.grad([column, tail, unused.view()]).eval()?.map(|gradient| gradient.to_vec().unwrap());
    assert_eq!(found, [vec![18.0, 10.0, 2.0], vec![18.0, 0.0, 0.0], vec![0.0]]);
    Ok(())
}

#[test]
fn the_parts_of_a_complex_array_count_as_that_array() -> Result<()> {
    let z = GpuArray::from_slice(&[Complex::new(1.0f32, 2.0)])?;
    let cost = (z.norm_sqr() + 10.0 * z.real_view() + 100.0 * z.imag_view()).sum();
    assert_eq!(cost.grad((&z, z.imag_view())).item()?, (Complex::new(12.0, 104.0), 104.0));
    Ok(())
}

#[test]
fn an_expression_is_a_variable_and_passes_its_gradient_on() -> Result<()> {
    let x = array(&[3.0]);
    let doubled = 2.0 * &x;
    assert_eq!((doubled.square() + &x).sum().grad((&doubled, &x)).item()?, (12.0, 25.0));
    assert_eq!(map(&x, |x| x.square().grad(&x)).item()?, 6.0);
    Ok(())
}

#[test]
fn functions_differentiate_in_inputs_and_shared_variables() -> Result<()> {
    let weights = vec![Shared::new(array(&[1.0, 2.0]))];
    let step = Function::with_updates(|(x, y): (Input, Input), next| {
        let cost = (weights[0].expr() * &x * y.flip(0)).sum();
        let (of_weights, of_x) = cost.grad((&weights, &x));
        next.set(&weights[0], weights[0].expr() - &of_weights[0]);
        of_x
    })?;
    let x = array(&[3.0, 4.0]);
    // One array as two arguments is two variables.
    assert_eq!(step.call((&x, &x))?.to_vec()?, [4.0, 6.0]);
    assert_eq!(weights[0].get()?.to_vec()?, [-11.0, -10.0]);
    assert_eq!(step.call((2.0, &x))?.item()?, -74.0);

    let slope = Function::new(|x: Input| x.square().grad(&x))?;
    refused(slope.call(&x), &["grad", "[2]", "meaning.rs"]);
    Ok(())
}

#[test]
fn what_is_not_taken_adds_nothing() -> Result<()> {
    let x = array(&[-1.0, 0.0, 4.0]);
    let root = x.greater(0.0).select(x.sqrt() * x.log().exp() / &x, 0.0);
    let slope = root.sum().grad(&x);
    let found = [slope.sum().grad(&x), slope, root.jvp(&x, 1.0), x.sqrt().at(s![2..]).sum().grad(&x)].eval()?;
    for (found, last) in found.iter().zip([-1.0 / 32.0, 0.25, 0.25, 0.25]) {
        let found = found.to_vec()?;
        assert!(found[..2] == [0.0; 2] && (found[2] - last).abs() < 1e-6, "{found:?}");
    }

    // Nor do rows of NaN that went through a reduction, or through a product.
    let points = Expr::indices([6, 4], 0).equal(0).select(f32::NAN, 1.0).eval()?;
    let weights = GpuArray::<f32>::ones([4, 4])?;
    let scores = points.matmul(&weights).square().sum_axis(1);
    assert_eq!(scores.is_nan().select(0.0, &scores).sum().grad(&weights).to_vec()?, [40.0; 16]);
    let taken = points.matmul(&weights).sum_axis(1);
    assert!(Expr::full([6], true).select(taken, 0.0).sum().grad(&weights).to_vec()?.iter().all(|slope| slope.is_nan()));
    Ok(())
}

#[test]
fn a_failed_solve_that_is_not_taken_adds_nothing() -> Result<()> {
    let a = GpuArray::from_shape_slice([2, 2, 2], &[1.0f64, 1.0, 1.0, 1.0, 2.0, 0.0, 0.0, 2.0])?;
    let inverses = a.solver().or_nan().inv();
    let cost = inverses.is_finite().select(&inverses, 0.0).sum();
    assert_eq!(cost.grad(&a).to_vec()?, [[0.0; 4], [-0.25; 4]].concat());
    Ok(())
}

#[test]
fn a_bad_index_is_reported_by_the_gradient_alone() -> Result<()> {
    let (x, far) = (array(&[1.0, 2.0]), GpuArray::from_slice(&[2])?);
    for cost in
        [x.take(&far).sum(), x.take_along_axis(0, &far).sum(), x.segment_sum(Expr::full([2], -1), 2).square().sum()]
    {
        assert!(matches!(cost.grad(&x).to_vec(), Err(Error::Index { .. })));
    }
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (x, counts) = (array(&[1.0, 2.0]), GpuArray::from_slice(&[1, 2])?);
    refused(x.square().grad(&x).eval(), &["grad", "shape [2]", "meaning.rs"]);
    refused(counts.sum().grad(&x).eval(), &["grad", "i64"]);
    refused(x.cis().sum().grad(&x).eval(), &["grad", "Complex<f32>", "real"]);
    refused(x.sum().grad((&x, &counts)).eval(), &["variable 1", "i32"]);
    refused(x.sum().grad(2.0f32).eval(), &["variable 0", "plain number"]);
    refused(x.sum().grad(x.broadcast([3, 2])?).eval(), &["repeats elements"]);
    refused((&x + array(&[1.0; 3]).expr()).sum().grad(&x).eval(), &["do not broadcast"]);
    refused(x.reinterpret::<gpuarray::f16>()?.sum().grad(&x).eval(), &["`reinterpret`", "no derivative"]);
    refused(x.vjp(&x, array(&[1.0; 3])).eval(), &["vjp", "[3]", "[2]"]);
    refused(jvp(&counts, &x, &x).eval(), &["jvp", "output 0", "i32"]);
    refused(vjp(vec![&x], &x, vec![&x, &x]).eval(), &["vjp", "lists"]);
    Ok(())
}

#[test]
fn a_long_chain_needs_no_deep_stack_and_is_walked_once() -> Result<()> {
    let x = array(&[1.0]);
    // Each layer is used twice, so a walk along every path would never end.
    let cost = (0..100_000).fold(x.expr(), |y, _| y.sin() + &y).sum();
    assert_eq!(cost.grad(&x).shape()?, [1]);
    Ok(())
}
