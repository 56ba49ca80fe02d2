//! A user's kernel as a node.

use super::Int;
use crate::{alone, counting, refused};
use gpuarray::cuda_safe::{Device, Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Elements, Error, Function, Op, OpCall, Result, Shared};

const SOURCE: &str = "
#define EACH(n) long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; if (i < (n))
__global__ void scale(const int *x, int *y, long long n, int by) { EACH(n) y[i] = by * x[i]; }
__global__ void gather(const int *x, long long down, long long across, int *y, long long rows, long long columns) {
    EACH(rows * columns) y[i] = x[i / columns * down + i % columns * across];
}
__global__ void split(const int *x, const bool *mask, double *halves, int *marked, long long n) {
    EACH(n) {
        halves[i] = x[i] / 2.0;
        if (((const unsigned char *)mask)[i]) atomicAdd(marked, 1);
    }
}";

fn len(shape: &[usize]) -> usize {
    shape.iter().product()
}

fn scaling(by: i32) -> impl Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync {
    move |shapes| {
        Ok(OpCall::new(Launch::for_elements(len(shapes[0]))).output(shapes[0]).args((len(shapes[0]) as i64, by)))
    }
}

fn op<I: Elements, O: Elements>(
    name: &str,
    rule: impl Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync + 'static,
) -> Result<Op<I, O>> {
    // SAFETY: each rule here either gives its kernel the true lengths, or is refused before any launch.
    Ok(unsafe { Op::new(SourceModule::new(SOURCE)?.kernel(name)?, rule) })
}

fn split() -> Result<Op<(i32, bool), (f64, i32)>> {
    op("split", |shapes| {
        if shapes[0] != shapes[1] {
            return Err(Error::shape(format!("split: {shapes:?} differ")));
        }
        let n = len(shapes[0]);
        Ok(OpCall::new(Launch::for_elements(n)).output(shapes[0]).zeroed_output([]).args(n as i64))
    })
}

#[test]
fn a_dense_input_is_copied_only_if_it_must_be() -> Result<()> {
    let (triple, x) = (op::<i32, i32>("scale", scaling(3))?, counting([2, 3]));
    let plan = triple.apply(&x).explain()?;
    assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0));
    assert!(plan.to_string().contains("scale"));
    assert_eq!(triple.apply(&x).to_vec()?, [0, 3, 6, 9, 12, 15]);
    assert_eq!(triple.apply(x.t()).to_vec()?, [0, 9, 3, 12, 6, 15]);
    assert_eq!((triple.apply(triple.apply(&x + 1)).slice(s![1]) - 1).to_vec()?, [35, 44, 53]);
    assert_eq!(triple.apply(5).item()?, 15);
    assert_eq!(triple.apply(&counting([0, 3])).eval()?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn two_operations_on_one_kernel_share_no_plan() -> Result<()> {
    let x = counting([3]);
    for by in 1..4 {
        assert_eq!(op::<i32, i32>("scale", scaling(by))?.apply(&x).to_vec()?, [0, by, 2 * by]);
    }
    Ok(())
}

#[test]
fn a_strided_input_is_read_where_it_lies() -> Result<()> {
    let gather = op::<i32, i32>("gather", |shapes| {
        let &[rows, columns] = shapes[0] else { return Err(Error::shape("gather: not a matrix")) };
        let call = OpCall::new(Launch::for_elements(rows * columns)).strided(0);
        Ok(call.output(shapes[0]).args(rows as i64).args(columns as i64))
    })?;
    let (flipped, x) = (Function::new(|x: Int| gather.apply(x.flip(1)))?, counting([3, 4]));
    for (view, expected) in [
        (x.slice(s![1.., 1..3])?, &[6, 5, 10, 9][..]),
        (x.slice(s![..;-2, 1..;2])?.t(), &[1, 9, 3, 11]),
        (x.slice(s![2, 1..3])?.broadcast([2, 2])?, &[10, 9, 10, 9]),
        (x.slice(s![1..2, 2..])?, &[7, 6]),
    ] {
        let plan = flipped.explain(&view)?;
        assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0));
        assert_eq!(flipped.call(view)?.to_vec()?, expected);
    }
    // Of what has to be computed, only the distinct elements are stored.
    let repeated = gather.apply((x.slice(s![0])? + 1).broadcast([2, 4]));
    assert_eq!((repeated.explain()?.temporary_bytes(), repeated.to_vec()?), (16, vec![1, 2, 3, 4, 1, 2, 3, 4]));
    Ok(())
}

