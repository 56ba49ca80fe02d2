//! Indexing, rolling, padding and tiling.

use super::Sheet;
use super::record::Words;
use gpuarray::{Edge, Integer, Number, s};

fn reads<T: Words>(sheet: &mut Sheet) {
    let indices = gpuarray::Expr::from(sheet.stored::<i16>("all $indices"));
    let [x] = sheet.operands::<T, 1>(["x"]);
    let row = x.slice(s![0, ..]);
    sheet.add("take", x.take(&indices));
    sheet.add("take_axis", x.take_axis(1, indices));
    sheet.add("roll", x.roll_axis(1, -7));
    sheet.add("tile", row.tile([5, 1]));
    for (mode, edge) in [
        ("constant", Edge::Constant(T::ONE)),
        ("edge", Edge::Nearest),
        ("wrap", Edge::Wrap),
        ("reflect", Edge::Reflect),
        ("symmetric", Edge::Symmetric),
    ] {
        sheet.add(&format!("pad {mode}"), row.pad([(11, 13)], edge));
    }
}

fn bincount<T: Words + Integer>(sheet: &mut Sheet) {
    let [labels] = sheet.operands::<T, 1>(["labels"]);
    sheet.add("bincount", labels.bincount(11));
}

fn put<T: Words>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    let mut target = sheet.stored::<T>(&format!("{} $x", T::NAME));
    target.put(sheet.stored::<i64>("all $distinct"), x.slice(s![..3, ..])).unwrap();
    sheet.add("put", target.into());
}

fn scatter_add<T: Words + Number>(sheet: &mut Sheet) {
    let [terms] = sheet.operands::<T, 1>(["terms"]);
    let mut target = sheet.stored::<T>(&format!("{} $terms", T::NAME));
    let mut first_rows = target.slice_mut(s![..5, ..]).unwrap();
    first_rows.scatter_add(sheet.stored::<i16>("all $indices"), terms).unwrap();
    sheet.add("scatter_add", gpuarray::Expr::from(target).slice(s![..5, ..]));
}

pub(crate) fn expressions() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/moving.bin"));
    each!(reads(&mut sheet): scalars);
    each!(bincount(&mut sheet): integers);
    sheet
}

/// With the operations that write in place. They run at once, and the cases only read their results.
pub(crate) fn everything() -> Sheet {
    let mut sheet = expressions();
    each!(put(&mut sheet): scalars);
    each!(scatter_add(&mut sheet): integers);
    each!(scatter_add(&mut sheet): floats);
    each!(scatter_add(&mut sheet): complexes);
    sheet
}
