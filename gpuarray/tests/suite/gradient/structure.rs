//! The rules of views, edges, joins, reductions, scans, sorts, gathers, scatters and products.

use super::{Value, check, check_orders, parts, sample};
use gpuarray::prelude::*;
use gpuarray::{Edge, Running, concatenate, stack};

type Check = fn(&[GpuArray<f64>], &dyn Fn(&[Value]) -> Vec<Value>);

fn indices<const N: usize>(shape: [usize; N], values: &[i32]) -> Expr<'static, i32> {
    GpuArray::from_shape_slice(shape, values).unwrap().into()
}

fn views_of(x: &Value) -> Vec<Value> {
    vec![
        x.at(s![1.., ..-1]),
        x.at(s![..;-2, 1..;3]),
        x.at(s![2, NewAxis]).broadcast([2, 3, 6]),
        x.t().flip(0),
        x.diagonal(1),
        x.flip(1).at(s![.., ..;2]).diagonal(-1),
        x.flatten().at(s![3..15]).reshape([3, 4]).t(),
        x.reshape([2, 3, 4]).at(s![.., 1.., ..;-3]),
        x.t().reshape([24]),
        x.at(s![2..2]),
    ]
}

fn views(check: Check) {
    // Those of an array are folded into it, and those of a node are nodes.
    check(&[sample([4, 6], -1.0..1.0)], &|x| views_of(&x[0]));
    check(&[sample([4, 6], -1.0..1.0)], &|x| views_of(&x[0].sin()));
}

fn edges(check: Check) {
    let each = [Edge::Constant(2.0), Edge::Nearest, Edge::Wrap, Edge::Reflect, Edge::Symmetric];
    check(&[sample([4], -1.0..1.0), sample([1], -1.0..1.0)], &|x| {
        let shifted = |edge| [-5, -1, 2].map(|by| x[0].shift(0, by, edge));
        let padded = |edge| [x[0].pad([(2, 5)], edge), x[0].pad([(30, 1)], edge), x[1].pad([(2, 1)], edge)];
        each.into_iter().flat_map(|edge| shifted(edge).into_iter().chain(padded(edge))).collect()
    });
}

fn joins(check: Check) {
    check(&[sample([2, 3], -1.0..1.0), sample([3], -1.0..1.0)], &|x| {
        vec![
            concatenate(1, [x[0].clone(), x[0].at(s![.., ..1]).square()]),
            stack(0, [x[1].clone(), x[1].roll(1)]) * &x[0],
            x[1].tile([2, 2]),
            x[0].with_slice(s![.., ..;2], x[1].at(s![1..])),
            x[0].pad([(1, 0), (1, 2)], Edge::Reflect),
        ]
    });
}

/// With one zero in a row, and two in another.
fn with_zeros() -> GpuArray<f64> {
    GpuArray::from_shape_slice([3, 3], &[0.5, 0.0, -1.5, 0.0, 2.0, 0.0, 0.7, 1.1, -0.3]).unwrap()
}

fn reductions(check: Check) {
    check(&[sample([2, 3, 2], -1.0..1.0)], &|x| {
        let x = &x[0];
        vec![x.mean_axis(1), x.var_ddof_axis(1, 1), x.norm_axis(1), x.max_axis(1), x.nanmin_axes([0, 2]), x.nanstd()]
    });
    check(&[with_zeros()], &|x| vec![x[0].prod_axis(1), x[0].prod_axis(0)]);
}

fn scans(check: Check, ways: &[Running]) {
    for &way in ways {
        check(&[sample([3, 3], -1.0..1.0), with_zeros()], &|x| {
            vec![
                x[0].cumsum_with(1, way),
                x[0].cummax_with(1, way).maximum(-2.0),
                x[0].cummin_with(0, way).minimum(2.0),
                x[1].cumprod_with(1, way),
            ]
        });
    }
}

fn orders_and_indices(check: Check) {
    check(&[sample([3, 4], -1.0..1.0), sample([3, 4], -2.0..2.0)], &|x| {
        let rows = indices([3], &[2, -1, 0]);
        vec![
            x[0].sort_axis(0),
            x[0].take_axis(1, indices([2, 2], &[3, -1, 0, 1])),
            x[0].take_along_axis(1, rows.insert_axis(1)),
            x[0].take_along_axis(0, indices([2, 1], &[1, -2])),
            x[0].segment_sum(indices([3], &[1, 0, 1]), 2),
            x[0].segment_max(indices([3], &[1, 0, 1]), 2),
            x[0].with_index(0, indices([2], &[2, 0]), x[1].at(s![1..])),
            // Whichever write wins, the values are the same.
            x[0].with_index(0, rows, x[1].take_axis(0, indices([3], &[1, 1, 2]))),
            x[0].with_along_axis(1, indices([3, 1], &[3, 0, -2]), x[1].at(s![.., ..1])),
        ]
    });
}

fn products(check: Check) {
    let inputs = [sample([2, 5, 2], -1.0..1.0), sample([2, 4], -1.0..1.0), sample([5, 5], -1.0..1.0)];
    check(&inputs, &|x| vec![x[0].matmul(&x[1]), x[2].matmul(x[0].matmul(&x[1])), x[1].at(s![.., 0]).matmul(&x[1])]);
}

fn complex_structures(check: Check) {
    check(&[sample([5, 2], -1.0..1.0), sample([5, 2], -0.9..1.0)], &|x| {
        let z = x[0].complex(&x[1]);
        vec![parts(z.matmul(z.exp().t())), parts(z.cumprod_axis(0)), parts(z.prod()), z.var_axis(0)]
    });
}

macro_rules! tests {
    ($($(#[$also:meta])* $name:ident: $cases:expr;)*) => {
        mod first {$(
            #[test]
            $(#[$also])*
            fn $name() {
                use super::*;
                $cases((|inputs, function| check(inputs, function)) as Check);
            }
        )*}

        mod forward_and_twice {$(
            #[test]
            #[ignore = "it compiles many kernels"]
            fn $name() {
                use super::*;
                $cases((|inputs, function| check_orders(inputs, function)) as Check);
            }
        )*}
    };
}

tests! {
    of_views: views;
    of_edges: edges;
    of_joins: joins;
    of_reductions: reductions;
    of_scans: |check| scans(check, &[Running::ReverseExclusive]);
    #[ignore = "it compiles many kernels"]
    of_other_scans: |check| scans(check, &[Running::Inclusive, Running::Exclusive, Running::ReverseInclusive]);
    of_orders_and_indices: orders_and_indices;
    of_products: products;
    #[ignore = "it compiles many kernels"]
    of_complex_structures: complex_structures;
}
