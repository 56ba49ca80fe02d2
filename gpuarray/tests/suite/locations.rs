//! An error names the line of the operation that caused it.

use crate::counting;
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Generator, Result, concatenate, map, stack};

#[track_caller]
fn names_line<T>(result: Result<T>, line: u32) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(&format!("(called at {}:{line}:", file!())), "`{message}` is not of line {line}");
    assert_eq!(message.matches("called at").count(), 1, "{message}");
}

/// The error of an expression must keep its line through later operations, which are on another.
#[track_caller]
fn carries_line<T: gpuarray::Scalar>(failed: Expr<'_, T>) {
    names_line((failed.cast::<f32>().t() + 1.0).sum().eval(), std::panic::Location::caller().line());
}

#[test]
fn every_kind_of_operation_names_its_caller() {
    let (m, v) = (counting([2, 3]), counting([2]));
    carries_line(&m + &v);
    carries_line(m.maximum(&v));
    carries_line(m.less(1).select(&v, 0));
    carries_line([&m, &v].into_iter().map(Expr::from).fold(Expr::from(0), |a, b| a * b));
    carries_line(m.at(s![5]));
    carries_line(m.expr().reshape([5]));
    carries_line(m.expr().swap_axes(0, 2));
    carries_line(m.expr().broadcast([4]));
    carries_line(Expr::indices([2], 1));
    carries_line(m.sum_axis(2));
    carries_line(m.at(s![..0]).max());
    carries_line(m.dot(&v));
    carries_line(m.matmul(&v));
    carries_line(m.cumsum_axis(2));
    carries_line(m.sort_axis(2));
    carries_line(m.searchsorted(&v));
    carries_line(m.take_axis(2, &v));
    carries_line(m.segment_sum(counting([3]), 2));
    carries_line(m.roll_axis(2, 1));
    carries_line(m.pad([(1, 1)], Edge::Wrap));
    carries_line(concatenate(0, [&m, &v]));
    carries_line(stack(0, [&m, &v]));
    carries_line(map((&m, &v), |(a, b)| a + b));
    carries_line(Generator::new(1).normal::<f32>([usize::MAX, 2]));
}

#[test]
fn so_do_calls_that_fail_at_once() {
    let (mut m, v) = (counting([2, 3]), counting([2]));
    names_line(m.slice(s![5]), line!());
    names_line(m.reshape_mut([5]), line!());
    names_line(m.item(), line!());
    names_line(m.assign(&v), line!());
    names_line(m.update(|_| v.expr()), line!());
    names_line((&mut m,).update(|_| (v.expr(),)), line!());
    names_line(m.put(0, &v), line!());
    names_line(m.copy_from_slice(&[1]), line!());
    names_line(GpuArray::from_shape_slice([2], &[1]), line!());
}

#[test]
fn a_call_of_a_function_names_the_line_in_its_closure() -> Result<()> {
    let (function, line) = (Function::new(|x: Expr<'static, i32>| (&x + x.t()).sum())?, line!());
    names_line(function.call(&counting([2, 3])), line);
    Ok(())
}
