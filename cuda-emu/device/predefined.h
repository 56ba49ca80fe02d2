// The macros that NVRTC predefines. `__global__`, `__shared__` and `__launch_bounds__` stay as they are: the
// translator rewrites them after preprocessing.
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 750
#define __CUDA_ARCH_LIST__ 750
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define CUDART_VERSION 13000
#define __CUDA_EMU__ 1
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define __LP64__ 1
#define NULL 0

#define __global__ __global__
#define __shared__ __shared__
#define __host__
#define __device__
#define __managed__
#define __grid_constant__
#define __constant__ __attribute__((used))
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)
#define __maxnreg__(count)

#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
    ((condition) ? (void)0 : __emu::fail(__emu::ASSERT, "assertion `" #condition "` failed", __FILE__, __LINE__))
#endif
