//! Whole kernels, with results checked on the host.

use crate::support::*;
use cuda_sys::*;

#[test]
fn every_thread_of_a_three_dimensional_grid_runs_once() {
    let _context = Context::new();
    let module = compile(
        r#"template <bool Waits> __device__ void mark(unsigned *out) {
            if (Waits && threadIdx.x != 1) __syncthreads();
            unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
            unsigned index = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
            out[index] += index + 1;
        }
        extern "C" __global__ void plain(unsigned *out) { mark<false>(out); }
        extern "C" __global__ void waiting(unsigned *out) { mark<true>(out); }"#,
    )
    .load();
    for name in ["plain", "waiting"] {
        let out = Buffer::<u32>::zeros(7 * 5 * 9 * 3 * 4 * 5);
        Kernel { grid: [7, 5, 9], block: [3, 4, 5], ..module.kernel(name) }.launch(args![out]);
        assert!(out.read().into_iter().eq(1..=7 * 5 * 9 * 3 * 4 * 5), "{name}");
    }
}

#[test]
fn tiled_matrix_product() {
    let _context = Context::new();
    let module = compile(
        r#"#define TILE 16
        extern "C" __global__ void __launch_bounds__(TILE * TILE)
        product(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, int n) {
            __shared__ float left[TILE][TILE], right[TILE][TILE];
            int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
            float sum = 0;
            for (int start = 0; start < n; start += TILE) {
                left[y][x] = a[row * n + start + x];
                right[y][x] = b[(start + y) * n + column];
                __syncthreads();
                #pragma unroll
                for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
                __syncthreads();
            }
            c[row * n + column] = sum;
        }"#,
    )
    .load();
    let n = 48;
    let matrix = |seed: usize| (0..n * n).map(|i| (i * seed % 11) as f32 - 5.0).collect::<Vec<_>>();
    let (a, b, c) = (matrix(3), matrix(7), Buffer::<f32>::fresh(n * n));
    let kernel = Kernel { grid: [3, 3, 1], block: [16, 16, 1], ..module.kernel("product") };
    kernel.launch(args![c, Buffer::from(&a), Buffer::from(&b), n as i32]);
    let expected = (0..n * n).map(|i| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>());
    assert_eq!(c.read(), expected.collect::<Vec<_>>());
    assert_eq!(get!(cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.function)), 2048);
    assert_eq!(get!(cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel.function)), 256);
}

#[test]
fn three_reductions_agree() {
    let _context = Context::new();
    let source = r#"
        extern "C" __global__ void shuffled(int *total, const int *in) {
            int sum = in[blockIdx.x * blockDim.x + threadIdx.x];
            for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
            if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
        }
        extern "C" __global__ void warp_synchronous(int *total, const int *in) {
            extern __shared__ int partial[];
            unsigned t = threadIdx.x;
            partial[t] = in[blockIdx.x * blockDim.x + t];
            __syncthreads();
            for (unsigned half = blockDim.x / 2; half > 32; half /= 2) {
                if (t < half) partial[t] += partial[t + half];
                __syncthreads();
            }
            volatile int *v = partial;
            if (t < 32) for (int half = 32; half; half /= 2) v[t] += v[t + half];
            if (t == 0) atomicAdd(total, v[0]);
        }
        __device__ unsigned blocks_done;
        __device__ int block_sums[8];
        extern "C" __global__ void last_block(int *total, const int *in) {
            __shared__ bool is_last;
            atomicAdd(&block_sums[blockIdx.x], in[blockIdx.x * blockDim.x + threadIdx.x]);
            __threadfence();
            __syncthreads();
            if (threadIdx.x == 0) is_last = atomicInc(&blocks_done, gridDim.x) == gridDim.x - 1;
            __syncthreads();
            if (is_last && threadIdx.x < gridDim.x) atomicAdd(total, block_sums[threadIdx.x]);
        }"#;
    let module = compile(source).load();
    let values: Vec<i32> = (0..8192).map(|i| i % 97).collect();
    for name in ["shuffled", "warp_synchronous", "last_block"] {
        let total = Buffer::<i32>::zeros(1);
        Kernel { shared: 4096, ..module.kernel(name).shape(8, 1024) }.launch(args![total, Buffer::from(&values)]);
        assert_eq!(total.read(), [values.iter().sum()], "{name}");
    }
}

