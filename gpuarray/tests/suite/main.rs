//! The array library through its public API, on whichever device `CUDA_SAFE_DEVICE` picks.

mod algorithms;
mod bad_input;
mod batches;
mod collective;
mod exchange;
mod fft;
mod function;
mod fusion;
mod generic;
mod gradient;
mod indexing;
mod linalg;
mod locations;
mod loops;
mod making;
mod nests;
#[cfg(target_os = "linux")]
mod old_cards;
mod out_of_memory;
mod own_kernels;
mod random;
mod reading;
mod rust_kernels;
mod sizes;
mod small;
mod solvers;
mod sparse;
mod views;
mod windows;
mod writing;

use gpuarray::cuda_safe::{Context, Device};
use gpuarray::prelude::*;
use gpuarray::{Error, Result};

/// 0, 1, 2 and so on in `shape`, from the host.
fn counting<const N: usize>(shape: [usize; N]) -> GpuArray<i32> {
    GpuArray::from_shape_slice(shape, &(0..shape.iter().product::<usize>() as i32).collect::<Vec<_>>()).unwrap()
}

/// The error, which must mention each of `words`.
#[track_caller]
fn refused<T>(result: Result<T>, words: &[&str]) -> Error {
    let Err(error) = result else { panic!("no error, though one about {words:?} was due") };
    assert!(words.iter().all(|word| error.to_string().contains(word)), "`{error}` lacks one of {words:?}");
    error
}

/// Runs `work` in a context of its own, whose pool no other test uses.
fn alone(work: impl FnOnce(&Context) -> Result<()>) -> Result<()> {
    let context = Device::auto()?.create_context()?;
    context.with(|| work(&context))
}

/// Whether this process was started by [`this_test_as_child`].
fn is_child() -> bool {
    std::env::var_os("GPUARRAY_TEST_CHILD").is_some()
}

/// The running test again, in a process of its own.
fn this_test_as_child() -> std::process::Command {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"]);
    command.env("GPUARRAY_TEST_CHILD", "1");
    command
}
