//! Every operation waits for the shapes of symbolic operands.

use super::{Int, Real};
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Edge, Element, Function, Result, Running, concatenate, stack};

/// The function plans what the plain expression does, or fails as it does, on each of several shapes.
#[track_caller]
fn plans_alike<T: Element>(name: &str, build: impl Fn(Real, Int) -> Expr<'static, T>) {
    let function = Function::new(|(x, at): (Real, Int)| build(x, at)).expect(name);
    let mut planned = 0;
    for shape in [&[4, 6][..], &[24], &[2, 3, 4], &[1, 24], &[0, 6], &[]] {
        let (x, at) = (Real::from(GpuArray::empty(shape).unwrap()), Int::from(GpuArray::empty([4]).unwrap()));
        let (traced, plain) = (function.explain((&x, &at)), build(x, at).explain());
        planned += usize::from(plain.is_ok());
        assert_eq!(format!("{traced:#?}"), format!("{plain:#?}"), "{name} on shape {shape:?}");
    }
    assert!(planned > 0, "{name} fits none of the shapes");
}

macro_rules! each_plans_alike {
    ($x:ident, $at:ident: $($expr:expr),* $(,)?) => {$(
        plans_alike(stringify!($expr), |#[allow(unused_variables)] $x, #[allow(unused_variables)] $at| $expr);
    )*};
}

#[test]
fn elementwise_operations_and_views() {
    each_plans_alike! { x, at:
        -&x * 2.0 + x.exp(), x.clamp(0.0, at.cast::<f32>()), x.less(1.0).select(&x, 0.0), x.frexp().1, x.modf().0,
        x.ldexp(at), x.complex(&x).conj().abs(), x.cis() * &x, x.reinterpret::<u32>() >> 1, x.cast::<gpuarray::f16>(),
        x.t(), x.slice(s![1..;2, NewAxis]), x.permute([2, 0, 1]), x.t().reshape([8, 3]), x.t().flatten(),
        x.insert_axis(-2), x.squeeze(), x.squeeze_axis(0), x.broadcast([3, 4, 6]), x.flip(1), x.diagonal(1),
        (&x + 1.0).t().slice(s![1]), x.with_shape(|x, shape| x / shape.len() as f32),
    }
}

#[test]
fn reductions_scans_and_sorts() {
    each_plans_alike! { x, at:
        x.sum(), x.max_axis(0), x.argmin_axes([0, -1]), x.mean_axis(-1), x.var(), x.std_ddof_axes([1], 1), x.nanmean(),
        x.norm(), x.any(), x.dot(&x), at.prod(), at.mean(), &x / x.sum_axis(-1).insert_axis(-1),
        x.cumsum(), x.cummax_axis(1), x.cumprod_with(0, Running::ReverseExclusive), at.cumsum(),
        x.sort(), x.argsort_axis(0), x.searchsorted(at.cast::<f32>()), at.searchsorted_right(x.cast::<i32>()),
    }
}

#[test]
fn indexing_joining_and_edges() {
    each_plans_alike! { x, at:
        x.take(&at), x.take(at.cast::<u64>()), x.take_axis(1, &at), Expr::positions([9]).take(at), at.bincount(7),
        x.segment_sum(at, 3), concatenate(1, [x.clone(), &x * 2.0]), stack(-1, [x.clone(), x.flip(0)]), x.tile([2, 1, 3]),
        x.roll_axis(1, 2), x.shift(0, -1, Edge::Constant(5.0)), x.pad([(1, 2), (0, 1)], Edge::Reflect),
        x.roll(2), x.take_along_axis(1, x.argsort()),
    }
}

#[test]
fn matrix_products() -> Result<()> {
    each_plans_alike! { x, at: x.matmul(x.t()), x.t().matmul(&x), at.cast::<f32>().matmul(x), at.matmul(&at) }
    let gram = Function::new(|x: Real| x.t().matmul(x))?;
    for (rows, columns) in [(3, 8), (5, 8), (3, 8)] {
        let entry = |k: usize| (0..rows).map(|row| (row * columns + k / columns) * (row * columns + k % columns)).sum();
        let expected: Vec<f32> = (0..columns * columns).map(entry).map(|sum: usize| sum as f32).collect();
        assert_eq!(gram.call(&counting([rows, columns]).cast().eval()?)?.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn what_depends_on_a_shape_is_redone_for_the_next() -> Result<()> {
    let function = Function::new(|x: Int| {
        (
            x.mean(),
            x.roll(-1),
            x.cumsum(),
            x.with_shape(|x, shape| x * shape[0] as i32 - Expr::positions(shape).cast::<i32>()),
        )
    })?;
    for len in [5, 3, 5] {
        let (mean, rolled, running, scaled) = function.call(&counting([len as usize]))?;
        assert_eq!(mean.item()?, f64::from(len - 1) / 2.0);
        assert!(rolled.to_vec()?.into_iter().eq((1..len).chain([0])));
        assert!(running.to_vec()?.into_iter().eq((0..i64::from(len)).map(|k| k * (k + 1) / 2)));
        assert!(scaled.to_vec()?.into_iter().eq((0..len).map(|k| k * (len - 1))));
    }
    Ok(())
}

#[test]
fn with_shape_may_use_other_inputs() -> Result<()> {
    let like = Function::new(|(x, model): (Int, Int)| model.with_shape(move |_, shape| x.reshape(shape)))?;
    assert_eq!(like.call((&counting([6]), &counting([3, 2])))?.shape(), [3, 2]);
    refused(like.call((&counting([6]), &counting([4]))), &["reshape", "[6]", "[4]"]);
    Ok(())
}
