//! What depends on the hardware and the driver's version. Most of these tests need a GPU; the refusals run anywhere.

mod green;
mod growable;
mod ipc;
mod linker;
#[cfg(target_os = "linux")]
mod old_card;
#[cfg(feature = "emu")]
mod old_driver;
mod profiling;
mod tensor_map;
mod texture;

use cuda_safe::*;
use std::fmt::Debug;
use std::process::Command;

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{words:?} is not in: {message}");
}

/// Keeps the current stream busy for some tens of milliseconds, so that a missing wait shows.
fn dawdle() -> Result<()> {
    let source = "__global__ void spin() { for (long long t = clock64(); clock64() - t < 60000000;) {} }";
    // SAFETY: the kernel touches no memory.
    unsafe { SourceModule::new(source)?.kernel("spin")?.launch(&Launch::new(1, 1), ()) }
}

/// The running test again, in a new process where [`is_child`] holds.
fn this_test_as_child() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"]);
    command.env("HARDWARE_TEST_CHILD", "1");
    command
}

fn is_child() -> bool {
    std::env::var_os("HARDWARE_TEST_CHILD").is_some()
}

#[test]
fn every_type_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(CudaArray<f32>, Texture, Surface, IpcEvent, IpcMemoryHandle, GreenContext)>();
    shareable::<(GrowableBuffer<f32>, Linker, LinkedModule, cuda_safe::profiling::Range)>();
}

#[test]
#[cfg(feature = "emu")]
fn the_emulator_says_what_it_does_not_support() -> Result<()> {
    let device = Device::cpu()?;
    let context = device.create_context()?;
    let _pushed = context.push()?;
    let mut buffer = DeviceBuffer::<f32>::zeros(4)?;
    let source = SourceModule::builder("__global__ void f() {}");
    let errors = [
        buffer.ipc_handle().unwrap_err(),
        IpcEvent::new().unwrap_err(),
        GrowableBuffer::<f32>::new().unwrap_err(),
        Linker::new().source(source).link().unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.code(), Some(sys::CUDA_ERROR_NOT_SUPPORTED), "{error}");
    }
    let is_old = device.driver_version() < (12, 5);
    assert_refused(device.green_contexts(1, 1), if is_old { "CUDA 12.5" } else { "NOT_SUPPORTED" });
    buffer.fill(1.0)?;
    assert_eq!(buffer.to_vec()?, [1.0; 4]);
    Ok(())
}