#[test]
fn outputs_differ_in_type_and_shape_and_come_from_one_launch() -> Result<()> {
    let split = split()?;
    let function = Function::new(|x: Int| split.apply((&x, x.greater(1))))?;
    for _ in 0..2 {
        let (halves, marked) = function.call(&[1, 2, 3])?;
        assert_eq!((halves.to_vec()?, marked.item()?), (vec![0.5, 1.0, 1.5], 2));
    }
    assert_eq!(function.explain(&[1, 2, 3])?.to_string().matches("split").count(), 1);
    let (halves, marked) = function.call(&[0; 0])?;
    assert_eq!((halves.len(), marked.item()?), (0, 0));

    let x = counting([3]);
    assert_eq!(split.apply((&x, x.greater(1))).1.item()?, 1);
    Ok(())
}

#[test]
fn it_reads_the_old_value_of_what_it_updates() -> Result<()> {
    let (triple, mut x, variable) = (op::<i32, i32>("scale", scaling(3))?, counting([3]), Shared::new(counting([3])));
    x.update(|x| triple.apply(x))?;
    assert_eq!(x.to_vec()?, [0, 3, 6]);
    let step = Function::with_updates(|(), next| next.set(&variable, triple.apply(variable.expr())))?;
    drop(triple);
    (0..2).try_for_each(|_| step.call(()))?;
    assert_eq!(variable.get()?.to_vec()?, [0, 9, 18]);
    Ok(())
}

#[test]
fn a_function_keeps_an_operation_that_was_made_for_one_shape() -> Result<()> {
    let by_len = |x: Int, shape: &[usize]| op::<i32, i32>("scale", scaling(shape[0] as i32)).unwrap().apply(x);
    let function = Function::new(|x: Int| x.with_shape(by_len))?;
    for _ in 0..2 {
        assert_eq!(function.call(&[1, 2])?.to_vec()?, [2, 4]);
    }
    Ok(())
}

#[test]
fn one_from_source_runs_in_any_context() -> Result<()> {
    // SAFETY: the rule gives the kernel the true length.
    let anywhere = unsafe { Op::<i32, i32>::from_source(SourceModule::builder(SOURCE), "scale", scaling(3)) }?;
    let (function, here) = (Function::new(|x: Int| anywhere.apply(x))?, counting([3]));
    let there = here.to_context(&Device::cpu()?.create_context()?)?;
    for x in [&there, &here, &there] {
        assert_eq!(function.call(x)?.to_vec()?, [0, 3, 6]);
    }
    refused(op::<i32, i32>("scale", scaling(3))?.apply(&there).eval(), &["scale", "lives in", "from_source"]);
    Ok(())
}

#[test]
fn a_cached_plan_does_not_keep_the_kernel() -> Result<()> {
    let token = std::sync::Arc::new(());
    let held = token.clone();
    alone(|_| {
        let rule = move |shapes: &[&[usize]]| scaling(size_of_val(&held) as i32)(shapes);
        op::<i32, i32>("scale", rule)?.apply(&counting([3])).eval().map(drop)
    })?;
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
    Ok(())
}

#[test]
fn a_rules_error_comes_back_as_it_was_written() -> Result<()> {
    let (x, picky) = (counting([3]), op::<i32, i32>("scale", |_| Err(gpuarray::Error::shape("not these")))?);
    let function = Function::new(|x: Int| picky.apply(x).reshape([3, 1]) + 1)?;
    for result in [picky.apply(&x).eval(), (picky.apply(&x) + 1).max().eval(), function.call(&x)] {
        assert_eq!(result.unwrap_err().to_string(), "not these");
    }
    Ok(())
}

#[test]
fn mistakes_are_errors() -> Result<()> {
    let (x, split) = (counting([3]), split()?);
    refused(split.apply((&x, true)).0.eval(), &["split", "differ"]);
    refused(Function::new(|x: Int| split.apply((x, true)))?.call(&x), &["split", "differ"]);
    refused(op::<i32, f32>("scale", scaling(1))?.apply(&x).eval(), &["scale", "int", "f32"]);
    refused(op::<i32, (i32, i32)>("scale", scaling(1))?.apply(&x).eval(), &["scale", "outputs is 2", "gave 1"]);

    let with = |change: fn(OpCall) -> OpCall| {
        op::<i32, i32>("scale", move |_| Ok(change(OpCall::new(Launch::new(1, 1)))))?.apply(&x).eval()
    };
    refused(with(|call| call.output([3])), &["scale", "4", "2"]);
    refused(with(|call| call.output([3]).strided(1)), &["scale", "input 1"]);
    refused(with(|call| call.output([usize::MAX])), &["scale", "overflows"]);
    refused(gpuarray::map(&x, |x| split.apply((x, true)).0).eval(), &["map", "Op"]);
    Ok(())
}
