//! Random loops, nested and among other work, against their steps one at a time in plain Rust.

use super::interpreter::interpret;
use super::model::{self, Model};
use super::random_graphs::{DEVICES, Results, compare, jobs, on_device, padded, reshaped};
use super::random_programs::{Pair, Program, permute, slice};
use super::{GPU, SERIAL, plan_for};
use crate::dispatch::DeviceFacts;
use crate::layout::count;
use crate::prelude::*;
use crate::{Edge, Index, Plan, concatenate, for_loop, scan, stack, while_loop};
use fastrand::Rng;
use std::ops::Range;

/// What `explain` says of each means.
const IN_KERNEL: &str = "in registers";
const IN_PASSES: &str = "to each pass over memory";
const REPLAYED: &str = "replayed as graphs";
/// The driver decides between a conditional node and a test on the host.
const CONDITIONAL: &str = "while_loop: up to";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// Elements meet only along short axes.
    Rows,
    /// They meet near neighbours.
    Stencil,
    Any,
}

/// Each value has no axes, or those of `shape`, any of which may have length 1.
#[derive(Clone)]
struct Builder {
    rng: Rng,
    style: Style,
    shape: Vec<usize>,
    /// Every value in scope, any of which a later one may use.
    pool: Vec<Pair>,
    /// Of the counted loops around.
    steps: Vec<Pair>,
    depth: usize,
}

