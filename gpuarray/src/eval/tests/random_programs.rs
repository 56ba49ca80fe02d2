//! Random expressions on random views: fused, one operation at a time, and in plain Rust.

use super::model::{self, Model};
use super::{GPU, SERIAL, plan_for};
use crate::prelude::*;
use crate::{Index, concatenate};
use fastrand::Rng;

const EXTENTS: [usize; 10] = [1, 2, 3, 4, 5, 8, 17, 20, 36, 67];
const MAX_ELEMENTS: usize = 12_000;

#[derive(Clone)]
pub(super) struct Pair {
    pub(super) expr: Expr<'static, i32>,
    pub(super) model: Model,
}

pub(super) struct Program {
    pub(super) rng: Rng,
    /// Evaluates after every operation.
    pub(super) eager: bool,
    pub(super) log: Vec<String>,
}

fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|&axis| axis as isize).collect()
}

pub(super) fn slice(pair: &Pair, axis: usize, start: usize, end: usize, step: isize) -> Pair {
    let mut index = vec![Index::from(..); axis];
    index.push(Index::from(start..end).step(step));
    let range: Vec<usize> = if step < 0 { (start..end).rev().collect() } else { (start..end).collect() };
    let picks: Vec<usize> = range.into_iter().step_by(step.unsigned_abs()).collect();
    Pair { expr: pair.expr.slice(index), model: pair.model.pick(axis, &picks) }
}

pub(super) fn permute(pair: &Pair, axes: &[usize]) -> Pair {
    Pair { expr: pair.expr.permute(signed(axes)), model: pair.model.permute(axes) }
}

impl Program {
    fn shuffled(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        self.rng.shuffle(&mut order);
        order
    }

    /// A stored array of this shape: dense, or a transposed, offset, stepped or reversed view of a larger one.
    pub(super) fn leaf(&mut self, shape: &[usize]) -> Pair {
        let order = if self.rng.u8(..3) == 0 { self.shuffled(shape.len()) } else { (0..shape.len()).collect() };
        let mut stored = vec![0; shape.len()];
        order.iter().zip(shape).for_each(|(&axis, &extent)| stored[axis] = extent);
        let (axis, step, start) =
            (self.rng.usize(..shape.len()), [1isize, 1, 1, 2, -1][self.rng.usize(..5)], self.rng.usize(..2));
        let end = start + stored[axis] * step.unsigned_abs();
        stored[axis] = end;
        let model = Model::random(&mut self.rng, &stored);
        permute(&slice(&Pair { expr: model.upload().into(), model }, axis, start, end, step), &order)
    }

    pub(super) fn combine(&mut self, a: &Pair, b: &Pair) -> Pair {
        let (x, y) = (&a.expr, &b.expr);
        let (expr, combine): (_, fn(i32, i32) -> i32) = match self.rng.u8(..4) {
            0 => (x + y, i32::wrapping_add),
            1 => (x * y, i32::wrapping_mul),
            2 => (x.less(y).select(x - y, 7), |a, b| if a < b { a.wrapping_sub(b) } else { 7 }),
            _ => (x.cast::<i8>().cast::<i32>() ^ y, |a, b| i32::from(a as i8) ^ b),
        };
        Pair { expr, model: a.model.zip(&b.model, combine) }
    }

    fn reduce(&mut self, pair: &Pair) -> Pair {
        let rank = pair.model.shape.len();
        let mut axes = self.shuffled(rank);
        axes.truncate(if self.rng.u8(..4) == 0 { self.rng.usize(1..=rank) } else { 1 });
        axes.sort_unstable();
        let (expr, combine): (_, fn(&[i32]) -> i32) = match self.rng.u8(..3) {
            0 => (pair.expr.sum_axes(signed(&axes)).cast(), model::sum),
            1 => (pair.expr.max_axes(signed(&axes)), model::max),
            _ => (pair.expr.argmin_axes(signed(&axes)).cast(), model::argmin),
        };
        let model = pair.model.reduce(&axes, combine);
        Pair { expr: expr.reshape(&model.shape), model }
    }

