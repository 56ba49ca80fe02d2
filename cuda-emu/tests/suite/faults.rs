//! Kernels that go wrong.

use crate::support::*;
use cuda_sys::*;
use std::ptr::null_mut;

const FAULTY: &str = r#"
    #define KERNEL(name) extern "C" __global__ void name(int *data, int zero)
    #define IS_LAST (blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1)
    KERNEL(fine) { __syncthreads(); if (IS_LAST) data[0] = 7; }
    KERNEL(asserts) { __syncthreads(); assert(!IS_LAST); }
    KERNEL(traps) { if (IS_LAST) __trap(); }
    KERNEL(null) { *(int *)(size_t)zero = 1; }
    KERNEL(past_the_end) { data[blockIdx.x * blockDim.x + threadIdx.x + 1] = 1; }
    KERNEL(far_away) { data[zero - 123456789] = 1; }
    KERNEL(past_shared) { __shared__ int s[63]; s[threadIdx.x] = 1; __syncthreads(); data[0] = s[zero]; }
    KERNEL(past_dynamic) { extern __shared__ int d[]; d[threadIdx.x + 1] = 1; }
    KERNEL(misaligned) { data[0] = reinterpret_cast<int4 *>(data + 1)->y; }
    KERNEL(misaligned_atomic) { atomicAdd((unsigned long long *)(data + 1), 1); }
    KERNEL(divides) { data[0] = data[1] / zero; assert(zero); }
    __device__ __noinline__ int deep(int *p) { int local[500] = {*p}; return *p ? 0 : deep(local) / (local[1] + 2); }
    KERNEL(overflows) { data[0] = deep(data); }
    KERNEL(deadlocks) { if (threadIdx.x % 2) __syncthreads(); else __syncwarp(); }
    KERNEL(wrong_mask) { __syncwarp(1); }
    KERNEL(waits_for_a_fault) { if (blockIdx.x == 0) __trap(); while (!atomicAdd(data, 0)) {} }
"#;

