//! Running sums in every dtype, and the other scans in one dtype of each kind.

use super::Sheet;
use super::record::Words;
use gpuarray::{Complex, Ordered, Running, bf16, f16, s};

fn sums<T: Words<Sum: Words>>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("cumsum", rows.cumsum_axis(-1));
}

fn other_sums<T: Words<Sum: Words>>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("cumsum whole", rows.slice(s![..2, ..]).cumsum());
    sheet.add("cumsum columns", rows.cumsum_axis(0));
    sheet.add("cumsum exclusive", rows.cumsum_with(1, Running::Exclusive));
    sheet.add("cumsum reverse", rows.cumsum_with(1, Running::ReverseInclusive));
    sheet.add("cumsum reverse_exclusive", rows.cumsum_with(1, Running::ReverseExclusive));
}

fn products<T: Words<Sum: Words>>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("cumprod", rows.cumprod_axis(-1));
}

fn extremes<T: Words + Ordered>(sheet: &mut Sheet) {
    let [rows] = sheet.operands::<T, 1>(["rows"]);
    sheet.add("cummin", rows.cummin_axis(-1));
    sheet.add("cummax", rows.cummax_axis(-1));
}

pub(crate) fn scans() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/scans.bin"));
    each!(sums(&mut sheet): scalars);
    each!(other_sums(&mut sheet): [i16, f32]);
    each!(products(&mut sheet): [bool, i16, u64, f16, f32, Complex<f64>]);
    each!(extremes(&mut sheet): [bool, i8, u32, bf16, f64]);
    sheet
}
