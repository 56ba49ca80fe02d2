//! Each skeleton at the sizes where its loops end, and the planner's choice among them.

use super::model::{self, Model};
use super::{GPU, SERIAL, plan_for};
use crate::eval::cache::OPTIONS;
use crate::prelude::*;
use crate::{Complex, Edge, Plan, Scalar, bf16, f16};

pub(super) fn array(shape: &[usize]) -> (Model, GpuArray<i32>) {
    let model = Model::random(&mut fastrand::Rng::with_seed(shape.iter().sum::<usize>() as u64), shape);
    let array = model.upload();
    (model, array)
}

/// The skeleton of each launch.
pub(super) fn skeletons<T: Scalar>(expr: &Expr<'_, T>) -> Vec<String> {
    let plan = expr.explain().unwrap().to_string();
    plan.lines().skip(1).map(|line| line.split([' ', ':']).nth(1).unwrap().to_owned()).collect()
}

fn is_compiled_with(expr: &Expr<'_, i32>, constant: &str) -> bool {
    expr.explain().unwrap().sources().all(|source| source.contains(constant))
}

#[test]
fn map_ends_exactly() {
    plan_for(GPU);
    for len in [1, 3, 4, 5, 1023, 1024, 1029, 2051, 9001] {
        let (model, x) = array(&[len + 1]);
        for start in [0, 1] {
            let part = x.expr().slice(s![start..start + len]);
            let expected = Model::from_fn(&[len], |i| 3 * model.values[start + i[0]]);
            expected.assert_equals(&(part * 3), &format!("{len} from {start}"));
        }
    }
}

#[test]
fn tiles_cover_ragged_edges_and_batches() {
    plan_for(GPU);
    for [batch, rows, columns] in [[2, 16, 16], [3, 65, 130], [2, 127, 17], [2, 3, 2100]] {
        let ((ma, a), (mb, b)) = (array(&[batch, rows, columns]), array(&[batch, columns, rows]));
        let crossed = b.expr().permute([0, 2, 1]);
        for (expr, model) in [
            (&a - &crossed, mb.clone()),
            (
                &a - &crossed - crossed.flip(0),
                mb.zip(&mb.pick(0, &(0..batch).rev().collect::<Vec<_>>()), i32::wrapping_add),
            ),
        ] {
            assert_eq!(skeletons(&expr), ["tiles"]);
            ma.zip(&model.permute(&[0, 2, 1]), i32::wrapping_sub).assert_equals(&expr, &format!("{rows} x {columns}"));
        }
    }
}

#[test]
fn strips_cover_every_row_once() {
    plan_for(GPU);
    for [batch, rows, columns] in [[2, 10, 65], [3, 23, 301], [2, 11, 264], [2, 12, 135]] {
        let (model, x) = array(&[batch, rows, columns]);
        let skip = if columns % 4 == 0 { 4 } else { 1 };
        let mut sum = GpuArray::<i32>::ones([batch, rows - 2, columns - skip]).unwrap();
        let difference = x.expr().slice(s![.., 2.., skip..]) - x.expr().slice(s![.., ..-2, ..columns - skip]);
        assert_eq!(skeletons(&difference), ["strips"]);
        // In place, so that a row that is written twice shows.
        sum += difference;
        let expected = |i: &[usize]| 1 + model.at(&[i[0], i[1] + 2, i[2] + skip]) - model.at(i);
        Model::from_fn(sum.shape(), expected).assert_equals(&sum.expr(), &format!("{rows} x {columns}"));
    }
}

#[test]
fn a_strip_takes_no_index_from_a_row_that_another_has_written() {
    plan_for(GPU);
    let (table, y) = (GpuArray::from_slice(&[1000]).unwrap(), GpuArray::<i32>::ones([11, 1028]).unwrap());
    let mut x = GpuArray::<i32>::zeros([9, 1024]).unwrap();
    x.update(|x| table.take_axis(0, x) + y.expr().slice(s![2.., ..1024]) + y.expr().slice(s![..-2, ..1024])).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1002; 9 * 1024]);
}

