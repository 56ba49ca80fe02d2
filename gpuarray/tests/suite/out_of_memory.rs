//! Updates in place, with memory running out at each allocation and load in turn. On the emulator, which injects that.

use crate::counting;
use cuda_emu::testing;
use gpuarray::cuda_safe::{Device, Launch, SourceModule, Stream};
use gpuarray::prelude::*;
use gpuarray::{
    ElementwiseKernel, Error, Function, Op, OpCall, ReductionKernel, Result, Shared, for_loop, scan, while_loop,
};

/// An array's values, or the index error that it holds.
type Seen = std::result::Result<Vec<i32>, String>;

fn seen(values: Result<Vec<i32>>) -> Seen {
    values.map_err(|error| error.to_string())
}

/// Runs `update` on what `make` gives, in a new context each time, with ever more calls that get memory. After each
/// failure `look` must see what it saw before, and the same update must then give what it gives with no failure.
#[track_caller]
fn is_all_or_nothing<S>(
    make: impl Fn() -> Result<S>,
    update: impl Fn(&mut S) -> Result<()>,
    look: impl Fn(&S) -> Vec<Seen>,
) {
    let anew = |work: &dyn Fn(S) -> Result<(bool, Vec<Seen>)>| {
        let context = Device::cpu().and_then(|device| device.create_context()).unwrap();
        context.with(|| make().and_then(work)).unwrap()
    };
    let (_, before) = anew(&|state| Ok((true, look(&state))));
    let (_, after) = anew(&|mut state| update(&mut state).map(|()| (true, look(&state))));
    assert_ne!(before, after);
    for allowed in 0.. {
        let (has_failed, now) = anew(&|mut state| {
            // A second stream needs events too.
            let _pushed = Stream::new()?.push()?;
            Stream::current()?.context().trim_pool()?;
            testing::run_out_of_memory_after(allowed);
            let outcome = update(&mut state);
            testing::reset();
            let Err(error) = outcome else { return Ok((false, look(&state))) };
            assert!(
                matches!(error, Error::OutOfMemory { .. }) || error.to_string().contains("OUT_OF_MEMORY"),
                "{error}"
            );
            assert_eq!(look(&state), before, "after {allowed} calls: {error}");
            update(&mut state).map(|()| (true, look(&state)))
        });
        assert_eq!(now, after, "after {allowed} calls");
        if !has_failed {
            return assert!(allowed > 0, "the update needs no memory");
        }
    }
}

/// A vector of four that holds an index flag, which is clear.
fn flagged() -> Result<GpuArray<i32>> {
    counting([4]).take(&GpuArray::from_slice(&[3, 2, 1, 0])?).eval()
}

#[test]
fn a_part_of_an_array_that_holds_a_flag() {
    for index in [1, 9] {
        is_all_or_nothing(
            || Ok((flagged()?, counting([4]), GpuArray::from_slice(&[0, index])?)),
            |(y, x, indices)| y.slice_mut(s![..2])?.assign(x.take(&*indices)),
            |(y, ..)| vec![seen(y.to_vec())],
        );
    }
}

#[test]
fn updates_that_take_several_kernels() {
    type Change = fn(&mut GpuArray<i32>) -> Result<()>;
    let updates: [Change; 5] = [
        |x| x.update(|x| x.flip(0).sort().cumsum().cast::<i32>() - x.max()),
        |x| x.copy_within(s![..3], s![1..]),
        |x| x.scatter_add(&GpuArray::from_slice(&[1, 1, 3])?, 10),
        |x| x.slice_mut(s![..;2])?.copy_from_slice(&[7, 8]),
        |x| x.update(|x| x.reshape([2, 2]).matmul(x.reshape([2, 2])).flatten()),
    ];
    for update in updates {
        is_all_or_nothing(flagged, update, |x| vec![seen(x.to_vec())]);
    }
}

#[test]
fn updates_by_loops() {
    type Change = fn(&mut GpuArray<i32>) -> Result<()>;
    let updates: [Change; 4] = [
        |x| x.update(|x| for_loop(0..3, x, |_, x| 2 * x + 1)),
        |x| x.update(|x| for_loop(0..70, x, |_, x| x.flip(0) + 1)),
        |x| x.update(|x| while_loop(x, |x| x.max().less(60), |x| x.flip(0) + 1)),
        |x| x.update(|x| scan(0, &x, x.clone(), |state, own| (state.flip(0) + own, state.max())).1),
    ];
    for update in updates {
        is_all_or_nothing(|| Ok(counting([50])), update, |x| vec![seen(x.to_vec())]);
    }
}

#[test]
fn a_function_that_updates_several_variables_and_calls_an_op() -> Result<()> {
    let source =
        SourceModule::builder("__global__ void twice(const int *x, int *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }");
    let rule = |_: &[&[usize]]| Ok(OpCall::new(Launch::new(1, 6)).output([2, 3]));
    // SAFETY: it is applied to six elements.
    let twice =
        Device::cpu()?.primary_context()?.with(|| unsafe { Op::<i32, i32>::from_source(source, "twice", rule) })?;
    let make = || {
        let variables = [flagged()?, counting([2, 3]), counting([5, 5])].map(Shared::new);
        let step = Function::with_updates(|(), next| {
            let [a, b, c] = variables.each_ref().map(Shared::expr);
            next.set(&variables[0], &a + 1);
            next.set(&variables[1], twice.apply(&b));
            next.set(&variables[2], c.matmul(c.t()) + &c);
            (c.sum_axis(0), b.slice(s![..0]) + 1)
        })?;
        Ok((variables, step))
    };
    let values = |variable: &Shared<i32>| seen(variable.get().and_then(|array| array.to_vec()));
    is_all_or_nothing(
        make,
        |(_, step)| step.call(()).map(drop),
        |(variables, _)| variables.iter().map(values).collect(),
    );
    Ok(())
}

#[test]
fn kernels_from_c_that_write_their_arguments() -> Result<()> {
    // SAFETY: each touches element `i` alone.
    let (both, total) = Device::cpu()?.primary_context()?.with(|| unsafe {
        let both = ElementwiseKernel::new("int *x, int *y, const int *z", "x[i] += z[i]; *(y + i) += 5")?;
        Ok((both, ReductionKernel::<i32>::new("int *x", "++x[i]", "a + b", "0")?))
    })?;
    is_all_or_nothing(
        || Ok((counting([4]), counting([8]), flagged()?)),
        |(x, y, z)| both.call((x, y.slice_mut(s![..;2])?, &*z)),
        |(x, y, _)| vec![seen(x.to_vec()), seen(y.to_vec())],
    );
    is_all_or_nothing(|| Ok(counting([20_000])), |x| total.call(x).map(drop), |x| vec![seen(x.to_vec())]);
    Ok(())
}
