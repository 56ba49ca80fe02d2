//! The families of `sweep_peers.py`, on the same data.

use crate::Failure;
use gpuarray::prelude::*;
use gpuarray::{Float, Number, Ordered, Plan, Result, Scalar, f16};
use serde_json::Value;

const SAMPLES: usize = 32;

/// Builds an expression anew each time, as a user's loop does.
pub(crate) trait Call {
    fn run(&self) -> Result<()>;
    fn explain(&self) -> Result<Plan>;
    /// Elements from the first to the last.
    fn samples(&self) -> Result<Vec<f64>>;
}

impl<'a, T: Scalar, F: Fn() -> Expr<'a, T>> Call for F {
    fn run(&self) -> Result<()> {
        self().eval().map(drop)
    }

    fn explain(&self) -> Result<Plan> {
        self().explain()
    }

    fn samples(&self) -> Result<Vec<f64>> {
        let result = Expr::from(self().eval()?).flatten();
        let last = result.shape()?[0] - 1;
        let places: Vec<i64> = (0..SAMPLES).map(|k| (k * last / (SAMPLES - 1)) as i64).collect();
        result.take(GpuArray::from_slice(&places)?).cast::<f64>().eval()?.to_vec()
    }
}

type Visitor<'v> = &'v mut dyn FnMut(&dyn Call) -> Outcome;
type Outcome = std::result::Result<Value, Failure>;

/// 24 random bits for each element, from a hash that Python can repeat.
fn bits(shape: &[usize], seed: i64) -> Expr<'static, i64> {
    let mix = |x: Expr<'static, i64>| ((&x ^ (&x >> 15)) * 0x2c1b_3c6d) & 0xffff_ffff;
    mix(mix(mix(Expr::positions(shape) + seed * 0x1234_5677))) >> 8
}

/// Floats in `[0.5, 1.5)`, or any byte.
fn data<T: Scalar>(shape: &[usize], seed: i64) -> Result<GpuArray<T>> {
    match size_of::<T>() {
        1 => bits(shape, seed).cast::<T>().eval(),
        _ => (bits(shape, seed).cast::<f32>() / 16_777_216.0 + 0.5).cast::<T>().eval(),
    }
}

pub(crate) fn visit(family: &str, dtype: &str, shape: &[usize], axes: &[isize], visitor: Visitor<'_>) -> Outcome {
    match dtype {
        "u8" if family == "bincount" => {
            let a = data::<u8>(shape, 1)?;
            visitor(&|| a.bincount(256))
        }
        "u8" => of_numbers(family, &data::<u8>(shape, 1)?, axes, visitor),
        "f16" => of_floats(family, &data::<f16>(shape, 1)?, axes, visitor),
        "f32" => of_floats(family, &data::<f32>(shape, 1)?, axes, visitor),
        "f64" => of_floats(family, &data::<f64>(shape, 1)?, axes, visitor),
        _ => Err(format!("no dtype {dtype}").into()),
    }
}

fn of_floats<T: Float>(family: &str, a: &GpuArray<T>, axes: &[isize], visitor: Visitor<'_>) -> Outcome {
    match family {
        "chain" => {
            let (b, c) = (data::<T>(a.shape(), 2)?, data::<T>(a.shape(), 3)?);
            visitor(&|| (a * &b + &c) * (-a * a).exp() - &b * T::from_f64(0.5))
        }
        "haversine" => {
            let (b, c, d) = (data::<T>(a.shape(), 2)?, data::<T>(a.shape(), 3)?, data::<T>(a.shape(), 4)?);
            let half = T::from_f64(0.5);
            visitor(&|| {
                let (north, east) = (((a - &b) * half).sin(), ((&c - &d) * half).sin());
                (&north * &north + a.cos() * b.cos() * &east * &east).sqrt().asin() * T::from_f64(2.0)
            })
        }
        "nearest" => {
            let centres = data::<T>(&[axes[0] as usize, a.shape()[1]], 2)?;
            visitor(&|| {
                let d = a.expr().insert_axis(1) - &centres;
                (&d * &d).sum_axis(2).min_axis(1)
            })
        }
        "sort_spread" => {
            // Of both signs and with full mantissas, so that every byte varies.
            let spread = ((a - T::from_f64(1.0)) * a * a).eval()?;
            visitor(&|| spread.sort())
        }
        "mean" => visitor(&|| a.mean_axes(axes)),
        "var" => visitor(&|| a.var_axes(axes)),
        "softmax" => visitor(&|| {
            let e = (a - a.max_axes(axes).insert_axis(axes[0])).exp();
            &e / e.sum_axes(axes).insert_axis(axes[0])
        }),
        "layer_norm" => {
            let (scale, bias) = (data::<T>(&a.shape()[1..], 2)?, data::<T>(&a.shape()[1..], 3)?);
            visitor(&|| {
                let centred = a - a.mean_axis(1).insert_axis(1);
                let variance = (&centred * &centred).mean_axis(1).insert_axis(1);
                centred / (variance + T::from_f64(1e-5)).sqrt() * &scale + &bias
            })
        }
        _ => of_numbers(family, a, axes, visitor),
    }
}

fn of_numbers<T: Number + Ordered>(family: &str, a: &GpuArray<T>, axes: &[isize], visitor: Visitor<'_>) -> Outcome {
    let shape = a.shape();
    let other_shape: Vec<usize> = match family {
        "add" | "offset" | "every_other" | "reversed" => shape.into(),
        "broadcast" => (0..).zip(shape).map(|(axis, &n)| if axes.contains(&axis) { 1 } else { n }).collect(),
        "permuted" => {
            (0..).take(shape.len()).map(|old| shape[axes.iter().take_while(|&&k| k != old).count()]).collect()
        }
        _ => vec![1],
    };
    let b = data::<T>(&other_shape, 2)?;
    match family {
        "add" | "broadcast" => visitor(&|| a + &b),
        "offset" => visitor(&|| a.expr().slice(s![1..]) + b.expr().slice(s![..-1])),
        "every_other" => visitor(&|| a.expr().slice(s![..;2]) + b.expr().slice(s![..;2])),
        "reversed" => visitor(&|| a + b.expr().flip(0)),
        "permuted" => visitor(&|| a + b.expr().permute(axes)),
        "stencil" => visitor(&|| {
            let (inside, before, after) = (s![1..-1][0], s![..-2][0], s![2..][0]);
            let neighbour = |axis: usize, side| {
                a.expr().slice(&[0, 1, 2].map(|k| if k == axis { side } else { inside })[..shape.len()])
            };
            let pairs = (0..shape.len()).map(|axis| neighbour(axis, before) + neighbour(axis, after));
            pairs.reduce(|sum, pair| sum + pair).unwrap_or_else(|| a.expr())
        }),
        "sum" => visitor(&|| a.sum_axes(axes)),
        "max" => visitor(&|| a.max_axes(axes)),
        "argmax" => visitor(&|| a.argmax_axes(axes)),
        "min_and_max" => visitor(&|| a.max() - a.min()),
        "cumsum" => visitor(&|| a.cumsum_axis(axes[0])),
        "sort" => visitor(&|| a.sort()),
        "take" => {
            let rows = (bits(&shape[..1], 2) % shape[0] as i64).eval()?;
            visitor(&|| a.take_axis(0, &rows))
        }
        _ => Err(format!("no family {family} for this dtype").into()),
    }
}
