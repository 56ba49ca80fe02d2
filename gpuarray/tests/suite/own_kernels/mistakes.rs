//! Each mistake is an error that names its cause.

use super::{axpy, elementwise, ramp, reduction, scan};
use gpuarray::prelude::*;
use gpuarray::{Error, Result};
use std::fmt::Debug;

#[track_caller]
fn says(result: Result<impl Debug>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn wrong_arguments() -> Result<()> {
    let (axpy, x, mut y) = (axpy()?, ramp(&[3])?, ramp(&[3])?);
    says(axpy.call((1, &x)), "`int a, const int *x, int *y` takes 3 arguments but got 2");
    says(axpy.call((1, &x, &mut y, 1)), "takes 3 arguments but got 4");
    says(axpy.call((1f32, &x, &mut y)), "argument 1: `int a` takes `i32`, but got `f32`");
    says(axpy.call((1usize, &x, &mut y)), "argument 1: `int a` takes `i32`, but got `u64`");
    says(axpy.call((&x, &x, &mut y)), "takes `i32`, but got an array of `i32`");
    says(axpy.call((1, 1, &mut y)), "argument 2: `const int *x` takes an array of `i32`, but got `i32`");
    says(axpy.call((1, x.cast::<u32>(), &mut y)), "takes an array of `i32`, but got an array of `u32`");
    says(axpy.call((1, &x, &y)), "argument 3: `int *y` may be written, but got a read-only array");
    says(axpy.call((1, &x, &y + 1)), "read-only");
    says(axpy.call((1, &ramp(&[2])?, &mut y)), "argument 3: `int *y` has shape [3], which does not broadcast with [2]");
    says(axpy.call((1, &ramp(&[2, 3])?, &mut y)), "its shape [3] cannot be broadcast to [2, 3]");
    says(axpy.call((1, &x + &ramp(&[2])?, &mut y)), "add: shapes [3] and [2]");
    assert_eq!(y.to_vec()?, [0, 1, 2]);
    Ok(())
}

#[test]
fn types_are_what_the_compiler_says() -> Result<()> {
    let kernel = elementwise("typedef double real;\n#define float real", "float *y", "y[i] = 1")?;
    says(kernel.call(&mut GpuArray::<f32>::empty([3])?), "takes an array of `f64`, but got an array of `f32`");
    says(elementwise("typedef int *ints;", "ints x, int *y", ""), "parameter 1, `ints x`, hides a pointer");
    says(
        reduction::<[f32; 3]>("struct Pair { float a, b; };", ["const float *x", "{x[i], 0}", "a", "Pair{}"]),
        "the type of `Pair{}` has 8 bytes, but `[f32; 3]` has 12",
    );
    says(scan::<[u64; 32]>("", ["const float *x", "", "", ""]), "128 bytes at most");
    Ok(())
}

#[test]
fn wrong_parameter_lists() {
    for (list, words) in [
        ("", "has no array"),
        ("float a, raw float *x", "has no array that is not raw"),
        ("float32 x, float32 y", "declare one as in `const float *x`"),
        ("float *x,", "parameter 2, ``, is empty"),
        ("float *x, unsigned int", "parameter 2, `unsigned int`, needs a type and a name"),
        ("float *", "needs a type and a name"),
        ("float **x", "is neither a value nor a pointer to values"),
        ("float *x, float &a", "is neither"),
        ("float *x, int x", "repeats a name"),
        ("float *x, int i", "the element's index"),
        ("float *x, raw int a", "is raw, but is no array"),
    ] {
        says(elementwise("", list, ""), words);
    }
}

#[test]
fn compile_errors_quote_the_users_line() {
    let quotes = |result: Result<()>, place: &str, line: &str| {
        let Err(Error::Compile { log, .. }) = result else { panic!("{result:?}") };
        assert!(log.contains(place) && log.contains(line), "{log}");
    };
    quotes(elementwise("", "float *y", "y[i] = 1;\ny[i] = missing").map(drop), "operation(2)", "y[i] = missing");
    quotes(elementwise("", "float *y, flaot a", "y[i] = a").map(drop), "parameters(2)", "flaot a");
    quotes(elementwise("", "const float *x", "x[i] = 0").map(drop), "operation(1)", "x[i] = 0");
    quotes(elementwise("", "float *y", "y += 1").map(drop), "operation(1)", "y += 1");
    quotes(elementwise("\nstruct S { flaot a; };", "float *y", "").map(drop), "preamble(2)", "struct S { flaot a; };");
    quotes(reduction::<f32>("", ["const float *x", "x[i]", "a + c", "0"]).map(drop), "combine(1)", "a + c");
}

#[test]
fn a_compile_error_has_no_warning_about_our_own_code() {
    let message = reduction::<f32>("", ["const float *x", "a + b", "x[i]", "0"]).unwrap_err().to_string();
    // NVRTC's last line names the file too, but with no line number.
    assert!(message.contains("map(1)") && !message.contains("source.cu("), "{message}");
}
