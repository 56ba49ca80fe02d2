//! The small functions, contractions and scatters, with the fixtures of `ci/small_fixtures.py`.

use super::Sheet;
use super::record::{Lazy, Words};
use gpuarray::{
    Complex, Edge, Expr, GpuArray, Inexact, Number, Ordered, Scalar, concatenate, einsum, f16, meshgrid, meshgrid_ij, s,
};

fn moves<T: Words>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    let (rows, indices) = ([x.at(s![0]), x.at(s![1])], Expr::positions([4, 4]) * 3 - 20);
    sheet.add("tril", x.tril(-1));
    sheet.add("triu", x.triu(-1));
    sheet.add("diag", x.at(s![0, ..3]).diag(1));
    sheet.add("repeat", x.at(s![1..3]).repeat_axis(0, 2));
    sheet.add("repeat whole", x.at(s![..2]).t().repeat(2).reshape([4, 4]));
    sheet.add("repeat each", x.repeat_each(1, GpuArray::from_slice(&[1u8, 0, 3, 0]).unwrap()).unwrap().into());
    sheet.add("rot90", x.rot90(1));
    sheet.add("rot90 axes", x.rot90_axes([1, 0], -5));
    sheet.add("meshgrid", meshgrid(rows.clone())[0].clone());
    sheet.add("meshgrid ij", meshgrid_ij(rows)[0].clone());
    sheet.add("take_with wrap", x.take_with(&indices, Edge::Wrap));
    sheet.add("take_with clip", x.take_with(&indices, Edge::Nearest));
    sheet.add("diff", concatenate(0, [x.clone(), x.at(s![..1])]).diff_axis(0));
    sheet.add("count_nonzero", x.count_nonzero_axis(1));
}

fn tolerances<T: Words + Inexact>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["edges"]);
    sheet.add("isclose", x.insert_axis(1).isclose(&x));
    sheet.add("isclose with", x.insert_axis(1).isclose_with(&x, 0.25, 0.01));
    let ([one, two, three], square) = ([1.0, 2.0, 3.0].map(T::real_from_f64), x.broadcast([16, 16]));
    sheet.add("nan_to_num", square.nan_to_num());
    sheet.add("nan_to_num with", square.nan_to_num_with(three, two, one));
}

fn statistics<T: Words<Mean: Words<Real: Words>>>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["samples"]);
    let (weights, at) = (sheet.operand::<u8>("weights"), sheet.operand::<<T::Mean as Scalar>::Real>("at"));
    sheet.add("average", x.average_axis(1, weights));
    methods!(sheet, x(): cov corrcoef);
    sheet.add("cov ddof", x.cov_ddof(0));
    let square = x.at(s![.., ..4]);
    let [_, across] = square.gradient([0.5, 3.0]);
    sheet.add("gradient", across);
    sheet.add("gradient at", square.gradient_at(0, at));
}

pub(crate) fn functions() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/small.bin"));
    each!(moves(&mut sheet): [bool, i16, f32, Complex<f64>]);
    each!(tolerances(&mut sheet): [f16, f64, Complex<f32>]);
    each!(statistics(&mut sheet): [i16, f16, Complex<f32>]);
    let [positions] = sheet.operands::<i16, 1>(["positions"]);
    for (axis, indices) in positions.unravel_index([3, 4, 5]).into_iter().enumerate() {
        sheet.add(&format!("unravel_index {axis}"), indices);
    }
    sheet
}

fn products<T: Words<Sum: Words> + Number>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["cube"]);
    sheet.add("vecdot", x.vecdot(x.at(s![1]).t()));
    sheet.add("tensordot", x.tensordot(x.flip(0), 2));
    sheet.add("tensordot axes", x.tensordot_axes([-1, 0], &x, [0, 1]));
    sheet.add("trace", x.trace());
    sheet.add("cross", x.at(s![0, .., ..3]).cross(x.at(s![1, 0, 1..])));
    let (left, right) = (x.at(s![0, ..2, ..2]), x.at(s![1, ..2, ..2]));
    methods!(sheet, left(&right): kron outer);

    let prefix = format!("{} einsum ", T::NAME);
    let keys = sheet.records.keys().filter(|key| !key.contains('$'));
    for subscripts in keys.filter_map(|key| key.strip_prefix(&prefix)).collect::<Vec<_>>() {
        let operand = |(number, own): (usize, &str)| -> Lazy<T> {
            let rank = if own.contains("...") { 3 } else { own.replace(' ', "").len() };
            (rank..3).fold(x.clone(), |x, _| x.slice_axis(0, number % 4))
        };
        let inputs = subscripts.split("->").next().unwrap().split(',');
        sheet.add(&format!("einsum {subscripts}"), einsum(subscripts, inputs.enumerate().map(operand)));
    }
}

pub(crate) fn contractions() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/contractions.bin"));
    each!(products(&mut sheet): [i16, f16, Complex<f64>]);
    sheet
}

fn extremes<T: Words + Ordered>(sheet: &mut Sheet) {
    let (labels, [values]) = (Expr::from(sheet.stored::<i16>("all $labels")), sheet.operands::<T, 1>(["values"]));
    methods!(sheet, values(&labels, 10): segment_min segment_max);
}

fn histograms<T: Words + Ordered>(sheet: &mut Sheet) {
    let [x, edges] = sheet.operands::<T, 2>(["x", "edges"]);
    sheet.add("histogram", x.histogram(10, -0.3..=7.1));
    sheet.add("histogram between", x.histogram_between(edges));
}

pub(crate) fn scatters() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/scatters.bin"));
    each!(extremes(&mut sheet): [bool, i8, u32, i64, f16, f32, f64]);
    each!(histograms(&mut sheet): [i16, f32, f64]);
    let [x, weights] = sheet.operands::<f64, 2>(["x", "weights"]);
    sheet.add("histogram_weighted", x.histogram_weighted(10, -0.3..=7.1, weights));
    let (counts, edges) = x.histogram_auto(10);
    sheet.add("histogram auto", counts);
    sheet.add("histogram auto_edges", edges.at(s![1..]));
    sheet
}