    pub(super) fn step(&mut self, pair: &Pair) -> Pair {
        let shape = &pair.model.shape;
        let axis = self.rng.usize(..shape.len());
        let (extent, choice) = (shape[axis], self.rng.u8(..13));
        self.log.push(format!("{choice} on {shape:?}"));
        match choice {
            0..=2 => {
                // It may be broadcast along some axes, and broadcast `pair` along others.
                let mut other: Vec<usize> = shape.iter().map(|&n| if self.rng.u8(..4) == 0 { 1 } else { n }).collect();
                if extent == 1 {
                    other[axis] =
                        EXTENTS[self.rng.usize(..EXTENTS.len())].min(MAX_ELEMENTS / pair.model.values.len()).max(1);
                }
                let other = self.leaf(&other);
                self.combine(pair, &other)
            }
            3 | 4 => self.reduce(pair),
            5 | 6 => {
                let reduced = self.reduce(pair);
                self.combine(pair, &reduced)
            }
            7 => permute(pair, &self.shuffled(shape.len())),
            8 => {
                let (by, step) = (self.rng.usize(..extent.min(3)), [1, 1, -1, 2][self.rng.usize(..4)]);
                self.combine(&slice(pair, axis, by, extent, step), &slice(pair, axis, 0, extent - by, step))
            }
            9 => {
                let mut new: Vec<usize> = self.shuffled(shape.len()).iter().map(|&axis| shape[axis]).collect();
                if new.len() > 2 {
                    new[0] *= new.pop().unwrap();
                }
                Pair { expr: pair.expr.reshape(&new), model: Model { shape: new, ..pair.model.clone() } }
            }
            10 => {
                let picks: Vec<usize> = (0..self.rng.usize(1..=extent)).map(|_| self.rng.usize(..extent)).collect();
                let from_end: Vec<i16> = picks.iter().map(|&i| i as i16 - (i % 2 * extent) as i16).collect();
                let indices = GpuArray::from_slice(&from_end).unwrap();
                Pair { expr: pair.expr.take_axis(axis as isize, indices), model: pair.model.pick(axis, &picks) }
            }
            _ => {
                let by = self.rng.usize(..extent);
                let parts = [slice(pair, axis, by, extent, 1).expr, slice(pair, axis, 0, by, 1).expr];
                let axis_number = axis as isize;
                let expr = if choice == 11 {
                    pair.expr.roll_axis(axis_number, -(by as isize))
                } else {
                    concatenate(axis_number, parts)
                };
                Pair { expr, model: pair.model.pick(axis, &(by..extent).chain(0..by).collect::<Vec<_>>()) }
            }
        }
    }

    fn run(seed: u64, eager: bool) {
        let mut program = Self { rng: Rng::with_seed(seed), eager, log: Vec::new() };
        let mut shape = vec![MAX_ELEMENTS + 1];
        while shape.iter().product::<usize>() > MAX_ELEMENTS {
            shape = (0..program.rng.usize(1..=4)).map(|_| EXTENTS[program.rng.usize(..EXTENTS.len())]).collect();
        }
        let mut pair = program.leaf(&shape);
        for _ in 0..program.rng.usize(2..8) {
            pair = program.step(&pair);
            if program.eager {
                pair.expr = pair.expr.eval().unwrap().into();
            }
        }
        assert_eq!(pair.expr.shape().unwrap(), pair.model.shape);
        pair.model.assert_equals(&pair.expr, &format!("seed {seed}, steps {:?}", program.log));
    }
}

#[test]
fn fused_for_a_gpu() {
    plan_for(GPU);
    (0..30).for_each(|seed| Program::run(seed, false));
}

#[test]
fn fused_for_a_serial_device() {
    plan_for(SERIAL);
    (30..45).for_each(|seed| Program::run(seed, false));
}

#[test]
fn one_operation_at_a_time() {
    plan_for(GPU);
    (0..5).for_each(|seed| Program::run(seed, true));
}

#[test]
fn lines_take_their_own_indices() {
    plan_for(GPU);
    let mut program = Program { rng: Rng::with_seed(0), eager: false, log: Vec::new() };
    // The last three have indices that broadcast, so that whole rows are read.
    let cases = [(0, [9, 20, 36]), (1, [4, 3, 36]), (2, [4, 20, 64]), (0, [9, 1, 1]), (1, [4, 8, 1]), (2, [1, 20, 8])];
    for (axis, index_shape) in cases {
        let mut shape = [4, 20, 36];
        let (source, raw, extent) = (program.leaf(&shape), program.leaf(&index_shape), shape[axis] as i32);
        shape[axis] = index_shape[axis];
        let model = Model::from_fn(&shape, |index| {
            let mut old = index.to_vec();
            old[axis] = raw.model.at(index).rem_euclid(extent) as usize;
            source.model.at(&old)
        });
        let taken = Pair { expr: source.expr.take_along_axis(axis as isize, raw.expr % extent), model };
        for Pair { expr, model } in [program.reduce(&taken), taken] {
            model.assert_equals(&expr, &format!("axis {axis}, indices {index_shape:?}"));
        }
    }
}

#[test]
#[ignore = "compiles several hundred kernels"]
fn many_more() {
    std::thread::scope(|threads| {
        for share in 0..8 {
            threads.spawn(move || {
                plan_for(if share % 4 == 0 { SERIAL } else { GPU });
                (0..40).for_each(|seed| Program::run(100 * (share + 1) + seed, false));
            });
        }
    });
}