#[test]
fn each_fault_has_the_drivers_code_and_stays_in_its_context() {
    let bystander = Context::new();
    let compiled = compile(FAULTY);
    let (fine, result) = (compiled.load().kernel("fine").shape(4, 64), Buffer::<i32>::zeros(1));
    let division = if cfg!(target_arch = "x86_64") { CUDA_ERROR_LAUNCH_FAILED } else { CUDA_ERROR_ASSERT };
    for (name, code) in [
        ("asserts", CUDA_ERROR_ASSERT),
        ("traps", CUDA_ERROR_LAUNCH_FAILED),
        ("null", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("past_the_end", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("far_away", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("past_shared", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("past_dynamic", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("misaligned", CUDA_ERROR_MISALIGNED_ADDRESS),
        ("misaligned_atomic", CUDA_ERROR_MISALIGNED_ADDRESS),
        ("divides", division),
        ("overflows", CUDA_ERROR_ILLEGAL_ADDRESS),
        ("deadlocks", CUDA_ERROR_LAUNCH_TIMEOUT),
        ("wrong_mask", CUDA_ERROR_ILLEGAL_INSTRUCTION),
        ("waits_for_a_fault", CUDA_ERROR_LAUNCH_FAILED),
    ] {
        let context = Context::new();
        let (kernel, data) = (compiled.load().kernel(name).shape(4, 64), Buffer::<i32>::zeros(256));
        assert_eq!(Kernel { shared: 256, ..kernel }.outcome(args![data, 0]), code, "{name}");
        assert_eq!(cu!(cuMemAlloc(&mut 0, 4)), code);
        assert_eq!(kernel.try_launch(args![data, 0]), code);
        drop(context);

        assert_eq!(get!(cuCtxGetCurrent()), bystander.0);
        ok!(cuMemsetD32(result.address, 0, 1));
        fine.launch(args![result, 0]);
        assert_eq!(result.read(), [7], "after {name}");
    }
}

#[test]
fn a_misaligned_vector_faults_however_it_is_reached() {
    for body in [
        "*out = reinterpret_cast<const float4 *>(in)[0].y;",
        "*out = (*reinterpret_cast<const float4 *>(in)).y;",
        "*out = ((const float4 *)in)->y + *reinterpret_cast<int *>(out);",
        "*out = ((const float4 &)*in).y + *reinterpret_cast<int *>(out);",
        "*out = static_cast<const float4 *>(static_cast<const void *>(in))->y + *reinterpret_cast<int *>(out);",
        "auto wide = reinterpret_cast<const float4 *>(in); *out = wide[0].y + *reinterpret_cast<int *>(out);",
    ] {
        let _context = Context::new();
        let source = format!(r#"extern "C" __global__ void f(float *out, const float *in) {{ {body} }}"#);
        let (kernel, data) = (compile(&source).load().kernel("f"), Buffer::<f32>::zeros(16));
        assert_eq!(kernel.outcome(args![data, data.address + 16]), CUDA_SUCCESS);
        assert_eq!(kernel.outcome(args![data, data.address + 8]), CUDA_ERROR_MISALIGNED_ADDRESS, "{body}");
    }
}

#[test]
fn after_a_fault_only_callbacks_with_a_status_run() {
    extern "C" fn function(seen: *mut std::ffi::c_void) {
        unsafe { *seen.cast() = CUDA_ERROR_UNKNOWN };
    }
    extern "C" fn callback(_: CUstream, status: CUresult, seen: *mut std::ffi::c_void) {
        unsafe { *seen.cast() = status };
    }
    let _context = Context::new();
    let (stream, mut seen) = (stream(), [CUDA_SUCCESS; 2]);
    let kernel = compile(r#"extern "C" __global__ void f() { asm("trap;"); }"#).load().kernel("f");
    let held = hold(stream);
    kernel.on(stream).launch(&mut []);
    ok!(cuLaunchHostFunc(stream, Some(function), (&raw mut seen[0]).cast()));
    ok!(cuStreamAddCallback(stream, Some(callback), (&raw mut seen[1]).cast(), 0));
    drop(held);
    assert_eq!(cu!(cuCtxSynchronize()), CUDA_ERROR_LAUNCH_FAILED);
    assert_eq!(seen, [CUDA_SUCCESS, CUDA_ERROR_LAUNCH_FAILED]);
}

#[test]
fn a_launch_past_a_limit_is_refused_and_harms_nothing() {
    let _context = Context::new();
    let kernel = compile(r#"extern "C" __global__ void __launch_bounds__(512) f(int) {}"#).load().kernel("f");
    let large = Kernel { shared: 64 << 10, ..kernel };
    let tall = [Kernel { grid: [1, 65536, 1], ..kernel }, Kernel { block: [1, 1, 65], ..kernel }];
    for refused in [kernel.shape(0, 1), kernel.shape(1, 513), large, tall[0], tall[1]] {
        assert_eq!(refused.try_launch(args![0]), CUDA_ERROR_INVALID_VALUE);
    }
    assert_eq!(kernel.try_launch(&mut [null_mut()]), CUDA_ERROR_INVALID_VALUE);
    ok!(cuFuncSetAttribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64 << 10));
    assert_eq!(large.outcome(args![0]), CUDA_SUCCESS);

    let mut threads = 0;
    assert!(get!(cuOccupancyMaxPotentialBlockSize(&mut threads, kernel.function, None, 0, 0)) > 0);
    assert_eq!(threads, 512);
    let blocks =
        [512, 513].map(|threads| get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(kernel.function, threads, 0)));
    assert_eq!(blocks, [1, 0]);

    let mut attribute =
        CUlaunchAttribute { id: CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, ..Default::default() };
    let launch = |attribute: &mut CUlaunchAttribute| {
        let mut config = CUlaunchConfig { attrs: attribute, numAttrs: 1, ..Default::default() };
        (config.gridDimX, config.gridDimY, config.gridDimZ) = (1, 1, 1);
        (config.blockDimX, config.blockDimY, config.blockDimZ) = (512, 1, 1);
        cu!(cuLaunchKernelEx(&config, kernel.function, args![0].as_mut_ptr(), null_mut()))
    };
    assert_eq!(launch(&mut attribute), CUDA_SUCCESS);
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    assert_eq!(launch(&mut attribute), CUDA_ERROR_NOT_SUPPORTED);
}

#[test]
fn shared_memory_starts_as_garbage() {
    let _context = Context::new();
    let source = r#"extern "C" __global__ void f(int *out, int zero) {
        __shared__ int fixed[4];
        extern __shared__ int dynamic[];
        fixed[zero] = 0;
        __syncthreads();
        out[0] = fixed[zero + 1], out[1] = dynamic[0];
    }"#;
    let out = Buffer::<i32>::zeros(2);
    Kernel { shared: 4, ..compile(source).load().kernel("f") }.launch(args![out, 0]);
    assert_eq!(out.read(), [0x7f7f_7f7f; 2]);
}
