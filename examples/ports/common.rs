//! What the cuda-sys programs share: the twin of common.h.
pub(crate) use cuda_sys::*;
pub(crate) use std::ffi::{CStr, CString, c_void};
pub(crate) use std::ptr::{null, null_mut};

macro_rules! check {
    ($call:expr) => { assert_eq!($call.0, 0, "{}", stringify!($call)) };
}
pub(crate) use check;

/// C turns any pointer into `void *` by itself.
pub(crate) fn void<T>(value: &mut T) -> *mut c_void { (value as *mut T).cast() }

pub(crate) fn open_device() -> CUdevice {
  // SAFETY: every pointer is to a live local.
  unsafe {
    let (mut device, mut context) = (0, null_mut());
    check!(cuInit(0));
    check!(cuDeviceGet(&mut device, 0));
    check!(cuDevicePrimaryCtxRetain(&mut context, device));
    check!(cuCtxSetCurrent(context));
    device
  }
}

pub(crate) fn compile(device: CUdevice, source: &str) -> CUmodule {
  // SAFETY: `cubin` has the size asked for.
  unsafe {
    let (mut major, mut minor, mut size, mut program, mut module) = (0, 0, 0, null_mut(), null_mut());
    check!(cuDeviceGetAttribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    check!(cuDeviceGetAttribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    let [option, source] = [&format!("-arch=sm_{major}{minor}"), source].map(|text| CString::new(text).unwrap());
    check!(nvrtcCreateProgram(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()));
    check!(nvrtcCompileProgram(program, 1, [option.as_ptr()].as_ptr()));
    check!(nvrtcGetCUBINSize(program, &mut size));
    let mut cubin = vec![0; size];
    check!(nvrtcGetCUBIN(program, cubin.as_mut_ptr()));
    check!(nvrtcDestroyProgram(&mut program));
    check!(cuModuleLoadData(&mut module, cubin.as_ptr().cast()));
    drop(cubin);
    module
  }
}
