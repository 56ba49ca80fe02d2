//! Misuse of symbolic inputs is an error that says so.

use super::Int;
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Generator, Result, Shared, map};

fn escaped() -> Result<Int> {
    let mut kept = None;
    Function::new(|x: Int| kept.insert(x).clone())?;
    Ok(kept.expect("the closure ran"))
}

#[test]
fn an_input_has_no_shape_or_values_outside_a_call() -> Result<()> {
    let (x, words) = (escaped()? + 1, ["symbolic", "Function"]);
    refused(x.shape(), &words);
    refused(x.eval(), &words);
    refused(x.sum().item(), &words);
    refused((x.min(), x.max()).item(), &words);
    refused(x.explain(), &words);
    refused(x.filter(x.greater(0)), &words);
    refused(x.unique(), &words);
    refused(counting([3]).assign(&x), &words);
    refused(Shared::new(counting([3])).set(&x), &words);
    refused(map(&x, |x| x * 2).eval(), &words);
    refused(Generator::new(0).normal_like(x.cast::<f32>()).eval(), &words);
    refused(Function::new(|y: Int| y)?.call(&x), &words);
    assert_eq!(format!("{x:?}"), "Expr<i32> that is symbolic");
    Ok(())
}

#[test]
fn an_input_of_one_function_is_refused_by_another() -> Result<()> {
    let (x, words) = (escaped()?, ["another function"]);
    refused(Function::new(|y: Int| y + &x), &words);
    refused(Function::new(|y: Int| y.with_shape(move |y, _| y + &x))?.call(1), &words);
    Function::new(|outer: Int| _ = refused(Function::new(|inner: Int| inner + outer), &words)).map(drop)
}

#[test]
fn an_error_comes_as_soon_as_it_can_be_known() -> Result<()> {
    let (two, three) = (counting([2]), counting([3]));
    refused(Function::new(|x: Int| (x * (&two + &three)).sum()), &["add", "[2]", "[3]"]);

    let sum = Function::new(|(x, y): (Int, Int)| (x + y).sum_axis(0))?;
    for _ in 0..2 {
        assert!(matches!(refused(sum.call((&two, &three)), &["add", "[2]", "[3]"]), Error::Shape { .. }));
        refused(sum.call((1, 2)), &["sum_axis", "axis 0"]);
        refused(sum.call((&two + &three, 2)), &["add", "[2]", "[3]"]);
        assert_eq!(sum.call((&three, 1))?.item()?, 6);
    }
    Ok(())
}

#[test]
fn a_panic_in_the_closure_ends_the_trace() -> Result<()> {
    assert!(std::panic::catch_unwind(|| Function::new(|_: Int| -> Int { panic!("on purpose") })).is_err());
    assert_eq!(Generator::new(0).uniform::<f32>([3]).shape()?, [3]);
    Ok(())
}
