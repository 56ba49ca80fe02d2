//! What a function is called on, and that a cached program is used only where it fits.

use super::Int;
use crate::{alone, counting, refused};
use gpuarray::cuda_safe::{Device, Graph};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Op, Result, Shared};

fn difference() -> Result<Function<(Int, Int), Int>> {
    Function::new(|(x, y): (Int, Int)| x - y)
}

#[test]
fn the_closure_runs_once_and_shapes_bind_at_each_call() -> Result<()> {
    let mut traces = 0;
    let double = Function::new(|x: Int| {
        traces += 1;
        x * 2
    })?;
    for shape in [[2, 3], [6, 1], [0, 4], [2, 3]] {
        let doubled = double.call(&counting(shape))?;
        assert_eq!(doubled.shape(), shape);
        assert!(doubled.to_vec()?.into_iter().eq((0..doubled.len() as i32).map(|k| 2 * k)));
    }
    assert_eq!(traces, 1);
    Ok(())
}

#[test]
fn every_kind_of_argument() -> Result<()> {
    let (difference, x, mut y) = (difference()?, counting([3]), counting([3]));
    assert_eq!(difference.call((&x, 1))?.to_vec()?, [-1, 0, 1]);
    assert_eq!(difference.call((&x, 5))?.to_vec()?, [-5, -4, -3]);
    assert_eq!(difference.call((7, 2))?.item()?, 5);
    assert_eq!(difference.call((&[4, 4, 4], &x))?.to_vec()?, [4, 3, 2]);
    assert_eq!(difference.call((&vec![9, 8, 7], &[1, 2, 3][..]))?.to_vec()?, [8, 6, 4]);
    assert_eq!(difference.call((&[0; 0], 1))?.shape(), [0]);
    assert_eq!(difference.call((x.view(), &y.view_mut()))?.to_vec()?, [0; 3]);
    assert_eq!(difference.call((x.expr(), Expr::from(2)))?.to_vec()?, [-2, -1, 0]);
    // Expressions of one shape have no signature to tell them apart, so none may be remembered.
    assert_eq!(difference.call((&x * 10, &y))?.to_vec()?, [0, 9, 18]);
    assert_eq!(difference.call((&x * 20, &x))?.to_vec()?, [0, 19, 38]);
    assert_eq!(difference.explain((&x * 10, &y))?.kernels(), 1);
    Ok(())
}

#[test]
fn a_warm_call_follows_offsets_strides_and_shared_memory() -> Result<()> {
    let (difference, mut random) = (difference()?, fastrand::Rng::with_seed(5));
    let hosts: [Vec<i32>; 2] = [(0..40).map(|k| k * k).collect(), (0..40).map(|k| 1000 - 7 * k).collect()];
    let arrays = [GpuArray::from_slice(&hosts[0])?, GpuArray::from_slice(&hosts[1])?];
    for _ in 0..300 {
        let mut window = || -> Result<(View<'_, i32>, Vec<i32>)> {
            let (which, start, step) = (random.usize(..2), random.usize(..9), random.usize(1..3));
            let view = arrays[which].slice(s![start..start + 8 * step; step as isize])?;
            Ok((view, (0..8).map(|k| hosts[which][start + k * step]).collect()))
        };
        let ((x, left), (y, right)) = (window()?, window()?);
        assert!(difference.call((x, y))?.to_vec()?.into_iter().eq(left.iter().zip(&right).map(|(a, b)| a - b)));
    }
    Ok(())
}

#[test]
fn views_of_an_input_follow_it() -> Result<()> {
    let (steps, x) = (Function::new(|x: Int| x.slice(s![1..]) - x.slice(s![..-1]))?, counting([12]).square().eval()?);
    assert_eq!(steps.call(x.slice(s![..4])?)?.to_vec()?, [1, 3, 5]);
    assert_eq!(steps.call(x.slice(s![8..])?)?.to_vec()?, [17, 19, 21]);
    Ok(())
}

#[test]
fn a_captured_array_stays_itself_though_it_was_once_the_argument() -> Result<()> {
    let x = counting([3]);
    let from_x = Function::new(|y: Int| y - &x)?;
    assert_eq!(from_x.call(&x)?.to_vec()?, [0; 3]);
    assert_eq!(from_x.call(&[5, 5, 5])?.to_vec()?, [5, 4, 3]);
    Ok(())
}

#[test]
fn outputs_nest_repeat_and_never_alias() -> Result<()> {
    let several =
        Function::new(|(x, (y, _)): (Int, (Int, Int))| (x.clone(), (x, y.cast::<f64>()), (), Expr::from(true)))?;
    let x = counting([3]);
    let (mut first, (second, cast), (), constant) = several.call((&x, (4, &x)))?;
    first.fill(0)?;
    assert_eq!((second.to_vec()?, x.to_vec()?), (vec![0, 1, 2], vec![0, 1, 2]));
    assert_eq!((cast.item()?, constant.item()?), (4.0, true));
    assert_eq!(format!("{several:?}"), "Function { inputs: 3, outputs: 4, updates: 0 }");
    Function::new(|()| ())?.call(())
}