#[test]
fn rows_and_columns_at_any_split() {
    let shapes =
        [[1, 1], [1, 19], [1, 70_003], [3, 40_000], [7, 33], [300, 20], [20_001, 3], [5000, 8], [130, 260], [2000, 7]];
    for facts in [GPU, SERIAL] {
        plan_for(facts);
        for (shape, axis) in shapes.iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
            let (model, x) = array(shape);
            // Both reductions in one pass.
            let expr = x.sum_axis(axis as isize).cast::<i32>() + x.argmin_axis(axis as isize).cast::<i32>();
            assert!(skeletons(&expr).len() <= 2);
            let expected = model.reduce(&[axis], |row| model::sum(row) + model::argmin(row));
            expected.assert_equals(&expr, &format!("{shape:?} along {axis} for {facts:?}"));
        }
    }
}

#[test]
fn rows_and_columns_at_once_in_the_sanitizer_tour() {
    plan_for(GPU);
    for shape in [[261, 1100], [300, 1031]] {
        let ((model, x), (weights, w)) = (array(&shape), array(&shape[1..]));
        let of_rows = (&x * &w).sum_axis(1).cast::<i32>() + x.argmin_axis(1).cast::<i32>();
        let both = (of_rows, x.argmin_axis(0).cast::<i32>() + x.max_axis(0));
        assert!(both.clone().explain().unwrap().to_string().contains("1. cross"));
        let (rows, columns) = both.eval().unwrap();
        let sums = model.zip(&weights, i32::wrapping_mul).reduce(&[1], model::sum);
        sums.zip(&model.reduce(&[1], model::argmin), i32::wrapping_add).assert_equals(&rows.expr(), "rows");
        model.reduce(&[0], |line| model::argmin(line) + model::max(line)).assert_equals(&columns.expr(), "columns");
    }
}

#[test]
fn a_plain_sum_of_few_columns_takes_one_wave() {
    plan_for(GPU);
    for shape in [[40, 4], [3001, 12], [1037, 260], [70, 2048]] {
        let (model, x) = array(&shape);
        let sums = x.sum_axis(0).cast::<i32>();
        assert!(is_compiled_with(&sums, "BLOCKS = 4"), "{shape:?}");
        model.reduce(&[0], model::sum).assert_equals(&sums, &format!("{shape:?}"));
    }
}

#[test]
fn a_row_takes_one_kernel_if_a_block_can_hold_it() {
    plan_for(GPU);
    for shape in [[1100, 3], [70, 5], [9, 100], [5, 1000], [3, 1028], [2, 4099], [2, 16_384], [2, 16_389], [1, 16_388]]
    {
        let (model, x) = array(&shape);
        let (shifted, expected) =
            (&x - x.max_axis(1).insert_axis(1), model.zip(&model.reduce(&[1], model::max), i32::wrapping_sub));
        let (sums, expected_sums) = (shifted.sum_axis(1).cast::<i32>(), expected.reduce(&[1], model::sum));
        let scaled = shifted * sums.insert_axis(1);
        let single = match shape[1] {
            3 => "map",
            ..=16_384 => "resident",
            _ => "passes",
        };
        // One long row would leave all multiprocessors but one idle.
        assert_eq!([skeletons(&scaled) == [single], skeletons(&sums) == [single]], [shape[0] > 1; 2]);
        expected.zip(&expected_sums, i32::wrapping_mul).assert_equals(&scaled, &format!("{shape:?}"));
        expected_sums.assert_equals(&sums, &format!("sums of {shape:?}"));
    }
}

#[test]
fn pairs_that_are_only_reduced_are_never_stored() {
    plan_for(GPU);
    for (count, space) in [(150, 3), (150, 8), (27_000, 17)] {
        let ((mp, points), (mc, centres)) = (array(&[count, 1, space]), array(&[1, 40, space]));
        let (d, md) = (&points - &centres, mp.pick(0, &(0..150).collect::<Vec<_>>()).zip(&mc, i32::wrapping_sub));
        let nearest = (&d * &d).sum_axis(2).argmin_axis(1).cast::<i32>();
        let skeleton = if space > 16 { "pairs" } else { "columns" };
        assert_eq!((skeletons(&nearest), nearest.explain().unwrap().temporary_bytes()), (vec![skeleton.into()], 0));
        let expected = md.zip(&md, i32::wrapping_mul).reduce(&[2], model::sum).reduce(&[1], model::argmin);
        expected.assert_equals(&Expr::from(nearest.eval().unwrap()).slice(s![..150]), &format!("{space} dimensions"));
    }
}

