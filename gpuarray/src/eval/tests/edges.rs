//! Loads with edge rules, in packs and in each skeleton, and launches that are merged.

use super::model::{self, Model};
use super::random_graphs::padded;
use super::random_programs::{Pair, slice};
use super::skeletons::{array, skeletons};
use super::{GPU, H100, SERIAL, plan_for};
use crate::prelude::*;
use crate::{Scalar, concatenate, stack};

/// The sum of five shifts along both axes, one under each rule, in elements of `T`.
fn shifted<T: Scalar>(shape: [usize; 2]) -> Pair {
    let (model, x) = array(&shape);
    let x = Pair { expr: Expr::from(x.cast::<T>().eval().unwrap()).cast(), model };
    let moved = |pair: &Pair, axis: usize, by: isize, rule: usize| {
        let (before, skipped) = (by.max(0) as usize, (-by).max(0) as usize);
        slice(&padded(pair, axis, before, shape[axis] + skipped, rule), axis, skipped, shape[axis] + skipped, 1)
    };
    let shifts = [(1, -1), (-1, 2), (0, -3), (2, 17), (-1, 1)].into_iter().enumerate();
    let terms = shifts.map(|(rule, (down, along))| moved(&moved(&x, 0, down, rule), 1, along, rule));
    terms.reduce(|a, b| Pair { expr: a.expr + b.expr, model: a.model.zip(&b.model, i32::wrapping_add) }).unwrap()
}

#[test]
fn packs_cross_edges_in_the_sanitizer_tour() {
    plan_for(GPU);
    for (pair, skeleton) in
        [(shifted::<i32>([11, 260]), "strips"), (shifted::<i8>([5, 48]), "map"), (shifted::<i16>([3, 301]), "map")]
    {
        assert_eq!(skeletons(&pair.expr), [skeleton]);
        pair.model.assert_equals(&pair.expr, skeleton);
    }
    let Pair { expr, model } = shifted::<i32>([9, 132]);
    for axis in 0..2 {
        model.reduce(&[axis], model::max).assert_equals(&expr.max_axis(axis as isize), "reduced");
    }
    plan_for(SERIAL);
    model.assert_equals(&expr, "serial");
}

#[test]
fn a_heavy_map_knows_its_skews_in_the_sanitizer_tour() {
    plan_for(GPU);
    // A line with a tail, which starts off a multiple of 16 bytes; and rows that are read under an edge rule too.
    for (rows, width, start) in [(1, 70_003, 1), (3, 24_004, 0)] {
        let stored = Expr::positions([start + rows * width]).cast::<i32>().eval().unwrap();
        let x = stored.at(s![start as isize..]).reshape([rows, width]).roll_axis(0, 1);
        let shifts = [-5, 2, 1, 4];
        let sum = (0..8).fold(shifts.map(|by| x.roll_axis(1, by)).iter().sum::<Expr<_>>(), |sum, _| (sum + 1) - 1);
        let plan = sum.explain().unwrap();
        assert!(plan.sources().all(|source| source.matches("= edge::load_skewed").count() == 4), "{plan}");
        let expected = (0..rows * width).map(|at| {
            let line = start + (at / width + rows - 1) % rows * width;
            shifts
                .iter()
                .map(|by| (line + ((at % width) as isize - by).rem_euclid(width as isize) as usize) as i32)
                .sum()
        });
        assert!(sum.to_vec().unwrap().into_iter().eq::<Vec<i32>>(expected.collect()));
    }
}

#[test]
fn merged_launches_in_the_sanitizer_tour() {
    plan_for(GPU);
    let (models, arrays): (Vec<Model>, Vec<_>) = (0..70).map(|k| array(&[8 + 132 * k])).unzip();
    let sums: Vec<_> = arrays.iter().map(|x| x.sum().cast::<i32>().insert_axis(0)).collect();
    let all = concatenate(0, arrays.iter().map(|x| x * 3).chain(sums));
    assert!(skeletons(&all).len() < 30, "{}", all.explain().unwrap());
    let tripled = models.iter().flat_map(|model| model.values.iter().map(|value| 3 * value));
    assert_eq!(
        all.to_vec().unwrap(),
        tripled.chain(models.iter().map(|model| model::sum(&model.values))).collect::<Vec<_>>()
    );
}

#[test]
fn a_stack_on_the_last_axis_stores_whole_words() {
    plan_for(GPU);
    for parts in [6, 8] {
        let (model, x) = array(&[parts, 301]);
        let stacked = stack(-1, (0..parts).map(|k| x.at(s![k])));
        assert!(stacked.explain().unwrap().sources().all(|source| source.contains("out.y0.lane[0], out.y1.lane[0]")));
        model.permute(&[1, 0]).assert_equals(&stacked, "stacked");
    }
}

#[test]
fn a_wide_grid_and_a_tall_one_are_not_merged() {
    plan_for(H100);
    let sums = [[1000, 4096], [2, 1 << 22]].map(|shape| super::snapshots::array::<f32>(&shape).sum_axis(1));
    let plan = sums.explain().unwrap();
    assert!(!plan.to_string().contains("arrays"), "{plan}");
}

#[test]
fn a_roll_of_more_than_any_memory_can_be_planned() {
    let stored = Expr::positions([1 << 59]).with_slice(s![0], 1);
    assert!((stored.roll(1) + stored.roll(-1)).explain().unwrap().temporary_bytes() >= 1 << 62);
}