#[test]
fn all_names_of_dynamic_shared_memory_are_one_buffer() {
    let _context = Context::new();
    let module = compile(
        r#"namespace outer { namespace { extern __shared__ unsigned char bytes[]; } }
        template <class T> __device__ T *shared() { extern __shared__ __align__(16) T any[]; return any; }
        extern "C" __global__ void overlay(unsigned *out) {
            extern __shared__ float floats[];
            extern __shared__ unsigned rows[][2];
            floats[3] = 1.0f;
            rows[1][1] += 1;
            out[0] = __float_as_uint(floats[3]);
            out[1] = outer::bytes[15];
            out[2] = shared<unsigned>()[3];
        }"#,
    )
    .load();
    let out = Buffer::<u32>::fresh(3);
    Kernel { shared: 16, ..module.kernel("overlay") }.launch(args![out]);
    assert_eq!(out.read(), [0x3f80_0001, 0x3f, 0x3f80_0001]);
}

#[test]
fn module_variables_belong_to_one_load() {
    let _context = Context::new();
    let compiled = compile(
        r#"__constant__ int weights[3] = {1, 2, 3};
        __device__ int total = 100;
        extern "C" __global__ void add() { atomicAdd(&total, weights[threadIdx.x]); }"#,
    );
    let (first, second) = (compiled.load(), compiled.load());
    let global = |module: &Module, name: &std::ffi::CStr| {
        let mut bytes = 0;
        (get!(cuModuleGetGlobal(&mut bytes, module.0, name.as_ptr())), bytes)
    };
    let (weights, bytes) = global(&first, c"weights");
    assert_eq!(bytes, 12);
    ok!(cuMemsetD32(weights, 10, 3));
    assert_eq!(cu!(cuMemsetD32(weights, 10, 4)), CUDA_ERROR_INVALID_VALUE);
    for (module, expected) in [(first, 130), (second, 106)] {
        module.kernel("add").shape(1, 3).launch(&mut []);
        let mut total = 0i32;
        ok!(cuMemcpyDtoH((&raw mut total).cast(), global(&module, c"total").0, 4));
        assert_eq!(total, expected);
    }
}

#[test]
fn arguments_are_laid_out_like_a_struct() {
    #[repr(C, align(16))]
    struct Wide([f32; 4]);
    #[repr(C)]
    struct Packed(i8, Wide, i16, f64, CUdeviceptr);

    let _context = Context::new();
    let module = compile(
        r#"struct alignas(16) Wide { float v[4]; };
        extern "C" __global__ void sum(signed char a, const Wide b, short c, double d, double *out) {
            *out += a + b.v[threadIdx.x + 3] + c + d;
        }"#,
    )
    .load();
    let (kernel, out) = (module.kernel("sum"), Buffer::<f64>::zeros(1));
    let mut packed = Packed(-1, Wide([0.0, 0.0, 0.0, 20.0]), 300, 0.5, out.address);
    kernel.launch(args![packed.0, packed.1, packed.2, packed.3, out]);

    let mut size = size_of::<Packed>();
    let (buffer, bytes, none) = ((&raw mut packed).cast(), (&raw mut size).cast(), std::ptr::null_mut());
    let mut extra = [CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, bytes, CU_LAUNCH_PARAM_END];
    ok!(cuLaunchKernel(kernel.function, 1, 1, 1, 1, 1, 1, 0, kernel.stream, none, extra.as_mut_ptr()));
    assert_eq!(out.read(), [639.0]);

    let info = |index| {
        let (mut offset, mut bytes) = (0, 0);
        (cu!(cuFuncGetParamInfo(kernel.function, index, &mut offset, &mut bytes)) == CUDA_SUCCESS)
            .then_some((offset, bytes))
    };
    assert_eq!((0..).map_while(info).collect::<Vec<_>>(), [(0, 1), (16, 16), (32, 2), (40, 8), (48, 8)]);
}

#[test]
fn a_cooperative_launch_has_a_grid_barrier() {
    let _context = Context::new();
    let module = compile(
        r#"#include <cooperative_groups.h>
        extern "C" __global__ void rotate(unsigned *values) {
            auto grid = cooperative_groups::this_grid();
            for (int round = 0; round < 5; round++) {
                unsigned next = values[(grid.thread_rank() + 13) % grid.size()];
                grid.sync();
                values[grid.thread_rank()] = next;
                grid.sync();
            }
        }"#,
    )
    .load();
    let blocks = get!(cuDeviceGetAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0)) as u32;
    let (kernel, count) = (module.kernel("rotate"), blocks * 48);
    let values = Buffer::from(&(0..count).collect::<Vec<_>>());
    let launch = |blocks| {
        cu!(cuLaunchCooperativeKernel(
            kernel.function,
            blocks,
            1,
            1,
            48,
            1,
            1,
            0,
            kernel.stream,
            args![values].as_mut_ptr()
        ))
    };
    assert_eq!(launch(blocks + 1), CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    assert_eq!(launch(blocks), CUDA_SUCCESS);
    assert!(values.read().into_iter().eq((0..count).map(|i| (i + 65) % count)));
    assert_eq!(kernel.shape(blocks, 48).outcome(args![values]), CUDA_ERROR_LAUNCH_FAILED);
}