/// A state, with each part in the type that it is kept in.
type State = (Vec<Expr<'static, i32>>, Vec<Expr<'static, i8>>, Vec<Expr<'static, i64>>);

/// For each part of a state, the list of [`State`] that has it.
struct Types(Vec<u8>);

impl Types {
    fn pack(&self, parts: &[Pair]) -> State {
        let of = |kind| self.0.iter().zip(parts).filter(move |(own, _)| **own == kind).map(|(_, part)| &part.expr);
        (of(0).cloned().collect(), of(1).map(Expr::cast).collect(), of(2).map(Expr::cast).collect())
    }

    fn unpack(&self, (plain, narrow, wide): State, models: &[Pair]) -> Vec<Pair> {
        let lists = [plain, narrow.iter().map(Expr::cast).collect(), wide.iter().map(Expr::cast).collect()];
        let mut lists = lists.map(Vec::into_iter);
        let part = |(&kind, pair): (&u8, &Pair)| with_expr(pair, lists[usize::from(kind)].next().unwrap());
        self.0.iter().zip(models).map(part).collect()
    }

    /// The values that the types keep of `values`, beside the expressions of `parts`.
    fn kept(&self, parts: &[Pair], values: &[Pair]) -> Vec<Pair> {
        let part = |((&kind, part), value): ((&u8, &Pair), &Pair)| {
            let model = if kind == 1 { mapped(&value.model, |a| i32::from(a as i8)) } else { value.model.clone() };
            Pair { expr: part.expr.clone(), model }
        };
        self.0.iter().zip(parts).zip(values).map(part).collect()
    }
}

fn with_expr(pair: &Pair, expr: Expr<'static, i32>) -> Pair {
    Pair { expr, model: pair.model.clone() }
}

fn mapped(model: &Model, change: impl Fn(i32) -> i32) -> Model {
    Model { shape: model.shape.clone(), values: model.values.iter().map(|&value| change(value)).collect() }
}

fn scalar(value: i32) -> Pair {
    Pair { expr: value.into(), model: Model { shape: Vec::new(), values: vec![value] } }
}

fn broadcast(pair: &Pair, shape: &[usize]) -> Pair {
    Pair { expr: pair.expr.broadcast(shape), model: Model::from_fn(shape, |index| pair.model.at(index)) }
}

/// It loses no bit of either, where products and selections soon give constants.
fn blended(a: &Pair, b: &Pair) -> Pair {
    Pair { expr: 3 * &a.expr - &b.expr, model: a.model.zip(&b.model, |a, b| a.wrapping_mul(3).wrapping_sub(b)) }
}

fn fits(shape: &[usize], into: &[usize]) -> bool {
    shape.len() <= into.len() && shape.iter().zip(into).all(|(&own, &other)| own == 1 || own == other)
}

fn replaced(list: &[usize], at: usize, value: usize) -> Vec<usize> {
    [&list[..at], &[value], &list[at + 1..]].concat()
}

fn inserted(list: &[usize], at: usize, value: usize) -> Vec<usize> {
    [&list[..at], &[value], &list[at..]].concat()
}

/// Index `at` of `axis`, without that axis.
fn indexed(pair: &Pair, axis: usize, at: usize) -> Pair {
    let mut model = pair.model.pick(axis, &[at]);
    model.shape.remove(axis);
    Pair { expr: pair.expr.slice_axis(axis as isize, at), model }
}

/// The model of `parts` stacked along `axis`, if each has `shape`.
fn stacked(axis: usize, shape: &[usize], parts: &[&Model]) -> Model {
    Model::from_fn(&inserted(shape, axis, parts.len()), |index| {
        parts[index[axis]].at(&[&index[..axis], &index[axis + 1..]].concat())
    })
}

impl Builder {
    fn program(&mut self) -> Program {
        Program { rng: self.rng.fork(), eager: false, log: Vec::new() }
    }

    fn any(&mut self) -> Pair {
        // Mostly a recent one, so that chains grow long.
        let back = if self.rng.u8(..3) == 0 { self.pool.len() } else { self.pool.len().min(3) };
        self.pool[self.pool.len() - 1 - self.rng.usize(..back)].clone()
    }

    fn whole(&mut self) -> Pair {
        broadcast(&self.any(), &self.shape)
    }

    fn with_axes(&self, pair: Pair) -> Pair {
        if pair.model.shape.is_empty() { reshaped(&pair, &vec![1; self.shape.len()]) } else { pair }
    }

    fn some_shape(&mut self) -> Vec<usize> {
        match self.rng.u8(..8) {
            0 => Vec::new(),
            1 | 2 => self.shape.iter().map(|&n| if self.rng.bool() { 1 } else { n }).collect(),
            _ => self.shape.clone(),
        }
    }

    /// A value of the pool in this shape.
    fn shaped(&mut self, shape: &[usize]) -> Pair {
        let pair = self.any();
        if fits(&pair.model.shape, shape) {
            return broadcast(&pair, shape);
        } else if self.style != Style::Any {
            let other = self.pool.iter().rfind(|pair| fits(&pair.model.shape, shape));
            return broadcast(other.unwrap_or(&scalar(3)), shape);
        }
        let axes: Vec<usize> = (0..self.shape.len()).filter(|&axis| shape.get(axis).is_none_or(|&n| n == 1)).collect();
        let reduced = self.reduced(&pair, &axes);
        if shape.is_empty() { reshaped(&reduced, shape) } else { broadcast(&reduced, shape) }
    }

    fn reduced(&mut self, pair: &Pair, axes: &[usize]) -> Pair {
        let signed: Vec<isize> = axes.iter().map(|&axis| axis as isize).collect();
        let (expr, combine): (_, fn(&[i32]) -> i32) = match self.rng.u8(..4) {
            0 => (pair.expr.max_axes(signed), model::max),
            1 => (pair.expr.argmin_axes(signed).cast(), model::argmin),
            _ => (pair.expr.sum_axes(signed).cast(), model::sum),
        };
        let model = pair.model.reduce(axes, combine);
        Pair { expr: expr.reshape(&model.shape), model }
    }

    fn elementwise(&mut self) -> Pair {
        let (pair, shape) = (self.any(), self.some_shape());
        let other = match self.rng.u8(..12) {
            0 => scalar(self.rng.i32(-2..3)),
            1 if !shape.is_empty() => self.program().leaf(&shape),
            2 => {
                let values = (0..count(&shape) as i32).collect();
                Pair { expr: Expr::<i64>::positions(&shape).cast(), model: Model { shape, values } }
            }
            3 => {
                let (table, at) = (self.program().leaf(&[7]), self.index(self.style != Style::Stencil));
                let model = mapped(&at.model, |at| table.model.values[at.rem_euclid(7) as usize]);
                Pair { expr: table.expr.take(at.expr.floor_mod(7)), model }
            }
            4 if self.style != Style::Stencil => {
                let len = [2, 40][self.rng.usize(..2)];
                let (table, own) = (self.program().leaf(&[len]), self.any());
                let column = reshaped(&own, &[&own.model.shape[..], &[1]].concat());
                let all = self.program().combine(&column, &table);
                reshaped(&self.reduced(&all, &[own.model.shape.len()]), &own.model.shape)
            }
            _ => self.any(),
        };
        self.program().combine(&pair, &other)
    }

    /// The step of a loop around, or any value.
    fn index(&mut self, may_be_any: bool) -> Pair {
        match self.rng.choice(&self.steps).cloned() {
            Some(step) if !may_be_any || self.rng.bool() => step,
            _ if may_be_any => self.any(),
            _ => scalar(2),
        }
    }

    fn shifted(&mut self, pair: &Pair, axis: usize) -> Pair {
        let (pair, n, rule) = (broadcast(pair, &self.shape), self.shape[axis], self.rng.usize(..5));
        let (start, before) = [(); 2].map(|()| self.rng.usize(..3)).into();
        let result = slice(&padded(&pair, axis, before, start + n, rule), axis, start, start + n, 1);
        let (edge, by) = (
            [Edge::Wrap, Edge::Nearest, Edge::Reflect, Edge::Symmetric, Edge::Constant(5)][rule],
            before as isize - start as isize,
        );
        if self.rng.bool() { with_expr(&result, pair.expr.shift(axis as isize, by, edge)) } else { result }
    }

    /// One value with a part from another, or from itself.
    fn overwritten(&mut self, axis: usize) -> Pair {
        let (old, n) = (self.whole(), self.shape[axis]);
        let (source, is_line) = (if self.rng.bool() { old.clone() } else { self.whole() }, self.rng.bool());
        let len = if is_line { 1 } else { n.saturating_sub(self.rng.usize(1..4)).max(1) };
        let mut place = || {
            let near = self.rng.usize(..=(n - len).min(2));
            if self.rng.bool() { near } else { n - len - near }
        };
        let (to, from) = (place(), place());
        let (part, before) = (slice(&source, axis, from, from + len, 1), vec![Index::from(..); axis]);
        let expr = match self.rng.u8(..3) {
            0 => {
                let [head, tail] = [0..to, to + len..n].map(|range| old.expr.slice_axis(axis as isize, range));
                concatenate(axis as isize, [head, part.expr.clone(), tail])
            }
            1 if is_line => old.expr.with_slice([before, vec![to.into()]].concat(), indexed(&source, axis, from).expr),
            _ => old.expr.with_slice([before, vec![(to..to + len).into()]].concat(), &part.expr),
        };
        let model = Model::from_fn(&self.shape, |index| match index[axis].checked_sub(to).filter(|&k| k < len) {
            Some(k) => part.model.at(&replaced(index, axis, k)),
            None => old.model.at(index),
        });
        Pair { expr, model }
    }

    /// A value whose elements depend on any others along `axis`.
    fn mixed(&mut self, pair: &Pair, axis: usize) -> Pair {
        let (pair, n, last) = (broadcast(pair, &self.shape), self.shape[axis], self.shape.len() - 1);
        match self.rng.u8(..9) {
            0 => slice(&pair, axis, 0, n, -1),
            1 => {
                let at = self.index(true);
                let line = |index: &[usize]| replaced(index, axis, at.model.at(index).rem_euclid(n as i32) as usize);
                if at.model.shape.is_empty() {
                    let model = Model::from_fn(&replaced(&self.shape, axis, 1), |index| pair.model.at(&line(index)));
                    let expr = pair.expr.take_axis(axis as isize, at.expr.floor_mod(n as i32));
                    return Pair { expr: expr.insert_axis(axis as isize), model };
                }
                let model = Model::from_fn(&self.shape, |index| pair.model.at(&line(index)));
                let at = at.expr.broadcast(&self.shape).floor_mod(n as i32);
                Pair { expr: pair.expr.take_along_axis(axis as isize, at), model }
            }
            2 if n <= 5 => {
                let parts: Vec<Pair> = (0..n).map(|_| indexed(&self.whole(), axis, self.rng.usize(..n))).collect();
                let model = stacked(axis, &parts[0].model.shape, &Vec::from_iter(parts.iter().map(|part| &part.model)));
                Pair { expr: stack(axis as isize, parts.into_iter().map(|part| part.expr)), model }
            }
            3 => {
                let at = self.rng.usize(..n);
                slice(&pair, axis, at, at + 1, 1)
            }
            4 if n == self.shape[last] => {
                permute(&pair, &replaced(&replaced(&Vec::from_iter(0..=last), axis, last), last, axis))
            }
            5 if self.style == Style::Any || count(&self.shape[axis..]) <= 16 => {
                let len = count(&self.shape[axis..]);
                let flat = reshaped(&pair, &[&self.shape[..axis], &[len]].concat());
                reshaped(&padded(&flat, axis, 1, len, 0), &self.shape)
            }
            6 if self.style == Style::Any => {
                let mut model = pair.model.clone();
                model.values.chunks_mut(self.shape[last]).for_each(<[i32]>::sort_unstable);
                Pair { expr: pair.expr.sort(), model }
            }
            _ => self.reduced(&pair, &[axis]),
        }
    }

    fn grow(&mut self, operations: Range<usize>) {
        for _ in 0..self.rng.usize(operations) {
            let (axis, pair) = (self.rng.usize(..self.shape.len()), self.any());
            let may_meet = self.style != Style::Rows || self.shape[axis] <= 5;
            let next = match self.rng.u8(..16) {
                0..=2 if may_meet => self.shifted(&pair, axis),
                3 | 4 if may_meet => self.overwritten(axis),
                5..=7 if may_meet && self.style != Style::Stencil => self.mixed(&pair, axis),
                5 | 6 if may_meet => self.shifted(&pair, axis),
                8 | 9
                    if (1..3).contains(&self.depth)
                        && self.style != Style::Stencil
                        && self.rng.usize(..self.depth) == 0 =>
                {
                    self.repeat();
                    continue;
                }
                _ => self.elementwise(),
            };
            // Most of the work should reach the results.
            let last = &self.pool[self.pool.len() - 1];
            self.pool.push(if self.rng.u8(..4) == 0 { next } else { blended(&next, last) });
        }
    }

    /// The scope of a closure. Equal builders make the same choices, since none depends on a value.
    fn inside(&self, step: Option<Pair>, parameters: &[Pair]) -> Self {
        let mut inner = Self { depth: self.depth + 1, ..self.clone() };
        inner.steps.extend(step.clone());
        inner.pool.extend(step.into_iter().chain(parameters.iter().cloned()));
        if self.depth == 0 && self.style != Style::Rows {
            // No thread can hold the longest axis.
            let axis = (0..self.shape.len()).max_by_key(|&axis| self.shape[axis]).unwrap();
            let state = &parameters[0];
            let moved = if self.style == Style::Any { inner.mixed(state, axis) } else { inner.shifted(state, axis) };
            inner.pool.push(blended(&moved, &parameters[parameters.len() - 1]));
        }
        inner.grow(if self.depth == 0 { 3..9 } else { 1..4 });
        inner
    }

    fn next_states(&mut self, states: &[Pair]) -> Vec<Pair> {
        let next = |state: &Pair| {
            let value = self.shaped(&state.model.shape);
            match self.rng.u8(..8) {
                // Unchanged, or swapped with another.
                0 if states.len() > 1 => {
                    states.iter().rfind(|other| other.model.shape == state.model.shape).unwrap().clone()
                }
                1 | 2 => value,
                4 => self.program().combine(&value, state),
                _ => blended(&value, state),
            }
        };
        states.iter().map(next).collect()
    }

    /// Adds the results of a loop to the pool, and returns them with any stacked outputs.
    fn repeat(&mut self) -> Vec<Pair> {
        let is_stencil = self.style == Style::Stencil;
        let parts = [1, 1, 2, 2, 3][self.rng.usize(..5)];
        let first = |_| {
            let shape = if is_stencil { self.shape.clone() } else { self.some_shape() };
            self.shaped(&shape)
        };
        let first: Vec<Pair> = (0..parts).map(first).collect();
        let types = Types(first.iter().map(|_| [0, 0, 0, 1, 2][self.rng.usize(..5)]).collect());
        let (first, most) = (types.kept(&first, &first), if self.depth == 0 && self.rng.bool() { 14 } else { 4 });
        let steps = if self.rng.u8(..16) == 0 { 0 } else { self.rng.usize(1..most) };
        let kind = if is_stencil { 0 } else { self.rng.u8(..3) };
        let (last, outputs) = match kind {
            0 => (self.counted(&types, first, steps), Vec::new()),
            1 => (self.conditional(types, first, steps), Vec::new()),
            _ => self.scanned(&types, first, steps.max(1)),
        };
        // The closures took their choices from copies.
        self.rng = self.rng.fork();
        self.pool.extend(last.iter().cloned());
        [last, outputs].concat()
    }

    fn counted(&mut self, types: &Types, first: Vec<Pair>, steps: usize) -> Vec<Pair> {
        let start = self.rng.usize(..3);
        let body = |step: Pair, states: &[Pair]| self.inside(Some(step), states).next_states(states);
        let looped = for_loop(start..start + steps, types.pack(&first), |step, state| {
            types.pack(&body(with_expr(&scalar(0), step.cast()), &types.unpack(state, &first)))
        });
        let last = (start..start + steps).fold(first, |now, step| types.kept(&now, &body(scalar(step as i32), &now)));
        types.unpack(looped, &last)
    }

    /// A last state counts down, so that each element takes at most `steps`.
    fn conditional(&mut self, mut types: Types, mut first: Vec<Pair>, steps: usize) -> Vec<Pair> {
        let common = |a: Vec<usize>, b: &Pair| a.iter().zip(&b.model.shape).map(|(a, b)| *a.min(b)).collect();
        let shape = first.iter().fold(self.some_shape(), common);
        first.push(broadcast(&scalar(steps as i32), &shape));
        types.0.push(0);
        let condition = |states: &[Pair]| {
            let mut scope =
                Self { rng: self.rng.clone().fork(), depth: self.depth + 1, ..self.clone() }.inside(None, states);
            let (value, left) = (scope.shaped(&shape), &states[states.len() - 1]);
            let model = value.model.zip(&left.model, |value, left| i32::from(value.rem_euclid(5) != 1 && left > 0));
            (value.expr.floor_mod(5).not_equal(1) & left.expr.greater(0), model)
        };
        let body = |states: &[Pair]| {
            let (left, others) = states.split_last().unwrap();
            let mut next = self.inside(None, states).next_states(others);
            next.push(Pair { expr: &left.expr - 1, model: mapped(&left.model, |left| left - 1) });
            next
        };
        let looped = while_loop(
            types.pack(&first),
            |state| condition(&types.unpack(state, &first)).0,
            |state| types.pack(&body(&types.unpack(state, &first))),
        );
        let mut now = first;
        while let Some(holds) = Some(condition(&now).1).filter(|holds| holds.values.contains(&1)) {
            for (new, old) in types.kept(&now, &body(&now)).iter().zip(&mut now) {
                let kept = |index: &[usize]| if holds.at(index) == 1 { &new.model } else { &old.model }.at(index);
                old.model = Model::from_fn(&new.model.shape, kept);
            }
        }
        types.unpack(looped, &now)
    }

    fn scanned(&mut self, types: &Types, first: Vec<Pair>, steps: usize) -> (Vec<Pair>, Vec<Pair>) {
        let (axis, outputs) = (self.rng.usize(..=self.shape.len()), self.rng.usize(..3));
        let mut inputs = Vec::new();
        for _ in 0..self.rng.usize(1..3) {
            let pair = self.any();
            let pair = self.with_axes(pair);
            let stored = self.program().leaf(&inserted(&pair.model.shape, axis, steps));
            let line = reshaped(&pair, &inserted(&pair.model.shape, axis, 1));
            inputs.push(if self.rng.bool() { stored } else { self.program().combine(&stored, &line) });
        }
        let slices = |step| Vec::from_iter(inputs.iter().map(|input| indexed(input, axis, step)));
        let body = |states: &[Pair], slices: &[Pair]| {
            let mut scope = self.inside(None, &[states, slices].concat());
            let outputs: Vec<Pair> = (0..outputs).map(|_| scope.any()).collect();
            (scope.next_states(states), Vec::from_iter(outputs.into_iter().map(|output| scope.with_axes(output))))
        };
        let exprs = |pairs: &[Pair]| Vec::from_iter(pairs.iter().map(|pair| pair.expr.clone()));
        let (looped, all) = scan(axis as isize, exprs(&inputs), types.pack(&first), |state, own: Vec<_>| {
            let own: Vec<Pair> = slices(0).iter().zip(own).map(|(pair, expr)| with_expr(pair, expr)).collect();
            let (next, outputs) = body(&types.unpack(state, &first), &own);
            (types.pack(&next), exprs(&outputs))
        });
        let (mut now, mut history) = (first, Vec::new());
        for step in 0..steps {
            let (next, outputs) = body(&now, &slices(step));
            now = types.kept(&now, &next);
            history.push(outputs);
        }
        let output = |(number, expr)| {
            let parts: Vec<&Model> =
                history.iter().map(|outputs: &Vec<Pair>| &outputs[number as usize].model).collect();
            Pair { expr, model: stacked(axis, &parts[0].shape, &parts) }
        };
        let all: Vec<Pair> = (0u8..).zip(all).map(output).collect();
        for output in &all {
            let (part, at) = (self.reduced(output, &[axis]), self.rng.usize(..steps));
            self.pool.push(if self.rng.bool() { indexed(&part, axis, 0) } else { indexed(output, axis, at) });
        }
        (types.unpack(looped, &now), all)
    }

    /// One axis has any of the lengths `long`, and the others are short; or it is the last of a stencil.
    fn results(seed: u64, style: Style, long: &[usize]) -> Results {
        let mut rng = Rng::with_seed(seed);
        let mut shape: Vec<usize> = (0..rng.usize(..3)).map(|_| rng.usize(1..5)).collect();
        shape.insert(rng.usize(..=shape.len()), *rng.choice(long).unwrap());
        if style == Style::Stencil {
            shape = vec![rng.usize(33..50), *rng.choice(long).unwrap()].split_off(usize::from(rng.u8(..4) == 0));
        }
        let stored = |_| {
            let model = Model::random(&mut rng, &shape);
            Pair { expr: model.upload().into(), model }
        };
        let targets: Vec<Pair> = (0..2).map(stored).collect();
        let mut builder = Self { rng, style, shape, pool: targets.clone(), steps: Vec::new(), depth: 0 };
        let mut results = Results::new();
        for _ in 0..if style != Style::Stencil && builder.rng.u8(..3) == 0 { 2 } else { 1 } {
            builder.grow(0..3);
            let outputs = builder.repeat();
            results.extend(outputs.into_iter().filter(|_| builder.rng.u8(..3) != 0).map(|output| (output, None)));
        }
        builder.grow(0..3);
        results.push((builder.pool[builder.pool.len() - 1].clone(), None));
        for target in targets {
            if builder.rng.u8(..3) == 0 {
                results.push((builder.whole(), Some(target.expr.term)));
            }
        }
        results
    }
}

fn plan(seed: u64, results: &Results) -> String {
    let plan = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Plan::new(&jobs(results)).unwrap()));
    plan.unwrap_or_else(|_| panic!("seed {seed} has no plan")).to_string()
}

