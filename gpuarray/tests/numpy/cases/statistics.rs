//! Order statistics, filters and sparse products, whose fixtures `ci/scipy_fixtures.py` writes.

use super::Sheet;
use super::record::Words;
use gpuarray::{Complex, Csr, Edge, Inexact, Interpolation, Ordered, Overlap, f16, s};

fn medians<T: Words + Ordered<Mean: Words>>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("median", rows.median_axis(1));
}

fn quantiles<T: Words + Ordered<Mean: Words>>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("quantiles", rows.quantiles_axis(1, [0.0, 0.01, 0.3, 0.99, 1.0]));
}

fn largest<T: Words + Ordered>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("argsort_descending", rows.argsort_descending());
    sheet.add("top_k", rows.top_k(5).1);
    sheet.add("partition", rows.partition(9).slice(s![.., 9]));
}

pub(crate) fn ranks() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/ranks.bin"));
    each!(medians(&mut sheet): [u8, i64, f16, f32]);
    each!(quantiles(&mut sheet): [i64, f32]);
    each!(largest(&mut sheet): [u8, f32]);
    let [rows, x, set] = sheet.operands::<f32, 3>(["rows", "x", "set"]);
    sheet.add("nanmedian", rows.nanmedian_axis(1));
    sheet.add("nanquantile", rows.nanquantile_axis(1, 0.02));
    sheet.add("lexsort", x.lexsort());
    sheet.add("isin few", x.isin(set.slice(s![..3])));
    sheet.add("isin many", x.isin(set));
    let all = x.unique_all().unwrap();
    sheet.add("unique_all values", all.values.into());
    sheet.add("unique_all indices", all.indices.into());
    sheet.add("unique_all inverse", all.inverse.into());
    sheet.add("unique_all counts", all.counts.into());
    sheet.add("unique_inverse", x.unique_inverse().unwrap().1.into());
    sheet
}

fn edges<T>(constant: T) -> [(&'static str, Edge<T>); 5] {
    [
        ("constant", Edge::Constant(constant)),
        ("nearest", Edge::Nearest),
        ("wrap", Edge::Wrap),
        ("reflect", Edge::Reflect),
        ("symmetric", Edge::Symmetric),
    ]
}

fn convolutions<T: Words + Inexact>(sheet: &mut Sheet, two: T, wanted: impl Fn(&str) -> bool) {
    let [x, w] = sheet.operands::<T, 2>(["image", "w"]);
    macro_rules! with {
        ($boundaries:expr) => {
            for (name, boundary) in $boundaries.into_iter().filter(|(name, _)| wanted(name)) {
                sheet.add(&format!("correlate {name}"), x.correlate(&w, boundary));
                sheet.add(&format!("convolve {name}"), x.convolve(&w, boundary));
            }
        };
    }
    with!(edges(two));
    with!([("full", Overlap::Full), ("same", Overlap::Same), ("valid", Overlap::Valid)]);
}

pub(crate) fn filters() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/filters.bin"));
    convolutions(&mut sheet, 2.0f32, |_| true);
    convolutions(&mut sheet, f16::ZERO, |name| name == "reflect");
    convolutions(&mut sheet, Complex::new(2.0f64, 0.0), |name| ["constant", "same"].contains(&name));
    let [x, w, field, at] = sheet.operands::<f32, 4>(["image", "w", "field", "at"]);
    sheet.add("correlate swapped", w.correlate(&x, Overlap::Valid));
    sheet.add("convolve swapped", w.convolve(&x, Overlap::Valid));
    sheet.add("correlate vector", x.flatten().correlate(w.flatten(), Overlap::Same));
    sheet.add("convolve vector", x.flatten().convolve(w.flatten(), Overlap::Same));
    for (name, edge) in edges(2.0) {
        sheet.add(&format!("gaussian_filter {name}"), field.gaussian_filter([0.8, 5.0], edge));
        sheet.add(&format!("median_filter {name}"), field.median_filter([2, 3], edge));
        let nearest = field.map_coordinates(at.slice(s![.., 7..]), Interpolation::Nearest, edge);
        sheet.add(&format!("map_coordinates 0 {name}"), nearest);
        sheet.add(&format!("map_coordinates 1 {name}"), field.map_coordinates(&at, Interpolation::Linear, edge));
    }
    let [at, points, values] = sheet.operands::<f64, 3>(["where", "points", "values"]);
    sheet.add("interp", at.interp(points, values));
    sheet
}

fn products<T: Words + Inexact>(sheet: &mut Sheet) -> Csr<T> {
    let [entries, dense] = sheet.operands::<T, 2>(["entries", "dense"]);
    let [rows, columns] = ["all $rows", "all $columns"].map(|key| sheet.stored::<i64>(key));
    let a = Csr::from_triplets([11, 14], rows, columns, entries).unwrap();
    sheet.add("matmul", a.matmul(&dense));
    sheet.add("matmul vector", a.matmul(dense.slice(s![.., 1])));
    a
}

pub(crate) fn sparse() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/sparse.bin"));
    products::<f32>(&mut sheet);
    let a = products::<Complex<f64>>(&mut sheet);
    sheet.add("offsets", a.offsets().copy().unwrap().into());
    sheet.add("columns", a.columns().copy().unwrap().into());
    sheet
}
