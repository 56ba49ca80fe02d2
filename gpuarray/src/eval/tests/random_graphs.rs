//! Large random graphs with shared nodes, gathers, products, several results and updates in place, against one
//! operation at a time in plain Rust.

use super::interpreter::interpret;
use super::model::{self, Model};
use super::random_programs::{Pair, Program, permute, slice};
use super::{GPU, H100, SERIAL, plan_for};
use crate::dispatch::DeviceFacts;
use crate::eval::evaluate;
use crate::expr::{Combine, Indexing, Job, Scatter, Term};
use crate::layout::count;
use crate::prelude::*;
use crate::{Edge, Index, stack};
use fastrand::Rng;

struct Builder {
    program: Program,
    /// Every value so far, any of which a later one may use.
    pool: Vec<Pair>,
    most_elements: usize,
}

/// Results, each with the array that it overwrites if any.
pub(super) type Results = Vec<(Pair, Option<Term>)>;

pub(super) fn reshaped(pair: &Pair, shape: &[usize]) -> Pair {
    Pair { expr: pair.expr.reshape(shape), model: Model { shape: shape.to_vec(), ..pair.model.clone() } }
}

/// `len` elements along `axis` from `-before` on, under edge rule number `rule`.
pub(super) fn padded(pair: &Pair, axis: usize, before: usize, len: usize, rule: usize) -> Pair {
    let (n, mut widths) = (pair.model.shape[axis] as i64, vec![(0, 0); pair.model.shape.len()]);
    widths[axis] = (before, len.saturating_sub(before + n as usize));
    let edge = [Edge::Wrap, Edge::Nearest, Edge::Reflect, Edge::Symmetric, Edge::Constant(5)][rule];
    let inside = |mut at: i64| {
        while !(0..n).contains(&at) {
            let (end, turn) = if at < 0 { (0, -1) } else { (n - 1, 1) };
            at = if n == 1 { 0 } else { [at - turn * n, end, 2 * end - at, 2 * end + turn - at, end][rule] };
        }
        at as usize
    };
    let picked = pair.model.pick(axis, &(0..len as i64).map(|at| inside(at - before as i64)).collect::<Vec<_>>());
    let is_constant = |index: &[usize]| rule == 4 && !(before..before + n as usize).contains(&index[axis]);
    let model = Model::from_fn(&picked.shape, |index| if is_constant(index) { 5 } else { picked.at(index) });
    Pair { expr: pair.expr.pad(widths, edge).slice_axis(axis as isize, ..len), model }
}

impl Builder {
    fn any(&mut self) -> Pair {
        // Mostly a recent one, so that chains grow long.
        let back = if self.program.rng.u8(..4) == 0 { self.pool.len() } else { self.pool.len().min(3) };
        self.pool[self.pool.len() - 1 - self.program.rng.usize(..back)].clone()
    }

    /// A value of the pool in this shape.
    fn shaped(&mut self, shape: &[usize]) -> Pair {
        let mut tries: Vec<Pair> = (0..4).map(|_| self.any()).collect();
        let pair = tries.swap_remove(tries.iter().position(|pair| pair.model.shape == shape).unwrap_or(0));
        if pair.model.shape.len() == shape.len() {
            return (0..shape.len()).fold(pair, |pair, axis| padded(&pair, axis, 0, shape[axis], 0));
        }
        reshaped(&padded(&reshaped(&pair, &[pair.model.values.len()]), 0, 0, count(shape), 0), shape)
    }

    fn product(&mut self, left: &Pair) -> Pair {
        let (mut shape, last) = (left.model.shape.clone(), left.model.shape.len() - 1);
        let columns = if self.program.rng.bool() { shape[last] } else { self.program.rng.usize(1..7) };
        let (right, depth) = (self.shaped(&[shape[last], columns]), std::mem::replace(&mut shape[last], columns));
        let term = |index: &[usize], k: usize| {
            left.model.at(&[&index[..last], &[k]].concat()).wrapping_mul(right.model.at(&[k, index[last]]))
        };
        let model = Model::from_fn(&shape, |index| model::sum(&(0..depth).map(|k| term(index, k)).collect::<Vec<_>>()));
        let product = Pair { expr: left.expr.matmul(&right.expr), model };
        let is_bias = self.program.rng.bool();
        let other = self.shaped(&shape[if is_bias { last } else { 0 }..]);
        let (expr, combine): (_, fn(i32, i32) -> i32) = match self.program.rng.u8(..4) {
            0 => return product,
            1 => (&other.expr + &product.expr, i32::wrapping_add),
            2 => (&other.expr - 3 * &product.expr, |a, b| b.wrapping_sub(a.wrapping_mul(3))),
            _ => (&product.expr - &other.expr * 2, |a, b| a.wrapping_sub(b.wrapping_mul(2))),
        };
        Pair { expr, model: product.model.zip(&other.model, combine) }
    }