#[test]
fn it_runs_where_its_arrays_live() -> Result<()> {
    let (difference, here) = (difference()?, counting([3]));
    let cpu = Device::cpu()?.create_context()?;
    let there = here.to_context(&cpu)?;
    for x in [&here, &there, &here] {
        for result in [difference.call((&[5, 5, 5], x))?, difference.call((&[5, 5, 5], x + 0))?] {
            assert_eq!((result.context(), result.to_vec()?), (x.context(), vec![5, 4, 3]));
        }
    }
    assert_eq!(cpu.with(|| difference.call((&[1], &[2])))?.context(), &cpu);
    assert_eq!(Function::new(|y: Int| y - &there)?.call(&[5, 5, 5])?.context(), &cpu);
    difference.call((&here, &counting([3])))?;
    refused(difference.call((&here, &there)), &["two contexts"]);
    Ok(())
}

#[test]
fn it_keeps_no_argument_alive() -> Result<()> {
    let difference = difference()?;
    alone(|context| {
        difference.call((&counting([1000]), &vec![0; 1000]))?;
        context.synchronize()?;
        assert_eq!(context.pool_stats().in_use, 0);
        Ok(())
    })
}

#[test]
fn a_bad_index_travels_through_a_call() -> Result<()> {
    let (pick, difference, x) = (Function::new(|(x, at): (Int, Int)| x.take(at))?, difference()?, counting([3]));
    let (good, bad) = (pick.call((&x, &[2, -3]))?, pick.call((&x, &[2, 3]))?);
    assert_eq!(difference.call((&good, 1))?.to_vec()?, [1, -1]);
    assert!(matches!(refused(difference.call((&bad, 1))?.to_vec(), &["take", "3"]), Error::Index { .. }));
    assert_eq!(difference.call((&good, 1))?.to_vec()?, [1, -1]);
    Ok(())
}

#[test]
fn a_long_trace_needs_no_deep_stack() -> Result<()> {
    let trace = |x: Int| (0..50_000).fold(x, |x, k| if k % 2 == 0 { x.flip(0) } else { x.with_shape(|x, _| x) });
    assert_eq!(Function::new(trace)?.call(&[1, 2])?.to_vec()?, [1, 2]);
    // Here only the rules hold the chain.
    let hidden = |x: Int| (0..50_000).fold(x.clone(), |last, _| x.with_shape(move |_, _| last.clone()));
    assert_eq!(Function::new(hidden)?.call(&[1, 2])?.to_vec()?, [1, 2]);
    Ok(())
}

#[test]
fn threads_call_one_function() -> Result<()> {
    fn is_shareable<T: Send + Sync + Clone>() {}
    is_shareable::<(Function<Int, Int>, Shared<i32>, Op<i32, i32>)>();
    let difference = difference()?;
    std::thread::scope(|threads| {
        for thread in 0..4 {
            let difference = &difference;
            threads.spawn(move || {
                for len in (1..30).map(|len| 4 * len) {
                    let result = difference.call((&counting([len]), thread)).unwrap().to_vec().unwrap();
                    assert!(result.into_iter().eq(-thread..len as i32 - thread));
                }
            });
        }
    });
    Ok(())
}

#[test]
fn a_graph_replays_a_call() -> Result<()> {
    let (total, x) = (Shared::new(counting([3])), counting([3]));
    let add = Function::with_updates(|x: Int, next| next.set(&total, total.expr() + x))?;
    let graph = Graph::capture(|| add.call(&x))?;
    (0..3).try_for_each(|_| graph.launch().map(drop))?;
    assert_eq!(total.get()?.to_vec()?, [0, 4, 8]);
    Ok(())
}

#[test]
fn an_array_that_with_shape_makes_belongs_to_one_call() -> Result<()> {
    let add_seven = Function::new(|x: Int| x.with_shape(|x, shape| x + Int::from(GpuArray::full(shape, 7).unwrap())))?;
    // Were it kept, the next call would read what only a replay fills.
    let x = counting([3]);
    let graph = gpuarray::cuda_safe::Graph::capture(|| add_seven.call(&x))?;
    assert_eq!(add_seven.call(&x)?.to_vec()?, [7, 8, 9]);
    assert_eq!(graph.launch()?.to_vec()?, [7, 8, 9]);

    let other = x.context().device().create_context()?;
    let elsewhere = x.to_context(&other)?;
    let before = other.pool_stats().in_use;
    assert_eq!(add_seven.call(&elsewhere)?.to_vec()?, [7, 8, 9]);
    assert_eq!(other.pool_stats().in_use, before);
    Ok(())
}

#[test]
fn a_deep_function_is_dropped_as_its_thread_ends() {
    thread_local! {
        static KEPT: std::cell::RefCell<Vec<Box<dyn std::any::Any>>> = const { std::cell::RefCell::new(Vec::new()) };
    }
    let deep = || Function::new(|x: Expr<'static, i32>| (0..100_000).fold(x, |x, _| x + 1)).unwrap();
    let work = move || {
        // Variables are dropped last first, so whatever a drop uses goes before this one does.
        KEPT.with_borrow_mut(|kept| kept.push(Box::new(deep())));
        drop(deep());
    };
    assert!(std::thread::spawn(work).join().is_ok());
}