#[test]
fn a_block_may_wait_for_an_earlier_one() {
    let _context = Context::new();
    let module = compile(
        r#"extern "C" __global__ void chain(unsigned *sums) {
            unsigned before = 0;
            while (blockIdx.x > 0 && (before = atomicOr(&sums[blockIdx.x - 1], 0)) == 0) {}
            atomicExch(&sums[blockIdx.x], before + 2);
        }"#,
    )
    .load();
    let sums = Buffer::<u32>::zeros(300);
    module.kernel("chain").shape(300, 1).launch(args![sums]);
    assert!(sums.read().into_iter().eq((1..=300).map(|i| 2 * i)));
}

#[test]
fn a_thread_may_spin_until_another_of_its_block_acts() {
    check("__device__ int flag;", 64, "if (t == 63) atomicExch(&flag, 1); while (!atomicAdd(&flag, 0)) {}");
    check("__device__ volatile int flag;", 64, "if (t == 63) flag = 1; while (!flag) {}");
}

#[test]
fn a_warp_scan_with_nothing_but_volatile() {
    let _context = Context::new();
    let source = r#"extern "C" __global__ void scan(unsigned *out) {
        __shared__ volatile unsigned sums[64];
        unsigned t = threadIdx.x;
        sums[t] = 0;
        sums[32 + t] = t + blockIdx.x;
        for (unsigned step = 1; step < 32; step *= 2) sums[32 + t] += sums[32 + t - step];
        out[blockIdx.x * 32 + t] += sums[32 + t];
    }"#;
    let out = Buffer::<u32>::zeros(200 * 32);
    compile(source).load().kernel("scan").shape(200, 32).launch(args![out]);
    assert!(
        out.read().into_iter().eq((0..200).flat_map(|block| (0..32).map(move |t| t * (t + 1) / 2 + block * (t + 1))))
    );
}

#[test]
fn sorting_compacting_and_locking() {
    let _context = Context::new();
    let source = r#"
        extern "C" __global__ void bitonic(unsigned *keys) {
            extern __shared__ unsigned tile[];
            const unsigned t = threadIdx.x, n = blockDim.x;
            auto order = [&](unsigned other, bool ascending) {
                unsigned low = min(tile[t], tile[other]), high = max(tile[t], tile[other]);
                tile[t] = ascending ? low : high, tile[other] = ascending ? high : low;
            };
            tile[t] = keys[t];
            for (unsigned size = 2; size <= n; size *= 2) {
                for (unsigned step = size / 2; step; step /= 2) {
                    __syncthreads();
                    if ((t ^ step) > t) order(t ^ step, !(t & size));
                }
            }
            __syncthreads();
            keys[t] = tile[t];
        }
        extern "C" __global__ void keep_odd(const unsigned *keys, unsigned *kept, unsigned *count) {
            unsigned key = keys[blockIdx.x * blockDim.x + threadIdx.x], lane = threadIdx.x % 32, first;
            if (key % 2 == 0) return;
            unsigned active = __activemask(), leader = __ffs(active) - 1;
            if (lane == leader) first = atomicAdd(count, __popc(active));
            kept[__shfl_sync(active, first, leader) + __popc(active & ((1u << lane) - 1))] = key;
        }
        __device__ int lock;
        extern "C" __global__ void locked_sum(const unsigned *keys, unsigned *sum) {
            while (atomicCAS(&lock, 0, 1)) {}
            unsigned before = __ldcg(sum);
            __nanosleep(10);
            *sum = before + keys[blockIdx.x * blockDim.x + threadIdx.x];
            __threadfence();
            atomicExch(&lock, 0);
        }"#;
    let module = compile(source).load();
    let mut keys: Vec<u32> = (0..512).map(|i| i * i * 7919 % 1009).collect();
    let (buffer, kept, count, sum) =
        (Buffer::from(&keys), Buffer::<u32>::zeros(512), Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1));
    module.kernel("keep_odd").shape(4, 128).launch(args![buffer, kept, count]);
    module.kernel("locked_sum").shape(32, 16).launch(args![buffer, sum]);
    Kernel { shared: 2048, ..module.kernel("bitonic").shape(1, 512) }.launch(args![buffer]);

    keys.sort_unstable();
    assert_eq!((buffer.read(), sum.read()[0]), (keys.clone(), keys.iter().sum()));
    let mut kept = kept.read()[..count.read()[0] as usize].to_vec();
    kept.sort_unstable();
    keys.retain(|key| key % 2 == 1);
    assert_eq!(kept, keys);
}