    /// With a part replaced, or added to at indices.
    fn updated(&mut self, old: &Pair) -> Pair {
        let (rng, mut shape) = (&mut self.program.rng, old.model.shape.clone());
        let (axis, kind) = (rng.usize(..shape.len()), rng.u8(..4));
        let (start, step) = (rng.usize(..shape[axis]), rng.usize(1..3));
        let mut places: Vec<usize> = (start..rng.usize(start..shape[axis]) + 1).step_by(step).collect();
        if kind == 3 {
            places = (0..shape[axis]).map(|_| rng.usize(..shape[axis])).collect();
        }
        shape[axis] = places.len();
        let value = if rng.bool() { slice(old, axis, 0, places.len(), 1) } else { self.shaped(&shape) };
        let indices = GpuArray::from_slice(&places.iter().map(|&at| at as i32).collect::<Vec<_>>()).unwrap();
        let expr = match kind {
            2 => old.expr.with_index(axis as isize, indices, &value.expr),
            3 => {
                let mode = Scatter::new(Combine::Add, Indexing::ScatterAdd);
                Expr::new(old.expr.term().scatter(axis, mode, indices.term(), value.expr.term()))
            }
            _ => {
                let part = Index::from(start..places[places.len() - 1] + 1).step(step as isize);
                old.expr.with_slice([vec![Index::from(..); axis], vec![part]].concat(), &value.expr)
            }
        };
        let model = Model::from_fn(&old.model.shape, |index| {
            let hits = (0..places.len()).filter(|&k| places[k] == index[axis]);
            let values = hits.map(|k| value.model.at(&[&index[..axis], &[k], &index[axis + 1..]].concat()));
            values.fold(old.model.at(index), |sum, value| if kind == 3 { sum.wrapping_add(value) } else { value })
        });
        Pair { expr, model }
    }

    fn next(&mut self) -> Pair {
        let pair = self.any();
        let (rng, shape) = (&mut self.program.rng, pair.model.shape.clone());
        let (axis, last) = (rng.usize(..shape.len()), shape.len() - 1);
        match rng.u8(..24) {
            0..=8 => {
                let other = self.shaped(&shape);
                self.program.combine(&pair, &other)
            }
            9 | 10 => {
                let reach = if rng.u8(..4) == 0 { 2 * shape[axis] + 2 } else { 3 };
                let shifted = padded(&pair, axis, rng.usize(..reach), shape[axis] + 1, rng.usize(..5));
                self.program.combine(&pair, &slice(&shifted, axis, 1, shape[axis] + 1, 1))
            }
            11 if shape[last] * count(&shape) <= 40 * self.most_elements => self.product(&pair),
            12 | 13 => self.updated(&pair),
            14 => {
                let other = self.shaped(&shape);
                let at = |index: &[usize]| {
                    [
                        &index[..axis],
                        &[other.model.at(index).rem_euclid(shape[axis] as i32) as usize],
                        &index[axis + 1..],
                    ]
                    .concat()
                };
                let model = Model::from_fn(&shape, |index| pair.model.at(&at(index)));
                Pair { expr: pair.expr.take_along_axis(axis as isize, other.expr.floor_mod(shape[axis] as i32)), model }
            }
            15 if shape.len() < 3 => {
                let parts = [self.shaped(&shape), pair];
                let model = Model::from_fn(&[&shape[..], &[2]].concat(), |index| {
                    parts[index[last + 1]].model.at(&index[..=last])
                });
                Pair { expr: stack(-1, parts.map(|part| part.expr)), model }
            }
            16 if rng.bool() && shape[last] <= 64 => {
                let mut model = pair.model.clone();
                model.values.chunks_mut(shape[last]).for_each(<[i32]>::sort_unstable);
                Pair { expr: pair.expr.sort(), model }
            }
            _ => self.program.step(&pair),
        }
    }

