//! Prints what GPU 0 is.
use crate::common::*;

pub(crate) fn main() {
  // SAFETY: every pointer is to a live local of the size passed.
  unsafe {
    let (mut name, mut bytes, [mut device, mut major, mut minor, mut processors, mut threads, mut warp]) = ([0; 256], 0, [0; 6]);
    check!(cuInit(0));
    check!(cuDeviceGet(&mut device, 0));
    check!(cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device));
    check!(cuDeviceTotalMem(&mut bytes, device));
    check!(cuDeviceGetAttribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    check!(cuDeviceGetAttribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    check!(cuDeviceGetAttribute(&mut processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    check!(cuDeviceGetAttribute(&mut threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device));
    check!(cuDeviceGetAttribute(&mut warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
    assert!(warp == 32);
    println!("{}", CStr::from_ptr(name.as_ptr()).to_string_lossy());
    println!("compute capability {major}.{minor}, {} MiB", bytes >> 20);
    println!("{processors} multiprocessors, {threads} threads a block");
  }
}
