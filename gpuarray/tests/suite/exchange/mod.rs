//! Exchange with files and other libraries.

mod dlpack;
mod dynamic;
#[cfg(feature = "ndarray")]
mod host_arrays;
mod loading;
#[cfg(feature = "npz")]
mod npz;
mod raw_parts;
mod saving;
#[cfg(feature = "npz")]
mod sparse;

use gpuarray::Result;
use gpuarray::cuda_safe::sys::CUDA_SUCCESS;
use gpuarray::cuda_safe::{Context, DeviceBuffer, Stream};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Holds up a stream, so that a missing wait shows.
fn stall(stream: &Stream) -> Result<()> {
    stream.add_callback(|| std::thread::sleep(Duration::from_millis(40)))
}

/// Stands for another library's memory, which holds 0, 1, 2 and so on.
fn foreign(len: i32) -> Result<(DeviceBuffer<i32>, u64)> {
    let buffer = DeviceBuffer::from_slice(&(0..len).collect::<Vec<_>>())?;
    Stream::current()?.synchronize()?;
    let address = buffer.memory().untrack()?;
    Ok((buffer, address))
}

/// Writes as another library would, unknown to our ordering.
fn foreign_write(stream: &Stream, address: u64, len: usize, value: i32) -> Result<()> {
    let _pushed = stream.context().push()?;
    // SAFETY: the tests pass live memory of that length.
    let code = unsafe { stream.context().device().api().cuMemsetD32Async(address, value as u32, len, stream.as_raw()) };
    assert_eq!(code, CUDA_SUCCESS);
    Ok(())
}

fn bytes_in_use(context: &Context) -> Result<usize> {
    context.synchronize().map(|()| context.pool_stats().in_use)
}

/// A folder that is removed at the end of a test.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn holding(&self, name: &str, bytes: &[u8]) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn files(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }
}

fn contents(path: &Path) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

/// A file in format 1.0 with this header text.
fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn header(descr: &str, shape: &str) -> String {
    format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n")
}
