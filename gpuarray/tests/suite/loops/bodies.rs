//! What a body may hold, and what may hold a loop.

use super::{agrees, runs_as};
use crate::counting;
use gpuarray::cuda_safe::{Launch, SourceModule, device};
use gpuarray::prelude::*;
use gpuarray::{Apply, Complex, Csr, Error, Function, Generator, Op, OpCall, Result, Shared, Sobol, f16};
use gpuarray::{for_loop, map, scan, while_loop};

const REPLAYED: &str = "replayed as graphs";

#[test]
fn products_sorts_and_scatters() -> Result<()> {
    let (m, x) = (counting([40, 40]), counting([40]));
    agrees(REPLAYED, 3, &m, |t, a| a.matmul(&a) + t.cast::<i32>() * &a)?;
    agrees(REPLAYED, 3, &x, |_, x| (x * 37 % 101).sort().flip(0))?;
    agrees(REPLAYED, 3, &x, |_, x| x.segment_sum(x.floor_mod(40), 40).cast::<i32>() + 7)?;
    let sparse = Csr::from_dense(m.expr() % 3)?;
    agrees(REPLAYED, 3, &x, |_, x| sparse.matmul(x))?;
    agrees("in registers", 3, &counting([40, 2, 2]), |_, a| a.matmul(&a) + 1)
}

#[test]
fn a_library_product_in_a_conditional_loop() -> Result<()> {
    let m = (counting([64, 64]).cast::<f32>() % 2.0).eval()?;
    let looped = while_loop(m.expr(), |a| a.max().less(1e4), |a| a.matmul(&m));
    assert_eq!(looped.to_vec()?, (&m * 32768.0).to_vec()?);
    Ok(())
}

#[test]
fn a_custom_operation() -> Result<()> {
    let source = "__global__ void back(const int *x, int *y) { y[threadIdx.x] = 2 * x[blockDim.x - 1 - threadIdx.x]; }";
    let rule = |shapes: &[&[usize]]| Ok(OpCall::new(Launch::new(1, shapes[0][0])).output(shapes[0]));
    // SAFETY: it is applied to vectors, and has a thread for each element.
    let back = unsafe { Op::<i32, i32>::new(SourceModule::new(source)?.kernel("back")?, rule) };
    let x = counting([3]);
    agrees(REPLAYED, 5, &x, |_, x| back.apply(x) + 1)?;
    assert_eq!(while_loop(x.expr(), |x| x.max().less(16), |x| back.apply(x)).to_vec()?, [16, 8, 0]);
    Ok(())
}

#[device]
fn divided(x: i32, table: &[i32]) -> (i32, i32) {
    (x / 7, table[(x % 7) as usize])
}

#[test]
fn a_function_in_rust() -> Result<()> {
    let (x, table) = (counting([50]), counting([7]));
    let mix = |(quotient, remainder): (Expr<'static, i32>, Expr<'static, i32>)| 3 * quotient + 11 * remainder;
    let whole: Expr<'static, i32> = table.copy()?.into();
    let steps = |x: Expr<'static, i32>, table: Option<&Expr<'static, i32>>| {
        for_loop(0..3, x, |_, x| mix(divided::apply((&x, table.unwrap_or(&x)))))
    };
    let (fixed, own) = (steps(x.copy()?.into(), Some(&whole)), steps(x.copy()?.into(), None));
    runs_as(&fixed, "in registers")?;
    runs_as(&own, "reads it whole")?;
    let (mut a, mut b) = (x.to_vec()?, x.to_vec()?);
    for _ in 0..3 {
        a = a.iter().map(|x| 3 * (x / 7) + 11 * (x % 7)).collect();
        b = b.iter().map(|x| 3 * (x / 7) + 11 * b[(x % 7) as usize]).collect();
    }
    assert_eq!((fixed.to_vec()?, own.to_vec()?), (a, b));
    assert!(matches!(steps(x.into(), Some(&whole.at(s![..6]))).to_vec(), Err(Error::Index { .. })));
    Ok(())
}