    fn graph(seed: u64, steps: usize, most_elements: usize) -> Results {
        let program = Program { rng: Rng::with_seed(seed), eager: false, log: Vec::new() };
        let mut builder = Self { program, pool: Vec::new(), most_elements };
        let mut shape = vec![most_elements + 1];
        while !(most_elements / 8..=most_elements).contains(&count(&shape)) {
            let rng = &mut builder.program.rng;
            shape = (0..rng.usize(1..4))
                .map(|_| [1, 2, 3, 4, 5, 8, 17, 20, 36, 64, 67, 300, 1100][rng.usize(..13)])
                .collect();
        }
        // Two halves of one array, and a whole one in either order.
        let both = Model::random(&mut builder.program.rng, &[&shape[..], &[2]].concat());
        let (array, reversed): (_, Vec<usize>) = (both.upload(), (0..shape.len()).rev().collect());
        for half in 0..2 {
            let (term, model) = (array.slice_axis(-1, half).unwrap().term(), both.pick(shape.len(), &[half]));
            builder.pool.push(Pair { expr: Expr::new(term), model: Model { shape: shape.clone(), ..model } });
        }
        for is_transposed in [true, false] {
            let model = Model::random(&mut builder.program.rng, &shape);
            let stored = if is_transposed { model.permute(&reversed) } else { model };
            let pair = Pair { expr: stored.upload().into(), model: stored };
            builder.pool.push(if is_transposed { permute(&pair, &reversed) } else { pair });
        }
        let targets = builder.pool.clone();
        for _ in 0..builder.program.rng.usize(1..=steps) {
            let next = builder.next();
            builder.pool.extend((count(&next.model.shape) <= 2 * most_elements).then_some(next));
        }

        let mut results: Results = (0..builder.program.rng.usize(..3)).map(|_| (builder.any(), None)).collect();
        for target in targets {
            let value = match builder.program.rng.u8(..6) {
                0 | 1 => builder.shaped(&shape),
                2 => (0..builder.program.rng.usize(1..4)).fold(target.clone(), |old, _| {
                    let new = builder.updated(&old);
                    builder.pool.push(new.clone());
                    new
                }),
                3 if shape[shape.len() - 1] <= 64 => {
                    let left = builder.shaped(&shape);
                    Some(builder.product(&left)).filter(|product| product.model.shape == shape).unwrap_or(left)
                }
                _ => continue,
            };
            results.push((value, Some(target.expr.term)));
        }
        results.push((builder.any(), None));
        results.sort_by_key(|result| result.1.is_some());
        results
    }
}

fn check(seed: u64, steps: usize, most_elements: usize, run: impl Fn(&[Job<'_>]) -> Vec<Vec<i32>>) {
    compare(seed, &Builder::graph(seed, steps, most_elements), run);
}

pub(super) fn jobs(results: &Results) -> Vec<Job<'_>> {
    (results.iter())
        .map(|(pair, target)| {
            (
                &pair.expr.term,
                target.as_ref().map(|term| if let Term::Array(array) = term { array } else { unreachable!() }),
            )
        })
        .collect()
}

/// `run` gives the values of the jobs, which have the new arrays first.
pub(super) fn compare(seed: u64, results: &Results, run: impl Fn(&[Job<'_>]) -> Vec<Vec<i32>>) {
    let jobs = jobs(results);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&jobs)));
    let got = outcome.unwrap_or_else(|_| panic!("seed {seed} panicked"));
    for (number, (pair, _)) in results.iter().enumerate() {
        assert!(
            got[number] == pair.model.values,
            "seed {seed}, result {number} of {}",
            crate::Plan::new(&jobs).unwrap()
        );
    }
}

pub(super) fn on_device(jobs: &[Job<'_>]) -> Vec<Vec<i32>> {
    let mut arrays = Vec::new();
    evaluate(jobs, &mut |array| arrays.push(array)).unwrap();
    arrays.extend(jobs.iter().filter_map(|job| job.1.cloned()));
    arrays.into_iter().map(|array| Expr::<i32>::new(Term::Array(array)).to_vec().unwrap()).collect()
}

pub(super) const DEVICES: [DeviceFacts; 3] = [H100, GPU, SERIAL];

fn interpreted(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let (facts, (steps, elements)) =
            (DEVICES[seed as usize % 3], [(6, 60), (25, 60), (150, 24), (5, 60), (10, 2400)][seed as usize % 5]);
        plan_for(facts);
        check(seed, steps, elements, |jobs| interpret(jobs, facts));
    }
}

#[test]
fn interpreted_plans_agree() {
    interpreted(0..150);
    // A stored reshape that is copied to its target last.
    interpreted(562..563);
}

#[test]
fn compiled_plans_agree() {
    for seed in 0..6 {
        plan_for(DEVICES[seed as usize % 3]);
        check(seed, 20, 2400, on_device);
    }
}

#[test]
#[ignore = "takes a minute"]
fn many_more_interpreted() {
    interpreted(150..2000);
}

#[test]
#[ignore = "compiles a thousand kernels"]
fn many_more_compiled() {
    std::thread::scope(|threads| {
        for share in 0..6 {
            threads.spawn(move || {
                plan_for(DEVICES[share as usize % 3]);
                for seed in 1000 * share..1000 * share + 16 {
                    check(
                        seed,
                        [12, 60][seed as usize % 2],
                        [2400, 2400, 2400, 90_000][seed as usize / 2 % 4],
                        on_device,
                    );
                }
            });
        }
    });
}