#[test]
fn many_points_go_to_threads_in_pairs() {
    plan_for(GPU);
    for (count, space, lanes) in [(4098, 3, 2), (4610, 8, 2), (4099, 3, 2), (4094, 3, 1)] {
        let ((mp, points), (mc, centres)) = (array(&[count, 1, space]), array(&[1, 19, space]));
        let (d, md) = (&points - &centres, mp.zip(&mc, i32::wrapping_sub));
        let nearest = (&d * &d).sum_axis(2).argmin_axis(1).cast::<i32>();
        assert!(is_compiled_with(&nearest, &format!("LANES = {lanes},")), "{count} x {space}");
        let expected = md.zip(&md, i32::wrapping_mul).reduce(&[2], model::sum).reduce(&[1], model::argmin);
        expected.assert_equals(&nearest, &format!("{count} x {space}"));
    }
}

#[test]
fn a_long_map_of_many_operations_takes_two_packs_a_thread() {
    plan_for(GPU);
    for (len, rounds, unroll) in [(40_003, 12, 2), (40_003, 2, 1), (4003, 12, 1)] {
        let ((ma, a), (mb, b)) = (array(&[len]), array(&[len + 1]));
        let b = b.expr().slice(s![..len]);
        let expr = (0..rounds).fold(a.expr(), |x, _| x * &a + &b);
        assert!(is_compiled_with(&expr, &format!("UNROLL = {unroll},")), "{len}, {rounds}");
        let horner = |a: i32, b: i32| (0..rounds).fold(a, |x, _| x.wrapping_mul(a).wrapping_add(b));
        Model::from_fn(&[len], |i| horner(ma.at(i), mb.at(i))).assert_equals(&expr, &format!("{len}, {rounds}"));
    }
}

#[test]
fn an_operation_at_a_time_gives_the_same_bits() {
    fn heavy<T: crate::Float>(len: usize) -> Expr<'static, T> {
        let x = (Expr::positions([len]) % 1001 - 300).cast::<T>().eval().unwrap();
        let x = Expr::from(x);
        (0..4).fold(x.clone(), |y, _| (&y / &x + x.abs()).sqrt().maximum(&y - &x) * &x)
    }
    fn check<T: crate::Float>() {
        plan_for(SERIAL);
        let expected = heavy::<T>(70_003).cast::<f64>().to_vec().unwrap();
        plan_for(GPU);
        let expr = heavy::<T>(70_003);
        assert!(expr.explain().unwrap().sources().all(|source| source.contains(" v1[V];")));
        let got = expr.eval().unwrap().cast::<f64>().to_vec().unwrap();
        assert!(got.iter().zip(&expected).all(|(a, b)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()));
    }
    check::<f16>();
    check::<f32>();
    check::<f64>();
}

#[test]
fn a_heavy_map_updates_its_own_operand() {
    plan_for(GPU);
    let len = 40_003;
    let horner = |x: i32| (0..12).fold(x, |y, _| y.wrapping_mul(x).wrapping_add(x));
    for step in [1, -1] {
        let (model, mut x) = array(&[len]);
        x.update(|x| {
            let x = x.slice(s![..;step]);
            (0..12).fold(x.clone(), |y, _| y * &x + &x)
        })
        .unwrap();
        let expected = Model::from_fn(&[len], |i| horner(model.at(&[if step == 1 { i[0] } else { len - 1 - i[0] }])));
        expected.assert_equals(&x.expr(), &format!("step {step}"));
    }
}

#[test]
fn gathers_join_a_map_that_runs_an_operation_at_a_time() {
    plan_for(GPU);
    let ((mx, x), (mt, table), (mp, picks)) = (array(&[601, 64]), array(&[100, 64]), array(&[601]));
    // Whole rows come as packs, and one element for each row comes lane by lane.
    let heavy = |picks| {
        let (rows, firsts) = (table.take_axis(0, &picks), table.expr().slice(s![.., ..1]).take_axis(0, &picks));
        (0..12).fold(rows, |y, _| y * &x + &firsts)
    };
    assert!(is_compiled_with(&heavy(picks.expr()), "[V];"));
    let expected = Model::from_fn(&[601, 64], |i| {
        let row = mp.at(&i[..1]).rem_euclid(100) as usize;
        (0..12).fold(mt.at(&[row, i[1]]), |y, _| y.wrapping_mul(mx.at(i)).wrapping_add(mt.at(&[row, 0])))
    });
    expected.assert_equals(&heavy(picks.expr()), "good indices");
    let error = heavy(Expr::positions([601]).equal(600).select(100, &picks)).to_vec().unwrap_err();
    assert!(error.to_string().contains("index 100"), "{error}");
}

