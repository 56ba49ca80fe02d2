//! The launches and the generated code of some expressions on an H100, so that every change of plan shows in a diff.
//!
//! `UPDATE_SNAPSHOTS=1 cargo test -p gpuarray --lib snapshots` rewrites the files in `snapshots/`.

use super::{H100, plan_for};
use crate::dispatch::DeviceFacts;
use crate::expr::{Bindings, Graph, flatten};
use crate::prelude::*;
use crate::{Edge, Generator, Plan, Result, Scalar, concatenate, f16, for_loop, scan, stack, while_loop};
use std::fmt::Write;

/// Never touched, so it takes no memory on the emulator.
pub(super) fn array<T: Scalar>(shape: &[usize]) -> Expr<'static, T> {
    GpuArray::empty(shape).unwrap().into()
}

fn softmax<T: crate::Float>(x: Expr<'_, T>, axis: isize) -> Expr<'_, T> {
    let e = (&x - x.max_axis(axis).insert_axis(axis)).exp();
    &e / e.sum_axis(axis).insert_axis(axis)
}

fn layer_norm<T: crate::Float>(rows: usize, width: usize) -> Expr<'static, T> {
    let x = array::<T>(&[rows, width]);
    let centred = &x - x.mean_axis(1).insert_axis(1);
    let variance = (&centred * &centred).mean_axis(1).insert_axis(1);
    centred / (variance + T::from_f64(1e-5)).sqrt() * array::<T>(&[width]) + array::<T>(&[width])
}

fn stencil<T: crate::Number>(x: Expr<'_, T>) -> Expr<'_, T> {
    x.slice(s![..-2, 1..-1]) + x.slice(s![2.., 1..-1]) + x.slice(s![1..-1, ..-2]) + x.slice(s![1..-1, 2..])
}

fn distances(points: usize, centres: usize, space: usize) -> Expr<'static, f32> {
    (array::<f32>(&[points, 1, space]) - array::<f32>(&[centres, space])).square().sum_axis(2)
}

