// A sum and a maximum from one kernel template, each in two passes.
#include <cstdio>
#include <cstdlib>
#include <vector>
#include <cuda_runtime.h>

#define CHECK(call) \
    do { \
        cudaError_t code = (call); \
        if (code != cudaSuccess) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(code)); exit(1); } \
    } while (0)

struct Sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> __device__ T operator()(T a, T b) const { return a > b ? a : b; } };

template <class T, class Op, int THREADS> __global__ void reduce(T *out, const T *in, size_t n, T identity) {
    extern __shared__ __align__(8) unsigned char storage[];
    T *partial = reinterpret_cast<T *>(storage), value = identity;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) value = Op()(value, in[i]);
    partial[threadIdx.x] = value;
    for (int half = THREADS / 2; half >= 32; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] = value = Op()(value, partial[threadIdx.x + half]);
    }
    if (threadIdx.x >= 32) return;
    for (int half = 16; half > 0; half /= 2) value = Op()(value, __shfl_down_sync(~0u, value, half));
    if (threadIdx.x == 0) out[blockIdx.x] = value;
}

int main() {
    const size_t n = 100003;
    const int blocks = 24;
    std::vector<int> counts(n);
    std::vector<double> heights(n);
    for (size_t i = 0; i < n; i++) { counts[i] = i * i % 1009; heights[i] = (i * 7919 % 65521) / 8.0; }
    int *d_counts, *d_sums, sum;
    double *d_heights, *d_peaks, peak;
    CHECK(cudaMalloc(&d_counts, n * sizeof(int)));
    CHECK(cudaMalloc(&d_sums, (blocks + 1) * sizeof(int)));
    CHECK(cudaMalloc(&d_heights, n * sizeof(double)));
    CHECK(cudaMalloc(&d_peaks, (blocks + 1) * sizeof(double)));
    CHECK(cudaMemcpy(d_counts, counts.data(), n * sizeof(int), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_heights, heights.data(), n * sizeof(double), cudaMemcpyDefault));
    reduce<int, Sum, 256><<<blocks, 256, 256 * sizeof(int)>>>(d_sums + 1, d_counts, n, 0);
    reduce<int, Sum, 32><<<1, 32, 32 * sizeof(int)>>>(d_sums, d_sums + 1, blocks, 0);
    reduce<double, Max, 128><<<blocks, 128, 128 * sizeof(double)>>>(d_peaks + 1, d_heights, n, -1);
    reduce<double, Max, 32><<<1, 32, 32 * sizeof(double)>>>(d_peaks, d_peaks + 1, blocks, -1);
    CHECK(cudaMemcpy(&sum, d_sums, sizeof sum, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(&peak, d_peaks, sizeof peak, cudaMemcpyDeviceToHost));
    int resident;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, reduce<int, Sum, 256>, 256, 256 * sizeof(int)));
    printf("sum %d, peak %.3f, blocks %s\n", sum, peak, resident > 0 ? "fit" : "do not fit");
    CHECK(cudaFree(d_counts));
    CHECK(cudaFree(d_sums));
    CHECK(cudaFree(d_heights));
    CHECK(cudaFree(d_peaks));
}