/// A small program, and the device to plan it for.
fn small(seed: u64) -> (Results, DeviceFacts) {
    let style = [Style::Rows, Style::Stencil, Style::Rows, Style::Any, Style::Rows][seed as usize % 5];
    match style {
        Style::Stencil => (Builder::results(seed, style, &[1, 2, 3, 5, 8, 33]), GPU),
        _ => (Builder::results(seed, style, &[3, 33, 40]), DEVICES[seed as usize % 3]),
    }
}

fn interpreted(seeds: Range<u64>) {
    let mut plans = Vec::new();
    for seed in seeds {
        let (results, facts) = small(seed);
        plan_for(facts);
        plans.push(plan(seed, &results));
        compare(seed, &results, |jobs| interpret(jobs, facts));
    }
    for means in [IN_KERNEL, IN_PASSES, REPLAYED, CONDITIONAL] {
        assert!(20 * plans.iter().filter(|plan| plan.contains(means)).count() > plans.len(), "few run `{means}`");
    }
}

/// A program that may well take `means`.
fn large(seed: u64, means: &str) -> Results {
    match means {
        IN_KERNEL => Builder::results(seed, Style::Rows, &[35, 64, 1100]),
        IN_PASSES => Builder::results(seed, Style::Stencil, &[35, 64, 132, 261]),
        _ => Builder::results(seed, Style::Any, &[35, 64, 300]),
    }
}

