//! These functions have no rules of their own. Their gradients come from what they are built of.

use crate::gradient::{check, sample};
use gpuarray::prelude::*;
use gpuarray::{Edge, einsum};

#[test]
#[ignore = "it compiles many kernels"]
fn gradients_follow_from_the_parts() {
    let inputs = [sample([3, 3], 0.2..0.9), sample([3], 1.0..2.0), sample([5, 3], -1.0..1.0)];
    check(&inputs, |x| {
        let (m, v, tall, labels) = (&x[0], &x[1], &x[2], Expr::positions([3]) % 2);
        vec![
            m.tril(0) + v.diag(0) * m.trace() + v.outer(v) + m.cross(v) + m.rot90(1).nan_to_num(),
            m.cov() + m.corrcoef() + m.gradient_axis(0, 0.5) + m.gradient_at(1, v.cumsum()),
            m.average_axis(0, v) + m.vecdot(v) + v.take_with(Expr::positions([3]) * 2 - 1, Edge::Reflect),
            m.kron(v).diff() + m.repeat_axis(1, 3).diff(),
            m.segment_max(&labels, 2) + m.segment_min(&labels, 2),
            m.with_along_axis(1, labels.insert_axis(1), v.insert_axis(1)),
            v.histogram_weighted(2, 1.0..=2.0, m.diagonal(0)),
            einsum("ij,kj,jj,l->ik", [tall, tall, m, v]),
        ]
    });
}
