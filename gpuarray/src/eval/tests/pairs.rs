//! Tiles of pairs, at the sizes where their loops end.

use super::model;
use super::skeletons::{array, skeletons};
use super::{GPU, plan_for};
use crate::dispatch::DeviceFacts;

#[test]
fn pairs_in_the_sanitizer_tour() {
    plan_for(GPU);
    let ((mp, p), (mq, q)) = (array(&[2, 259, 1, 19]), array(&[2, 19, 1, 131]));
    let (d, md) = (&p - q.expr().permute([0, 2, 3, 1]), mp.zip(&mq.permute(&[0, 2, 3, 1]), i32::wrapping_sub));
    // Two folds at once, in a batch, with one side transposed.
    let both = d.max_axis(3) + d.argmin_axis(3).cast::<i32>();
    assert_eq!(skeletons(&both), ["pairs"]);
    md.reduce(&[3], |row| model::max(row) + model::argmin(row)).assert_equals(&both, "stored");

    // Few rows, so that blocks share them.
    plan_for(DeviceFacts { multiprocessors: 8, ..GPU });
    let ((mp, p), (mq, q)) = (array(&[21, 1, 33]), array(&[3200, 33]));
    let (d, md) = ((&p - &q).cast::<f32>(), mp.zip(&mq, i32::wrapping_sub));
    let nearest = d.square().sum_axis(2).argmin_axis(1).cast::<i32>();
    assert_eq!(skeletons(&nearest), ["pairs"; 2]);
    md.zip(&md, i32::wrapping_mul)
        .reduce(&[2], model::sum)
        .reduce(&[1], model::argmin)
        .assert_equals(&nearest, "reduced");
}
