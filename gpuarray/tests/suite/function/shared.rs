//! Variables, and updates of them.

use super::Int;
use crate::{alone, counting, refused};
use gpuarray::cuda_safe::{Device, Stream, sys};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Order, Result, Shared};

#[test]
fn updates_and_outputs_see_the_old_values() -> Result<()> {
    let (a, b) = (Shared::new(counting([4])), Shared::new(GpuArray::full([4], 10)?));
    let peak = Shared::new(GpuArray::full([], -1)?);
    let step = Function::with_updates(|by: Int, next| {
        next.set(&a, b.expr() + by);
        next.set(&b, a.expr().flip(0));
        next.set(&peak, a.expr().max());
        (a.expr(), peak.expr())
    })?;
    let (old, old_peak) = step.call(1)?;
    assert_eq!((old.to_vec()?, old_peak.item()?), (vec![0, 1, 2, 3], -1));
    assert_eq!((a.get()?.to_vec()?, b.get()?.to_vec()?, peak.get()?.item()?), (vec![11; 4], vec![3, 2, 1, 0], 3));
    step.call(2)?;
    assert_eq!((a.get()?.to_vec()?, b.get()?.to_vec()?, peak.get()?.item()?), (vec![5, 4, 3, 2], vec![11; 4], 11));
    assert_eq!(old.to_vec()?, [0, 1, 2, 3]);
    Ok(())
}

#[test]
fn an_expression_reads_the_value_of_the_moment_and_a_copy_keeps_its_own() -> Result<()> {
    let variable = Shared::new(GpuArray::from_shape_slice_in([2, 2], Order::ColumnMajor, &[1, 3, 2, 4])?);
    let (early, copy) = (variable.expr(), variable.get()?);
    let plus = Function::new(|x: Int| x + &early)?;
    assert_eq!(plus.call(10)?.to_vec()?, [11, 12, 13, 14]);
    variable.clone().set(variable.expr().t())?;
    assert_eq!((plus.call(10)?.to_vec()?, early.to_vec()?), (vec![11, 13, 12, 14], vec![1, 3, 2, 4]));
    assert_eq!((copy.to_vec()?, variable.shape()), (vec![1, 2, 3, 4], &[2, 2][..]));
    Ok(())
}

#[test]
fn a_variable_can_be_the_argument_of_its_own_update() -> Result<()> {
    let variable = Shared::new(counting([4]));
    let store = Function::with_updates(|x: Int, next| next.set(&variable, x))?;
    store.call(variable.expr().flip(0))?;
    assert_eq!(variable.get()?.to_vec()?, [3, 2, 1, 0]);
    store.call(7)?;
    assert_eq!(variable.get()?.to_vec()?, [7; 4]);
    Ok(())
}

#[test]
fn a_refused_call_changes_nothing() -> Result<()> {
    let (a, b) = (Shared::new(counting([2])), Shared::new(counting([3])));
    let both = Function::with_updates(|x: Int, next| {
        next.set(&a, 9);
        next.set(&b, x);
    })?;
    refused(both.call(&[1, 2]), &["Updates::set", "[2]", "[3]"]);
    refused(a.set(b.expr()), &["Shared::set", "[3]", "[2]"]);
    both.explain(1)?;
    assert_eq!((a.get()?.to_vec()?, b.get()?.to_vec()?), (vec![0, 1], vec![0, 1, 2]));

    refused(Function::with_updates(|(), next| next.set(&a, b.expr())), &["Updates::set", "[3]", "[2]"]);
    let twice = Function::with_updates(|(), next| {
        next.set(&a, 1);
        next.set(&a.clone(), 2);
    });
    refused(twice, &["Updates::set", "twice"]);
    Ok(())
}

/// The count is written by the first kernel, and only the second needs memory.
#[test]
fn a_call_that_runs_out_of_memory_changes_nothing() -> Result<()> {
    alone(|context| {
        let (count, values) = (Shared::new(GpuArray::full([], 0)?), Shared::new(counting([4])));
        let reverse = Function::with_updates(|(), next| {
            next.set(&count, count.expr() + 1);
            next.set(&values, values.expr().flip(0));
        })?;
        let with_empty_result = Function::with_updates(|(), next| {
            next.set(&count, count.expr() + 1);
            values.expr().slice(s![..0])
        })?;
        context.trim_pool()?;
        context.set_pool_limit(Some(0));
        assert!(matches!(reverse.call(()), Err(Error::OutOfMemory { .. })));
        assert!(matches!(with_empty_result.call(()), Err(Error::OutOfMemory { .. })));
        context.set_pool_limit(None);
        assert_eq!((count.get()?.item()?, values.get()?.to_vec()?), (0, vec![0, 1, 2, 3]));
        reverse.call(())?;
        assert_eq!((count.get()?.item()?, values.get()?.to_vec()?), (1, vec![3, 2, 1, 0]));
        Ok(())
    })
}

#[test]
fn a_call_whose_second_kernel_cannot_be_loaded_changes_nothing() -> Result<()> {
    Device::cpu()?.create_context()?.with(|| {
        let (count, values) = (Shared::new(GpuArray::full([], 0)?), Shared::new(counting([4])));
        let both = Function::with_updates(|(), next| {
            next.set(&count, count.expr() + 1);
            next.set(&values, values.expr() * 3);
        })?;
        // This loads the first kernel.
        count.set(count.expr() + 1)?;
        cuda_emu::testing::fail_next("cuModuleLoadDataEx", sys::CUDA_ERROR_OUT_OF_MEMORY);
        refused(both.call(()), &["OUT_OF_MEMORY"]);
        assert_eq!((count.get()?.item()?, values.get()?.to_vec()?), (1, vec![0, 1, 2, 3]));
        both.call(())?;
        assert_eq!((count.get()?.item()?, values.get()?.to_vec()?), (2, vec![0, 3, 6, 9]));
        Ok(())
    })
}

/// The two have different shapes, so one transfer takes several kernels. Threads name them in opposite orders.
#[test]
fn threads_lose_no_update_and_see_none_half_made() -> Result<()> {
    const ROUNDS: i32 = 200;
    let (a, b) = (Shared::new(GpuArray::<i32>::zeros([1])?), Shared::new(GpuArray::<i32>::zeros([2])?));
    let transfer = |to: &Shared<i32>, from: &Shared<i32>| {
        Function::with_updates(|amount: Int, next| {
            next.set(to, amount.clone() - from.expr().max());
            next.set(from, -to.expr().max() - amount);
        })
    };
    let functions = [(transfer(&a, &b)?, 3), (transfer(&b, &a)?, 1)];
    let work = |(function, amount): &(Function<Int, ()>, i32)| {
        Stream::new()?.with(|| {
            for round in 0..ROUNDS {
                function.call(*amount)?;
                if round % 20 == 0 {
                    let (a, b) = (a.expr(), b.expr()).eval()?;
                    assert_eq!(b.to_vec()?, [-a.item()?; 2]);
                }
            }
            Ok(())
        })
    };
    std::thread::scope(|threads| {
        let workers: Vec<_> = functions.iter().chain(&functions).map(|job| threads.spawn(|| work(job))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no panic"))
    })?;
    assert_eq!((a.get()?.item()?, b.get()?.to_vec()?), (4 * ROUNDS, vec![-4 * ROUNDS; 2]));
    Ok(())
}
