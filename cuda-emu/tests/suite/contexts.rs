//! Contexts and handles.

use crate::support::*;
use cuda_sys::*;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

#[test]
fn the_device_states_its_facts() {
    let _context = Context::new();
    assert_eq!(get!(cuDeviceGetCount()), 1);
    assert_eq!(cu!(cuDeviceGet(&mut 0, 1)), CUDA_ERROR_INVALID_DEVICE);
    let facts = [
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
        CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH,
    ];
    assert_eq!(facts.map(|fact| get!(cuDeviceGetAttribute(fact, 0))), [7, 5, 1024, 1, 0]);
    let (mut name, mut text) = ([1u8; 5], null());
    ok!(cuDeviceGetName(name.as_mut_ptr().cast(), 4, 0));
    assert_eq!(&name, b"CPU\0\x01");
    ok!(cuGetErrorName(CUDA_ERROR_ASSERT, &mut text));
    assert_eq!(unsafe { CStr::from_ptr(text) }, c"CUDA_ERROR_ASSERT");
}

#[test]
fn each_thread_has_a_stack_of_contexts() {
    let (outer, inner) = (Context::new(), Context::new());
    ok!(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
    assert_eq!(get!(cuCtxPopCurrent()), inner.0);
    assert_eq!((get!(cuCtxGetCurrent()), get!(cuCtxGetLimit(CU_LIMIT_STACK_SIZE))), (outer.0, 1024));
    ok!(cuCtxSetCurrent(inner.0));
    assert_eq!(get!(cuCtxGetLimit(CU_LIMIT_STACK_SIZE)), 4096);
    ok!(cuCtxSetCurrent(null_mut()));
    assert_eq!(cu!(cuMemAlloc(&mut 0, 4)), CUDA_ERROR_INVALID_CONTEXT);
    assert_eq!(cu!(cuCtxPopCurrent(null_mut())), CUDA_ERROR_INVALID_CONTEXT);

    ok!(cuCtxPushCurrent(outer.0));
    let handle = outer.0 as usize;
    std::thread::spawn(move || ok!(cuCtxDestroy(handle as CUcontext))).join().unwrap();
    assert_eq!(cu!(cuMemAlloc(&mut 0, 4)), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

#[test]
fn the_last_release_resets_the_primary_context() {
    ok!(cuInit(0));
    let primary = get!(cuDevicePrimaryCtxRetain(0));
    assert_eq!(get!(cuDevicePrimaryCtxRetain(0)), primary);
    ok!(cuCtxPushCurrent(primary));
    let stream = stream();
    ok!(cuDevicePrimaryCtxRelease(0));
    ok!(cuStreamQuery(stream));
    ok!(cuDevicePrimaryCtxRelease(0));
    assert_eq!(cu!(cuStreamQuery(stream)), CUDA_ERROR_INVALID_HANDLE);
    assert_eq!(cu!(cuDevicePrimaryCtxRelease(0)), CUDA_ERROR_INVALID_CONTEXT);
}

#[test]
fn work_under_the_wrong_context_is_refused() {
    let _owner = Context::new();
    let module = compile(r#"extern "C" __global__ void f() {}"#).load();
    let (kernel, stream, event, buffer) =
        (module.kernel("f"), stream(), get!(cuEventCreate(0)), Buffer::<u32>::zeros(1));
    let _other = Context::new();
    assert_eq!(kernel.try_launch(&mut []), CUDA_ERROR_INVALID_HANDLE);
    assert_eq!(cu!(cuEventRecord(event, null_mut())), CUDA_ERROR_INVALID_HANDLE);
    for result in [
        kernel.on(stream).try_launch(&mut []),
        cu!(cuMemsetD32(buffer.address, 0, 1)),
        cu!(cuMemcpyHtoD(buffer.address, [0u32].as_ptr().cast(), 4)),
        cu!(cuMemFree(buffer.address)),
        cu!(cuModuleUnload(module.0)),
    ] {
        assert_eq!(result, CUDA_ERROR_INVALID_CONTEXT);
    }
}

#[test]
fn dead_handles_are_refused() {
    let _context = Context::new();
    let module = compile(r#"extern "C" __global__ void f() {}"#).load();
    let (kernel, stream, event) = (module.kernel("f"), stream(), get!(cuEventCreate(0)));
    kernel.on(stream).launch(&mut []);
    let destroy = || [cu!(cuStreamDestroy(stream)), cu!(cuEventDestroy(event)), cu!(cuModuleUnload(module.0))];
    assert_eq!(destroy(), [CUDA_SUCCESS; 3]);
    assert_eq!(destroy(), [CUDA_ERROR_INVALID_HANDLE; 3]);
    assert_eq!(kernel.try_launch(&mut []), CUDA_ERROR_INVALID_HANDLE);
}

#[test]
fn calls_work_while_a_thread_exits() {
    struct AtExit(std::sync::mpsc::Sender<Vec<u32>>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            let _contexts = (Context::new(), Context::new());
            self.0.send(Buffer::from(&[6]).read()).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::Cell<Option<AtExit>> = const { std::cell::Cell::new(None) });
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(|| (LAST.set(Some(AtExit(sender))), drop(Context::new())));
    assert_eq!(receiver.recv(), Ok(vec![6]));
}
