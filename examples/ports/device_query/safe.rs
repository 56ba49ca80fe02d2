//! Prints what the default device is.

use cuda_safe::sys::*;
use cuda_safe::{Device, Result};

pub(crate) fn main() -> Result<()> {
    let device = Device::auto()?;
    let (major, minor) = device.compute_capability();
    let processors = device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let threads = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
    assert_eq!(device.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?, 32);
    println!("{}", device.name());
    println!("compute capability {major}.{minor}, {} MiB", device.total_memory()? >> 20);
    println!("{processors} multiprocessors, {threads} threads a block");
    Ok(())
}
