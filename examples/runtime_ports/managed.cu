// Managed memory that the host and a kernel take turns with, and scratch memory from the stream-ordered pool.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call) \
    do { \
        cudaError_t code = (call); \
        if (code != cudaSuccess) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(code)); exit(1); } \
    } while (0)

struct Line { long long *cells; int length; };

__global__ void step(long long *next, Line line) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < line.length) next[i] = line.cells[i] + (i > 0 ? line.cells[i - 1] : 0);
}

int main() {
    int device;
    CHECK(cudaGetDevice(&device));
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, device));
    Line line = {NULL, 61};
    const size_t bytes = line.length * sizeof(long long);
    CHECK(cudaMallocManaged(&line.cells, bytes, cudaMemAttachGlobal));
    for (int i = 0; i < line.length; i++) line.cells[i] = i == 0;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamAttachMemAsync(stream, line.cells, 0, cudaMemAttachSingle));
#if CUDART_VERSION >= 13000
    cudaMemLocation here = {cudaMemLocationTypeDevice, device};
    if (properties.concurrentManagedAccess) CHECK(cudaMemAdvise(line.cells, bytes, cudaMemAdviseSetAccessedBy, here));
    if (properties.concurrentManagedAccess) CHECK(cudaMemPrefetchAsync(line.cells, bytes, here, 0, stream));
#endif
    long long *next;
    CHECK(cudaMallocAsync(&next, bytes, stream));
    for (int row = 1; row < line.length; row++) {
        step<<<2, properties.warpSize, 0, stream>>>(next, line);
        CHECK(cudaMemcpyAsync(line.cells, next, bytes, cudaMemcpyDefault, stream));
    }
    CHECK(cudaFreeAsync(next, stream));
    CHECK(cudaStreamSynchronize(stream));
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, line.cells));
    printf("60 choose 30 is %lld, in memory of type %d\n", line.cells[30], attributes.type);
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFree(line.cells));
}
