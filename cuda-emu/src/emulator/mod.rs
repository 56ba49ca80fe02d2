//! The emulator proper. `compiler` turns CUDA C into a shared library, `runner` runs a library's kernels, and
//! `driver` models the device around them.

// The functions behind the tables carry their C names.
#![allow(non_snake_case)]

mod compiler;
mod driver;
mod ffi;
mod runner;
mod settings;

pub(crate) use compiler::{identity, nvrtc_function};
pub(crate) use driver::{driver_function, live_resources};
pub(crate) use settings::check as check_settings;

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

// A panic cannot leave an `extern "C"` function, so nobody ever sees the data behind a poisoned lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    signal.wait(guard).unwrap_or_else(PoisonError::into_inner)
}