#[test]
fn what_no_total_needs_is_loaded_after_them() {
    plan_for(GPU);
    for columns in [37, 1100] {
        let ((mx, x), (ms, scale), (mb, bias)) = (array(&[5, columns]), array(&[columns]), array(&[5, 1]));
        let expr = (&x - (x.max_axis(1).insert_axis(1) + &bias)) * &scale;
        assert_eq!(skeletons(&expr), ["resident"]);
        let shifted = mx.zip(&mx.reduce(&[1], model::max).zip(&mb, i32::wrapping_add), i32::wrapping_sub);
        shifted.zip(&ms, i32::wrapping_mul).assert_equals(&expr, &format!("{columns} columns"));
    }
}

#[test]
fn few_bins_are_added_up_in_each_block() {
    plan_for(GPU);
    let (model, x) = array(&[20_011, 3]);
    let labels = x.expr().slice(s![.., 0]).floor_mod(7);
    // Large and of either sign, so that the halves of a sum carry.
    let sums = (x.cast::<i64>() * 0x7fff_ffff).segment_sum(&labels, 8);
    assert_eq!(skeletons(&sums), ["map", "binned"]);
    let mut expected = [0; 24];
    for row in model.values.chunks(3) {
        (0..3).for_each(|k| expected[row[0].rem_euclid(7) as usize * 3 + k] += i64::from(row[k]));
    }
    assert_eq!(sums.to_vec().unwrap(), expected.map(|sum| sum * 0x7fff_ffff));

    let mut padded = GpuArray::<f32>::ones([8, 4]).unwrap();
    padded.slice_mut(s![.., 1..]).unwrap().scatter_add(&labels, x.cast::<f32>()).unwrap();
    let expected: Vec<i64> = expected.chunks(3).flat_map(|row| [1, row[0] + 1, row[1] + 1, row[2] + 1]).collect();
    assert_eq!(padded.cast::<i64>().to_vec().unwrap(), expected);
    assert!(matches!(labels.bincount(6).to_vec(), Err(crate::Error::Index { .. })));
}

#[test]
fn a_long_variance_takes_one_pass_and_loses_no_digits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut values: Vec<f32> = (0..60_003).map(|_| 1e6 + rng.f32() * 8.0).collect();
    let variance = |values: &mut dyn Iterator<Item = &f32>| {
        let values: Vec<f64> = values.map(|&value| f64::from(value) - 1e6).collect();
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
    };
    for (facts, first) in [(GPU, 1e6), (GPU, 0.0), (SERIAL, 1e6), (SERIAL, 0.0)] {
        plan_for(facts);
        values[0] = first;
        let x = GpuArray::from_shape_slice([20_001, 3], &values).unwrap();
        assert!(skeletons(&x.var()).len() <= 2 && skeletons(&x.var_axis(0)).len() <= 2);
        let got = [x.var().to_vec().unwrap(), x.var_axis(0).to_vec().unwrap()].concat();
        let columns = (0..3).map(|k| variance(&mut values[k..].iter().step_by(3)));
        for (got, expected) in got.into_iter().zip([variance(&mut values.iter())].into_iter().chain(columns)) {
            assert!((f64::from(got) / expected - 1.0).abs() < 5e-6, "{got} is not {expected} for {facts:?}");
        }
    }
    for (place, value) in [(0, f32::INFINITY), (60_002, f32::INFINITY), (777, f32::NAN)] {
        let mut values = values.clone();
        values[place] = value;
        assert!(GpuArray::from_slice(&values).unwrap().var().item().unwrap().is_nan());
    }
}

#[test]
fn the_first_of_equal_extremes_wins() {
    plan_for(GPU);
    for value in [i32::MIN, 0, i32::MAX] {
        let x = GpuArray::full([3, 9001], value).unwrap();
        for (rows, axis) in [(x.expr(), 1), (x.expr().flip(1), 1), (x.expr().t(), 0)] {
            assert_eq!((rows.argmin_axis(axis) + rows.argmax_axis(axis)).to_vec().unwrap(), [0; 3]);
        }
        assert_eq!((x.t().argmin(), x.t().argmax()).item().unwrap(), (0, 0));
    }
}

