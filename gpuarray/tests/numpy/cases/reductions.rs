//! Reductions of the whole array and of rows in every dtype, and of columns and several axes in three.

use super::Sheet;
use super::record::Words;
use gpuarray::{Complex, Float, Inexact, Ordered};

/// Defines a function that adds each form of each reduction for which the fixtures have operands.
macro_rules! reductions {
    ($function:ident [$($bounds:tt)*] $($whole:ident $axis:ident $axes:ident,)*) => {
        fn $function<T: $($bounds)*>(sheet: &mut Sheet) {
            let [x, rows] = sheet.operands::<T, 2>(["x", "rows"]);
            $(sheet.add(concat!(stringify!($whole), " whole"), x.$whole());)*
            $(sheet.add(concat!(stringify!($whole), " rows"), rows.$axis(-1));)*
            if sheet.records.contains_key(&*format!("{} $cube", T::NAME)) {
                let [columns, cube] = sheet.operands::<T, 2>(["columns", "cube"]);
                $(sheet.add(concat!(stringify!($whole), " columns"), columns.$axis(0));)*
                $(sheet.add(concat!(stringify!($whole), " axes"), cube.$axes([2, 0]));)*
            }
        }
    };
}

reductions! {
    scalar [Words<Sum: Words, Mean: Words<Real: Words>>]
    sum sum_axis sum_axes, prod prod_axis prod_axes, any any_axis any_axes, all all_axis all_axes,
    mean mean_axis mean_axes, var var_axis var_axes, std std_axis std_axes, norm norm_axis norm_axes,
}
reductions! {
    ordered [Words + Ordered]
    min min_axis min_axes, max max_axis max_axes, argmin argmin_axis argmin_axes, argmax argmax_axis argmax_axes,
}
reductions! {
    inexact [Words<Real: Words> + Inexact]
    nansum nansum_axis nansum_axes, nanprod nanprod_axis nanprod_axes, nanmean nanmean_axis nanmean_axes,
    nanvar nanvar_axis nanvar_axes, nanstd nanstd_axis nanstd_axes,
}
reductions! {
    float [Words + Float]
    nanmin nanmin_axis nanmin_axes, nanmax nanmax_axis nanmax_axes,
    nanargmin nanargmin_axis nanargmin_axes, nanargmax nanargmax_axis nanargmax_axes,
}

fn dot<T: Words<Sum: Words>>(sheet: &mut Sheet) {
    let [x, y] = sheet.operands::<T, 2>(["x", "y"]);
    sheet.add("dot", x.dot(y));
}

fn sample_spread<T: Words<Real: Words> + Inexact>(sheet: &mut Sheet) {
    let [x] = sheet.operands::<T, 1>(["x"]);
    sheet.add("var ddof", x.var_ddof(1));
    sheet.add("std ddof", x.std_ddof_axis(0, 1));
}

pub(crate) fn reductions() -> Sheet {
    let mut sheet = Sheet::new(include_bytes!("../fixtures/reductions.bin"));
    each!(scalar(&mut sheet): scalars);
    each!(dot(&mut sheet): scalars);
    each!(ordered(&mut sheet): ordered);
    each!(float(&mut sheet): floats);
    each!(inexact(&mut sheet): [gpuarray::f16, gpuarray::bf16, f32, f64, Complex<f32>, Complex<f64>]);
    each!(sample_spread(&mut sheet): [gpuarray::f16, gpuarray::bf16, f32, f64, Complex<f32>, Complex<f64>]);
    sheet
}