#[test]
fn sobol_points_go_on_from_step_to_step() -> Result<()> {
    let mut sobol = Sobol::new(2)?;
    let (_, points) = scan(0, Expr::<i64>::positions([3]), (), |(), _| ((), sobol.uniform::<f32>(5)));
    assert_eq!(points.to_vec()?, Sobol::new(2)?.uniform::<f32>(15).to_vec()?);
    assert_eq!(sobol.offset(), 15);
    Ok(())
}

#[test]
fn draws_are_new_in_inner_loops_at_each_call_and_whatever_the_means() -> Result<()> {
    let zeros = || Expr::full([40], 0i64);
    let drawn = |steps| Generator::new(5).integers::<i64>([steps, 40], 0..1000).sum_axis(0).to_vec();
    let add = |random: &mut Generator, x: Expr<'static, i64>| x + random.integers::<i64>([40], 0..1000);

    let mut random = Generator::new(5);
    let nested = for_loop(0..2, zeros(), |_, x| for_loop(7..10, x, |_, x| add(&mut random, x)));
    assert_eq!(nested.to_vec()?, drawn(6)?);

    let mut random = Generator::new(5);
    let (coupled, _) = while_loop(
        (zeros(), Expr::from(0)),
        |(x, n)| n.less(4) & x.cumsum().min().greater(-1),
        |(x, n)| (add(&mut random, x), n + 1),
    );
    runs_as(&coupled, "Not in one kernel")?;
    assert_eq!(coupled.to_vec()?, drawn(4)?);

    let mut random = Generator::new(5);
    let walk = Function::new(|x: Expr<'static, i64>| for_loop(0..3, x, |_, x| add(&mut random, x)))?;
    assert_eq!(walk.call(&walk.call(zeros())?)?.to_vec()?, drawn(6)?);
    Ok(())
}

#[test]
fn states_of_every_width() -> Result<()> {
    let x = counting([40]);
    let first = (x.cast::<f16>(), x.cast::<Complex<f64>>(), x.less(20), x.cast::<u8>());
    type Mixed<'a> = (Expr<'a, f16>, Expr<'a, Complex<f64>>, Expr<'a, bool>, Expr<'a, u8>);
    fn step((h, z, flag, byte): Mixed<'_>) -> Mixed<'_> {
        let scale = h.cast::<f64>().complex(0.3);
        (&h * 0.7 + byte.cast::<f16>(), flag.select(&z * scale, &z), !flag, byte * 7)
    }
    let looped = for_loop(0..4, first.clone(), |_, state| step(state));
    assert_eq!(looped.clone().explain()?.kernels(), 1);
    let mut written = first.eval()?;
    for _ in 0..4 {
        (&mut written.0, &mut written.1, &mut written.2, &mut written.3).update(|state| step(state))?;
    }
    let same = looped.0.equal(&written.0) & looped.1.equal(&written.1) & looped.2.equal(&written.2);
    assert!((same & looped.3.equal(&written.3)).all().item()?);
    Ok(())
}

#[test]
fn maps_and_loops_hold_one_another() -> Result<()> {
    let x = counting([5]);
    let ranks = for_loop(0..2, x.expr(), |_, x| map(&x, |a| map(&x, |b| b.greater(&a)).sum()).cast());
    assert_eq!(ranks.to_vec()?, [0, 1, 2, 3, 4]);
    let doubled = map(&x + 1, |n| while_loop(n, |n| n.less(10), |n| 2 * n));
    assert_eq!(doubled.to_vec()?, [16, 16, 12, 16, 10]);
    Ok(())
}

#[test]
fn a_function_may_update_a_variable_that_its_loop_reads() -> Result<()> {
    let total = Shared::new(counting([50]));
    let add = Function::with_updates(|rows: Expr<'static, i32>, next| {
        let (last, tops) = scan(0, rows, total.expr(), |sum, row| (sum.flip(0) + row + total.expr(), sum.max()));
        next.set(&total, last);
        tops
    })?;
    assert_eq!(add.call(Expr::full([2, 50], 1))?.to_vec()?, [49, 50]);
    assert_eq!(total.get()?.to_vec()?, Vec::from_iter(51..101));
    assert_eq!(add.call(Expr::full([1, 50], 1))?.to_vec()?, [100]);
    Ok(())
}
