//! Packs of narrow elements, at every alignment and at the ends of rows.

use super::model::{self, Model};
use super::skeletons::{array, skeletons};
use super::{GPU, plan_for};
use crate::prelude::*;
use crate::{Integer, Scalar};

fn narrow<T: Integer>(shape: &[usize]) -> (Model, GpuArray<T>) {
    let model = array(shape).0;
    let values: Vec<T> = model.values.iter().map(|&value| T::nearest_to(value.into())).collect();
    (model, GpuArray::from_shape_slice(shape, &values).unwrap())
}

/// Whether the first kernel defines `constant`, as in `LANES = 4`.
fn defines<T: Scalar>(expr: &Expr<'_, T>, constant: &str) -> bool {
    let plan = expr.explain().unwrap();
    plan.sources().next().unwrap().split([',', ';']).any(|part| part.trim() == constant)
}

/// Holds the stored result, in its own type, against the model.
#[track_caller]
fn assert_stored<T: Integer>(expected: &Model, stored: &GpuArray<T>, what: &str) {
    let values: Vec<i32> = stored.to_vec().unwrap().into_iter().map(|value| value.real_as_i128() as i32).collect();
    assert_eq!(values.iter().zip(&expected.values).position(|(a, b)| a != b), None, "{what}");
    assert_eq!(values.len(), expected.values.len());
}

fn ragged_rows<T: Integer>() {
    plan_for(GPU);
    let ((ma, a), (mb, b)) = (narrow::<T>(&[3, 301]), narrow::<T>(&[3, 307]));
    for (start, width) in (0..17).map(|start| (start, 257 + 2 * start)) {
        let (mut target, to) = (a.copy().unwrap(), 17 - start / 2);
        let other = b.expr().slice(s![.., start..start + width]).flip(1);
        assert!(defines(&other, "RAGGED = 1"));
        let to = to.min(301 - width);
        // In place, so that an element that is written twice, or not at all, shows.
        target.slice_mut(s![.., to..to + width]).unwrap().update(|old| old ^ other).unwrap();
        let expected = Model::from_fn(&[3, 301], |i| match i[1].checked_sub(to).filter(|&k| k < width) {
            Some(k) => ma.at(i) ^ mb.at(&[i[0], start + width - 1 - k]),
            None => ma.at(i),
        });
        assert_stored(&expected, &target, &format!("{width} from {start} to {to}"));
    }

    let (model, x) = narrow::<T>(&[21, 1101]);
    let stencil = x.expr().slice(s![2.., 1..-1]) ^ x.expr().slice(s![..-2, 2..]);
    assert!(skeletons(&stencil) == ["strips"] && defines(&stencil, "RAGGED = 1"));
    let expected = Model::from_fn(&[19, 1099], |i| model.at(&[i[0] + 2, i[1] + 1]) ^ model.at(&[i[0], i[1] + 2]));
    assert_stored(&expected, &stencil.eval().unwrap(), "stencil");
}

#[test]
fn ragged_rows_are_written_once() {
    ragged_rows::<i8>();
    ragged_rows::<i16>();
}

#[test]
fn ragged_reductions_count_each_element_once() {
    plan_for(GPU);
    let cases = [([2, 600, 37], 2), ([1, 3, 70_001], 2), ([2, 5, 17], 2), ([3, 37, 1], 1)];
    for (shape, axis) in cases {
        let (model, x) = narrow::<i8>(&shape);
        let sums = x.sum_axis(axis as isize).cast::<i32>();
        assert!(defines(&sums, "RAGGED = 1"), "{shape:?}");
        model.reduce(&[axis], model::sum).assert_equals(&sums, &format!("sums of {shape:?}"));
        let least = x.argmin_axis(axis as isize).cast::<i32>();
        model.reduce(&[axis], model::argmin).assert_equals(&least, &format!("argmin of {shape:?}"));
    }
}

#[test]
fn flat_packs_cross_short_rows() {
    plan_for(GPU);
    for shape in [[2, 3, 3], [7, 501, 3], [5, 30, 37]] {
        let ((mx, x), (my, y)) = (narrow::<i8>(&shape), narrow::<i8>(&[shape[0], 1, shape[2]]));
        let expr = &x ^ &y;
        assert!(defines(&expr, "FLAT = 1"));
        assert_stored(&mx.zip(&my, |a, b| a ^ b), &expr.eval().unwrap(), &format!("{shape:?}"));
    }
}

fn transposes<T: Integer>() {
    plan_for(GPU);
    for [rows, columns] in [[32, 32], [144, 272], [1040, 48]] {
        let ((ma, a), (mb, b)) = (narrow::<T>(&[2, rows, columns]), narrow::<T>(&[2, columns, rows]));
        let expr = &a ^ b.expr().permute([0, 2, 1]);
        assert!(skeletons(&expr) == ["tiles"] && !defines(&expr, "LANES = 1"));
        let expected = ma.zip(&mb.permute(&[0, 2, 1]), |a, b| a ^ b);
        assert_stored(&expected, &expr.eval().unwrap(), &format!("{rows} x {columns}"));
    }
}

#[test]
fn narrow_transposes_move_whole_packs() {
    transposes::<i8>();
    transposes::<i16>();
}

#[test]
fn many_transposed_operands_fit_shared_memory() {
    plan_for(GPU);
    let (model, x) = narrow::<i8>(&[5, 128, 128]);
    let plane = |k: usize| x.expr().slice(s![k]).t();
    for count in [2, 3, 5] {
        let expr = (1..count).fold(plane(0), |all, k| all ^ plane(k));
        let expected = Model::from_fn(&[128, 128], |i| (0..count).fold(0, |all, k| all ^ model.at(&[k, i[1], i[0]])));
        assert_stored(&expected, &expr.eval().unwrap(), &format!("{count} operands"));
    }
}

#[test]
fn rows_are_taken_in_whole_packs() {
    plan_for(GPU);
    let (model, x) = narrow::<i16>(&[9, 40]);
    let picks = GpuArray::from_slice(&[8, 0, -2, 8]).unwrap();
    let taken = x.take_axis(0, &picks);
    assert!(defines(&taken, "LANES = 8"));
    assert_stored(&model.pick(0, &[8, 0, 7, 8]), &taken.eval().unwrap(), "take");
    assert!(matches!(x.take_axis(0, &picks + 1).to_vec(), Err(crate::Error::Index { .. })));
}