/// Runs the first `wanted` programs from `seed` on that take `means`, and have at most `kernels`.
fn compiled(means: &str, facts: DeviceFacts, seed: u64, wanted: usize, kernels: usize) {
    plan_for(facts);
    let programs = (seed..seed + 100 * wanted as u64).map(|seed| (seed, large(seed, means)));
    let suits = |(seed, results): &(u64, Results)| {
        let plan = plan(*seed, results);
        plan.contains(means) && plan.split(' ').next().unwrap().parse::<usize>().unwrap() <= kernels
    };
    let ran = programs.filter(suits).take(wanted).map(|(seed, results)| compare(seed, &results, on_device));
    assert_eq!(ran.count(), wanted, "few run `{means}`");
}

const CASES: [(&str, DeviceFacts); 5] =
    [(IN_KERNEL, GPU), (IN_KERNEL, SERIAL), (IN_PASSES, GPU), (REPLAYED, GPU), (CONDITIONAL, GPU)];

#[test]
fn interpreted_loops_agree() {
    interpreted(0..80);
}

#[test]
fn each_means_agrees_in_the_sanitizer_tour() {
    // These seeds give few kernels.
    for ((means, facts), seed) in CASES.into_iter().zip([0, 101, 200, 307, 518]) {
        compiled(means, facts, seed, 1, 12);
    }
}

#[test]
fn spare_threads_do_not_end_a_loop() {
    // Its condition is set after two stages of reductions, by a kernel that also counts a state down in place.
    compiled(CONDITIONAL, GPU, 50010, 1, 24);
}

#[test]
#[ignore = "takes two minutes"]
fn many_more_interpreted() {
    interpreted(80..1500);
}

#[test]
#[ignore = "compiles several hundred kernels"]
fn many_more_compiled() {
    std::thread::scope(|threads| {
        for (number, (means, facts)) in (1..).zip([CASES, CASES].concat()) {
            let wanted = if [IN_KERNEL, IN_PASSES].contains(&means) { 16 } else { 4 };
            threads.spawn(move || compiled(means, facts, 10_000 * number, wanted, 24));
        }
    });
}
