//! Stencils that take several steps to a pass, against their steps one at a time.

use super::{GPU, plan_for};
use crate::dispatch::DeviceFacts;
use crate::prelude::*;
use crate::{Edge, Element, Error, Generator, Result, concatenate, for_loop};

fn noise<T: crate::Scalar>(shape: &[usize], seed: u64) -> GpuArray<T> {
    Generator::new(seed).integers::<i32>(shape, 0..100).cast::<T>().eval().unwrap()
}

/// The loop is planned for a GPU, and the single steps for the device at hand, which is quicker on the emulator.
#[track_caller]
fn agrees<'a, T: Element + PartialEq>(
    counts: &[usize],
    first: &[GpuArray<T>],
    step: impl Fn(Expr<'a, i64>, Vec<Expr<'a, T>>) -> Vec<Expr<'a, T>>,
) -> Result<()> {
    let owned = |arrays: &[GpuArray<T>]| arrays.iter().map(|array| Expr::new(array.term())).collect::<Vec<_>>();
    let (mut written, mut done) = (owned(first).eval()?, 0);
    for &steps in counts {
        super::PLANNED_FOR.set(None);
        for t in std::mem::replace(&mut done, steps)..steps {
            written = step((t as i64).into(), owned(&written)).eval()?;
        }
        plan_for(DeviceFacts { multiprocessors: 4, ..GPU });
        let looped = for_loop(0..steps, owned(first), &step);
        let plan = looped[0].explain()?.to_string();
        assert!(plan.contains("to each pass"), "{plan}");
        for (looped, written) in looped.eval()?.iter().zip(&written) {
            let wrong = looped.to_vec()?.iter().zip(written.to_vec()?).position(|(a, b)| *a != b);
            assert_eq!(wrong, None, "after {steps} steps of {plan}");
        }
    }
    Ok(())
}

fn neighbours<'a>(a: &Expr<'a, f32>) -> Expr<'a, f32> {
    a.at(s![1..-1, ..-2]) + a.at(s![1..-1, 2..]) + a.at(s![2.., 1..-1]) + a.at(s![..-2, 1..-1])
}

#[test]
fn sweeps_copy_boundaries_and_read_what_does_not_change() -> Result<()> {
    let source = noise::<f32>(&[59, 73], 2);
    agrees(&[1, 13], &[noise(&[61, 75], 1)], |_, p| {
        let p = p[0].with_slice(s![1..-1, 1..-1], 0.25 * (neighbours(&p[0]) - 0.1 * &source));
        let p = p.with_slice(s![.., -1], p.at(s![.., -2]));
        let p = p.with_slice(s![0], p.at(s![-2]));
        vec![p.with_slice(s![.., 0], 0.5 * (p.at(s![.., 1]) + p.at(s![.., 2]))).with_slice(s![-1], 0.0)]
    })
}

#[test]
fn sweeps_carry_several_fields_and_know_their_step() -> Result<()> {
    let source = noise::<f64>(&[11], 4);
    agrees(&[11], &[1, 2, 3].map(|seed| noise::<f64>(&[48, 132], seed)), |t, fields| {
        let [ex, ey, hz] = &fields[..] else { unreachable!() };
        let ey = ey.with_slice(s![1..], ey.at(s![1..]) - 0.5 * (hz.at(s![1..]) - hz.at(s![..-1])));
        let ey = ey.with_slice(s![0], source.take(t));
        let inner = ex.at(s![.., 1..]) - 0.5 * (hz.at(s![.., 1..]) - hz.at(s![.., ..-1]));
        let ex = concatenate(1, [ex.at(s![.., ..1]), inner]);
        let curl = ex.at(s![..-1, 1..]) - ex.at(s![..-1, ..-1]) + ey.at(s![1.., ..-1]) - ey.at(s![..-1, ..-1]);
        vec![ex, ey, hz.with_slice(s![..-1, ..-1], hz.at(s![..-1, ..-1]) - 0.7 * curl)]
    })
}

#[test]
fn sweeps_follow_every_edge_rule() -> Result<()> {
    agrees(&[7], &[noise::<u8>(&[70, 50], 1)], |_, cells| {
        let x = &cells[0];
        let rows = x.roll_axis(0, 1) + x.roll_axis(0, -1) * 3;
        let padded = rows.pad([(1, 0), (2, 1)], Edge::Reflect);
        let edges = x.shift(1, 2, Edge::Symmetric) + x.shift(0, -1, Edge::Constant(9)) + x.shift(1, -1, Edge::Nearest);
        vec![rows.roll_axis(1, 1) + padded.at(s![..-1, ..-3]) * 5 + padded.at(s![1.., 3..]) + edges]
    })
}

#[test]
fn sweeps_along_one_axis_take_many_steps() -> Result<()> {
    let weights = noise::<i32>(&[700], 2);
    let step = |t: Expr<'static, i64>, u: Vec<Expr<'static, i32>>| {
        let at = Expr::<i64>::positions([700]).cast::<i32>() * t.cast::<i32>();
        vec![u[0].roll_axis(-1, 1) * Expr::new(weights.term()) + u[0].shift(-1, -1, Edge::Nearest) + at]
    };
    agrees(&[5, 70], &[noise(&[700], 1)], step)?;
    agrees(&[40], &[noise(&[3, 700], 1)], step)
}

#[test]
fn sweeps_report_a_bad_index_and_say_what_they_cannot_do() -> Result<()> {
    plan_for(GPU);
    let (u, source) = (noise::<i32>(&[100], 1), noise::<i32>(&[4], 2));
    let fed = |steps| for_loop(0..steps, u.expr(), |t, u| u.roll_axis(0, 1).with_slice(s![0], source.take(t)));
    assert_eq!(fed(4).to_vec()?[..4], source.expr().flip(0).to_vec()?);
    assert!(matches!(fed(5).to_vec(), Err(Error::Index { .. })));
    let far = for_loop(0..4, u.expr(), |_, u| u.roll_axis(0, 30)).explain()?.to_string();
    assert!(far.contains("more than near neighbours"), "{far}");
    Ok(())
}

#[test]
fn sweeps_tell_an_array_from_its_bits() -> Result<()> {
    let source = noise::<f32>(&[48, 132], 2);
    let bits = source.reinterpret::<i32>()?;
    agrees(&[3], &[noise::<f32>(&[48, 132], 1)], |_, u| {
        vec![((u[0].roll_axis(1, 1) + &source).cast::<i32>() + &bits).cast::<f32>() * 1e-6]
    })
}
