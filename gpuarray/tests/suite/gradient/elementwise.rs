//! The derivative column of the operation table.

use super::{Value, check, check_orders, sample};
use gpuarray::prelude::*;
use gpuarray::{Complex, Result, bf16, f16};

type Z = Expr<'static, Complex<f64>>;
type Check = fn(&[GpuArray<f64>], &dyn Fn(&[Value]) -> Vec<Value>);

/// Each function gets inputs of its own, so that a failure names it by their numbers.
fn reals(check: Check) {
    let unary: &[fn(&Value) -> Value] = &[
        |x| -x,
        Value::abs,
        |x| (-x).abs(),
        Value::sign,
        Value::square,
        Value::recip,
        Value::sqrt,
        Value::rsqrt,
        Value::cbrt,
        Value::exp,
        Value::exp2,
        Value::expm1,
        Value::log,
        Value::log2,
        Value::log10,
        Value::log1p,
        Value::sigmoid,
        Value::sin,
        Value::cos,
        Value::tan,
        Value::asin,
        Value::acos,
        Value::atan,
        Value::sinh,
        Value::cosh,
        Value::tanh,
        Value::asinh,
        |x| (x + 1.0).acosh(),
        Value::atanh,
        Value::erf,
        Value::erfc,
        Value::erfinv,
        |x| x.sinc() + (x * 0.25).sinc() + (x * 0.0).sinc(),
        Value::gamma,
        Value::lgamma,
        |x| (x - 3.0).lgamma(),
        |x| (x * 40.0).lgamma(),
        |x| x.floor() + x.ceil() + x.round() + x.trunc(),
        |x| x.real() + x.imag() + x.conj() + x.arg() + x.norm_sqr(),
        |x| (x * 9.0).frexp().0,
        |x| (x * 9.0).modf().0,
        |x| x.ldexp(3),
        |x| x.pow(2.0) + (-x).pow(3.0),
    ];
    // A sum keeps the kernels few: each takes at most 28 arrays.
    let inputs: Vec<_> = unary.iter().map(|_| sample([2], 0.2..0.9)).collect();
    check(&inputs, &|x| vec![unary.iter().zip(x).map(|(function, x)| function(x)).sum()]);

    let binary: &[fn(&Value, &Value) -> Value] = &[
        |a, b| a + b - a * b,
        |a, b| a / b,
        |a, b| (a * 7.0) % b,
        |a, b| (a * -7.0).floor_mod(b) + a.floor_div(b),
        |a, b| a.minimum(b) + 2.0 * a.maximum(b),
        |a, b| (a * 2.0).clamp(b, b + 0.4),
        |a, b| a.pow(b),
        |a, b| a.mul_add(b, a),
        |a, b| a.hypot(b) + a.nextafter(b),
        |a, b| a.logaddexp(b),
        |a, b| a.atan2(-b),
        |a, b| a.copysign(b - 0.6),
        |a, b| a.less(b).select(a * b, b),
    ];
    let inputs: Vec<_> = binary.iter().flat_map(|_| [sample([4], 0.2..0.9), sample([4], 0.3..0.8)]).collect();
    check(&inputs, &|x| vec![binary.iter().zip(x.chunks(2)).map(|(function, x)| function(&x[0], &x[1])).sum()]);
}

fn complexes(check: Check) {
    let functions: &[fn(&Z) -> Z] = &[
        |z| z * z.conj() - z,
        |z| z / (z.conj() + 2.0),
        |z| z.pow(z),
        |z| z.square() + z.recip(),
        Z::sqrt,
        Z::exp,
        Z::log,
        |z| z.expm1() + z.log1p() + z.log2() + z.log10() + z.round(),
        |z| z.sin() + 2.0 * z.cos(),
        Z::tan,
        |z| z.asin() + 2.0 * z.acos(),
        Z::atan,
        |z| z.sinh() + 2.0 * z.cosh(),
        Z::tanh,
        Z::asinh,
        |z| z.acosh() + 2.0 * (-z).acosh(),
        Z::atanh,
        Z::sign,
        |z| z.abs().complex(z.arg()),
        |z| z.norm_sqr().cis(),
        |z| z.cast::<f64>().cast::<Complex<f64>>() * z.imag(),
    ];
    let inputs: Vec<_> = functions.iter().map(|_| sample([2, 2], -0.9..0.9)).collect();
    check(&inputs, &|x| {
        let z = |x: &Value| x.at(s![0]).complex(x.at(s![1]));
        let sum: Z = functions.iter().zip(x).map(|(function, x)| function(&z(x))).sum();
        vec![sum.real(), sum.imag()]
    });
}

#[test]
fn real_functions() {
    reals(|inputs, function| check(inputs, function));
}

#[test]
fn complex_functions() {
    complexes(|inputs, function| check(inputs, function));
}

#[test]
#[ignore = "it compiles many kernels"]
fn every_function_forward_and_twice() {
    reals(|inputs, function| check_orders(inputs, function));
    complexes(|inputs, function| check_orders(inputs, function));
}

#[test]
fn ties_and_kinks() -> Result<()> {
    let x = GpuArray::from_slice(&[0.0f32, -1.0, 1.0])?;
    let costs = [x.abs(), x.maximum(0.0), x.clamp(-1.0, 1.0), x.pow(0.0), x.hypot(0.0), x.maximum(0.0).sqrt()];
    let slopes = costs.map(|cost| cost.sum().grad(&x)).eval()?.map(|slope| slope.to_vec().unwrap());
    let expected =
        [[1.0, -1.0, 1.0], [0.5, 0.0, 1.0], [1.0, 0.5, 0.5], [0.0; 3], [0.0, -1.0, 1.0], [f32::INFINITY, 0.0, 0.5]];
    assert_eq!(slopes, expected);
    assert_eq!(x.square().max().grad(&x).to_vec()?, [0.0, -1.0, 1.0]);
    Ok(())
}

#[test]
fn the_derivatives_of_lgamma_at_one() -> Result<()> {
    let x = GpuArray::full([], 1.0f64)?;
    let first = x.lgamma().grad(&x);
    let second = first.grad(&x);
    let found = [first, second.grad(&x), second].item()?;
    // Euler's constant, and values of the zeta function.
    let expected = [-0.577_215_664_901_532_9, -2.0 * 1.202_056_903_159_594_2, std::f64::consts::PI.powi(2) / 6.0];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 2e-15), "{found:?}");
    Ok(())
}

#[test]
fn halves_keep_their_type_and_add_up_in_f32() -> Result<()> {
    let (scale, x) = (GpuArray::full([], f16::ONE)?, GpuArray::full([5000], bf16::from_f32(0.5))?);
    let (of_scale, of_x) = (&scale * x.square().cast::<f16>()).cast::<f32>().sum().grad((&scale, &x)).eval()?;
    assert_eq!((of_scale.item()?.to_f32(), of_x.to_vec()?), (1250.0, vec![bf16::ONE; 5000]));
    Ok(())
}