/// Every skeleton and every reducer, on elements of `T`.
fn tour<T: Scalar<Real: crate::Ordered>>(run: &mut dyn FnMut(Plan), evaluate: bool) {
    let (x, wide) = (GpuArray::<T>::ones([48, 80]).unwrap(), GpuArray::<T>::ones([4, 20_000]).unwrap());
    let (real, indices) = (x.real(), Expr::positions([48]));
    macro_rules! visit {
        ($($exprs:expr;)*) => {$(
            run($exprs.explain().unwrap());
            if evaluate {
                $exprs.eval().unwrap();
            }
        )*};
    }
    visit! {
        (x.expr().flatten().slice(s![..-1]), x.is_nan().flatten().slice(s![..-1]));
        (x.expr().t(), x.expr().reshape([80, 48]));
        (wide.sum(), wide.prod(), wide.real().min(), wide.real().argmax(), wide.any());
        (wide.expr().reshape([20_000, 4]).mean_axis(0), wide.real().reshape([20_000, 4]).argmin_axis(0));
        (x.expr().slice(s![2.., 1..]).equal(x.expr().slice(s![..-2, 1..])),);
        (x.var_axis(1), wide.expr().reshape([20_000, 4]).sum_axis(1));
        (wide.expr().slice(s![.., 1..]).flip(1), wide.real().slice(s![.., 1..]).max_axis(1));
        (wide.real().reshape([80, 1000]).slice(s![.., 1..]).min_axis(0), wide.var());
        (wide.real().equal(wide.real().max_axis(1).insert_axis(1)), wide.real().cast::<u8>().bincount(2));
        (real.equal(real.max_axis(1).insert_axis(1)), x.take_axis(0, &indices), x.shift(1, 2, Edge::Reflect));
    }
}

#[test]
fn sanitizer_tour() {
    plan_for(GPU);
    let mut launches = 0;
    tour::<f32>(&mut |plan| launches += plan.kernels(), true);
    tour::<u8>(&mut |plan| launches += plan.kernels(), true);
    assert_eq!(launches, 36);
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_with_nvrtc() {
    plan_for(GPU);
    let mut sources = std::collections::BTreeSet::from([crate::codegen::merge_flags_source(8)]);
    let collect = &mut |plan: Plan| sources.extend(plan.sources().map(String::from));
    for tour in [
        tour::<bool>,
        tour::<i8>,
        tour::<u16>,
        tour::<i64>,
        tour::<f16>,
        tour::<bf16>,
        tour::<f32>,
        tour::<f64>,
        tour::<Complex<f64>>,
    ] {
        tour(collect, false);
    }
    let (x, huge) = (GpuArray::<f32>::ones([64]).unwrap(), Expr::positions([1 << 33]));
    collect((x.nanmin(), x.nanmax(), x.nanargmin(), x.nanargmax(), huge.argmax(), &huge + 1).explain().unwrap());
    collect(
        (x.segment_sum(x.cast::<i8>(), 2), x.cast::<i8>().bincount(2), x.cis().segment_sum(x.cast::<u64>(), 2))
            .explain()
            .unwrap(),
    );
    let (grid, picks) = (GpuArray::<f32>::ones([4096, 260]).unwrap(), GpuArray::<u16>::zeros([4096, 3]).unwrap());
    let pairs = grid.expr().slice(s![2.., 1..-1]) + grid.expr().slice(s![..-2, 2..]);
    for expr in [pairs, grid.sum_axis(0), grid.take_along_axis(1, &picks), grid.take_along_axis(1, &picks).sum_axis(0)]
    {
        collect(expr.explain().unwrap());
    }
    let (points, centres) = (GpuArray::<f32>::ones([5000, 1, 8]).unwrap(), GpuArray::<f32>::ones([40, 8]).unwrap());
    collect((&points - &centres).square().sum_axis(2).argmin_axis(1).explain().unwrap());
    collect((0..8).fold(grid.expr(), |y, _| (y / &grid).sqrt() + &grid).explain().unwrap());
    let (a, b) = (x.cast::<f16>(), x.cast::<bf16>());
    collect((((&a + &a) * &a - &a / &a).exp(), ((&b + &b) * &b - &b / &b).exp()).explain().unwrap());
    let small: Vec<_> = (1..4).map(|len| x.at(s![..8 * len]).pow(1.5).sum()).collect();
    collect((small, grid.segment_sum(picks.at(s![.., 0]), 9000)).explain().unwrap());
    plan_for(super::H100);
    super::snapshots::cases().into_iter().for_each(|(_, plan)| collect(plan.unwrap()));
    for source in sources {
        cuda_safe::raw::compile_for("sm_90", &source, OPTIONS).unwrap_or_else(|error| panic!("{error}"));
    }
}