fn relaxed(x: Expr<'_, f64>) -> Expr<'_, f64> {
    x.with_slice(s![1..-1, 1..-1], 0.25 * stencil(x.clone()))
}

fn conjugate_gradient(b: Expr<'_, f64>) -> Expr<'_, f64> {
    fn step([x, r, p, norm]: [Expr<'_, f64>; 4]) -> [Expr<'_, f64>; 4] {
        let q = 2.0 * &p - p.shift(0, 1, Edge::Constant(0.0)) - p.shift(0, -1, Edge::Constant(0.0));
        let alpha = &norm / (&p * &q).sum();
        let r = r - &alpha * q;
        let next = r.square().sum();
        [x + alpha * &p, r.clone(), r + &next / norm * p, next]
    }
    while_loop([0.0 * &b, b.clone(), b.clone(), b.square().sum()], |[.., norm]| norm.greater(1e-20), step)[0].clone()
}

pub(super) fn cases() -> Vec<(&'static str, Result<Plan>)> {
    let (x, y, m) = (array::<f32>(&[1 << 26]), array::<f32>(&[1 << 26]), array::<f32>(&[8192, 8192]));
    let (odd, bytes, labels) = (array::<f32>(&[8191, 8209]), array::<u8>(&[8192, 8192]), array::<i32>(&[1 << 26]));
    let (table, ids) = (array::<f32>(&[1 << 19, 128]), array::<i64>(&[1 << 14, 32]));
    let bodies = array::<f32>(&[100_000, 3]);
    let apart = bodies.insert_axis(0) - bodies.insert_axis(1);
    macro_rules! explained {
        ($($name:ident: $exprs:expr;)*) => { vec![$((stringify!($name), $exprs.explain())),*] };
    }
    explained! {
        small_add: array::<f32>(&[1000]) + array::<f32>(&[1000]);
        axpy: 2.0 * &x + &y;
        sum_and_difference: (&x + &y, &x - &y);
        heavy: (0..6).fold(x.clone(), |z, _| (z / &x).sqrt() + y.sin());
        offset: array::<u8>(&[1 << 26]).slice(s![1..]) + array::<u8>(&[1 << 26]).slice(s![..-1]);
        reversed: &x + y.flip(0);
        add_row: &odd + array::<f32>(&[8209]);
        add_short_row: array::<u8>(&[1 << 24, 3]) + array::<u8>(&[3]);
        transposed: &m + m.t();
        channels_first: array::<f32>(&[16, 540, 640, 3]).permute([0, 3, 1, 2]);
        stencil: stencil(m.clone());
        stencil_of_bytes: stencil(bytes.clone());
        sum: x.sum();
        range: x.max() - x.min();
        row_sums: odd.sum_axis(1);
        column_sums: m.sum_axis(0);
        short_row_sums: array::<f32>(&[1 << 24, 3]).sum_axis(1);
        sums_over_two_axes: array::<f32>(&[31, 17, 53, 47, 51]).sum_axes([1, 3]);
        mean_of_halves: array::<f16>(&[64, 256, 64, 64]).mean_axes([0, 2, 3]);
        row_argmax: array::<f32>(&[67_108, 1000]).argmax_axis(1);
        variance: x.var();
        row_variances: odd.var_axis(1);
        column_variances: odd.var_axis(0);
        softmax: softmax(array::<f32>(&[67_108, 1000]), 1);
        softmax_of_long_rows: softmax(array::<f32>(&[1335, 50_257]), 1);
        softmax_of_columns: softmax(odd.clone(), 0);
        softmax_of_halves: softmax(array::<f16>(&[32_768, 4096]), 1);
        layer_norm: layer_norm::<f32>(16_372, 4099);
        layer_norm_of_halves: layer_norm::<f16>(32_768, 4096);
        nearest: distances(1 << 20, 64, 8).argmin_axis(1);
        nearest_in_16: distances(500_002, 37, 16).min_axis(1);
        nearest_in_64: distances(500_001, 64, 64).argmin_axis(1);
        distances: distances(8192, 8192, 128).sqrt();
        n_body: (&apart * (apart.square().sum_axis(2) + 0.01).pow(-1.5).insert_axis(2)).sum_axis(1);
        small_products: array::<f32>(&[1 << 21, 4, 4]).matmul(array::<f32>(&[1 << 21, 4, 4]));
        matrix_by_vector: m.matmul(array::<f32>(&[8192]).tanh());
        row_and_column_sums: (m.sum_axis(0), m.sum_axis(1));
        take: x.take(&labels);
        take_rows: table.take_axis(0, &ids);
        sum_of_taken_rows: table.take_axis(0, &ids).sum_axis(1);
        bincount: bytes.bincount(256);
        segment_sum: x.segment_sum(&labels, 1 << 21);
        rolls: bytes.roll_axis(0, 1).roll_axis(1, -1) + bytes.roll_axis(0, -1);
        shifts: m.shift(0, 1, Edge::Constant(0.0)) + m.shift(1, -1, Edge::Nearest);
        padded: (&m * 2.0).pad([(1, 1), (2, 2)], Edge::Reflect);
        joined: concatenate(1, [&m + 1.0, &m * 2.0]);
        stacked: stack(-1, (0..4).map(|_| array::<f32>(&[1 << 22])));
        escape_times: while_loop((m.clone(), Expr::full([8192, 8192], 0)), |(z, _)| z.less(2.0), |(z, n)| (&z * &z + &m, n + 1)).1;
        random_walks: for_loop(0..252, array::<f32>(&[1 << 20]), |_, x| x + Generator::new(1).normal::<f32>([1 << 20])).max();
        recurrence_down_columns: scan(0, &m, array::<f32>(&[8192]), |level, x| (0.5 * &level + x, level)).1;
        recurrence_along_rows: scan(1, &m, array::<f32>(&[8192]), |level, x| (0.5 * &level + x, level)).1;
        orbits: for_loop(0..100, bodies.clone(), |_, x| &x + x.roll_axis(1, 1) / x.square().sum_axis(1).insert_axis(1));
        jacobi: for_loop(0..40, array::<f64>(&[4096, 4096]), |_, x| relaxed(x));
        shortest_paths: for_loop(0..8192, m.clone(), |k, p| p.minimum(p.take_axis(1, &k).insert_axis(1) + p.take_axis(0, &k)));
        conjugate_gradient: conjugate_gradient(array(&[4096]));
    }
}

/// What lies between the hand-written headers and the skeleton.
fn generated(source: &str) -> String {
    let line = |start: &str| source.lines().find(|line| line.starts_with(start)).unwrap_or_default();
    let body = &source[source.find("template <int V>\nstruct Inputs").unwrap_or(source.len())..];
    let end = body.find("\n// ").unwrap_or(body.len());
    format!("{}\n{}", line("constexpr int RANK"), &body[..end])
}

#[track_caller]
fn compare(name: &str, kept: &str, now: &str) {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return std::fs::write(format!("{}/src/eval/tests/snapshots/{name}", env!("CARGO_MANIFEST_DIR")), now).unwrap();
    }
    let mut lines = (1..).zip(kept.lines().chain(["the end"]).zip(now.lines().chain(["the end"])));
    if let Some((number, (kept, now))) = lines.find(|(_, (kept, now))| kept != now) {
        panic!("snapshots/{name}:{number} has\n{kept}\nbut the planner gives\n{now}");
    }
}

#[test]
fn plans_are_as_recorded() {
    plan_for(DeviceFacts { has_conditional_nodes: true, ..H100 });
    let (mut launches, mut sources) = (String::new(), String::new());
    for (name, plan) in cases() {
        let plan = plan.unwrap();
        let _ = writeln!(launches, "{name}: {plan}\n");
        let mut distinct: Vec<String> = plan.sources().map(generated).collect();
        distinct.dedup();
        let _ = writeln!(sources, "======== {name}\n{}", distinct.join("--------\n"));
    }
    compare("launches.txt", include_str!("snapshots/launches.txt"), &launches);
    compare("sources.txt", include_str!("snapshots/sources.txt"), &sources);
}

#[test]
fn passes_are_as_recorded() {
    let (x, w, bias) = (array::<f32>(&[4096, 512]), array::<f32>(&[512, 2048]), array::<f32>(&[2048]));
    let costly = x.tanh().exp();
    let cases = [
        ("layer", vec![(x.matmul(&w) + &bias).maximum(0.0)]),
        ("row_of_a_product", vec![(x.matmul(&w) * 2.0).at(s![7])]),
        ("softmax", vec![softmax(x.clone(), 1)]),
        ("softmax_of_columns", vec![softmax(x.clone(), 0)]),
        ("shared_result", vec![costly.clone(), costly.sum_axis(1)]),
        ("edges", vec![x.with_slice(s![0], 0.0).with_slice(s![.., 0], x.at(s![.., 1]))]),
    ];
    let mut text = String::new();
    for (name, results) in &cases {
        let (jobs, mut graph): (Vec<_>, _) =
            (results.iter().map(|result| (&result.term, None)).collect(), Graph::default());
        flatten(&jobs, &mut graph, &mut Bindings::default()).unwrap();
        let _ = writeln!(text, "======== {name}\n{}", crate::plan::print::passes(&graph, H100));
    }
    compare("passes.txt", include_str!("snapshots/passes.txt"), &text);
}
