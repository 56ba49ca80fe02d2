//! Sorting, searching and distinct values, with ties, both zeros and NaNs of both signs.

use super::Sheet;
use super::record::Words;
use gpuarray::{Ordered, f16};

fn sorts<T: Words + Ordered>(sheet: &mut Sheet) {
    let [x, ladder] = sheet.operands::<T, 2>(["x", "ladder"]);
    methods!(sheet, x(): sort argsort);
    sheet.add("searchsorted", ladder.searchsorted(x));
}

fn searches_right<T: Words + Ordered>(sheet: &mut Sheet) {
    let [x, ladder] = sheet.operands::<T, 2>(["x", "ladder"]);
    sheet.add("searchsorted_right", ladder.searchsorted_right(x));
}

fn unique<T: Words + Ordered>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    sheet.add("unique", x.unique().unwrap().into());
    sheet.add("unique counts", x.unique_counts().unwrap().1.into());
}

pub(crate) fn expressions() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/order.bin"));
    each!(sorts(&mut sheet): ordered);
    each!(searches_right(&mut sheet): [bool, i8, u64, f16, f32]);
    let [x] = sheet.operands::<f32, 1>(["x"]);
    sheet.add("sort columns", x.reshape([14, 8]).sort_axis(0));
    sheet.add("argsort columns", x.reshape([14, 8]).argsort_axis(0));
    sheet
}

/// With the results whose size depends on the data. They run at once, and the cases only read them.
pub(crate) fn everything() -> Sheet {
    let mut sheet = expressions();
    each!(unique(&mut sheet): [bool, i8, u64, f16, f32]);
    sheet
}
