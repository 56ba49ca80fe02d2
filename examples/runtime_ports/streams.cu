// Four streams, each copying a quarter of pinned memory in, working on it and copying it out, timed by events.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call) \
    do { \
        cudaError_t code = (call); \
        if (code != cudaSuccess) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(code)); exit(1); } \
    } while (0)

__global__ void scramble(unsigned *x, int n, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int round = 0; round < rounds; round++) x[i] = (x[i] ^ x[i] >> 15) * 2246822519u + round;
}

static void CUDART_CB mark(void *done) { *(int *)done = 1; }

int main() {
    const int parts = 4, part = 1 << 14, n = parts * part;
    unsigned *x, *d_x;
    CHECK(cudaMallocHost(&x, n * sizeof(unsigned)));
    CHECK(cudaMalloc(&d_x, n * sizeof(unsigned)));
    for (int i = 0; i < n; i++) x[i] = i;
    cudaStream_t streams[parts];
    for (int k = 0; k < parts; k++) CHECK(cudaStreamCreate(&streams[k]));
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreateWithFlags(&stop, cudaEventBlockingSync));
    int done[parts] = {};
    // Events on the null stream wait for the other streams, so these two enclose all of the work.
    CHECK(cudaEventRecord(start, 0));
    for (int k = 0; k < parts; k++) {
        CHECK(cudaMemcpyAsync(d_x + k * part, x + k * part, part * sizeof(unsigned), cudaMemcpyHostToDevice, streams[k]));
        scramble<<<part / 128, 128, 0, streams[k]>>>(d_x + k * part, part, 10 + k);
        CHECK(cudaMemcpyAsync(x + k * part, d_x + k * part, part * sizeof(unsigned), cudaMemcpyDeviceToHost, streams[k]));
        CHECK(cudaLaunchHostFunc(streams[k], mark, &done[k]));
    }
    CHECK(cudaEventRecord(stop, 0));
    while (cudaEventQuery(stop) == cudaErrorNotReady) {}
    CHECK(cudaGetLastError());
    float ms;
    CHECK(cudaEventElapsedTime(&ms, start, stop));
    unsigned digest = 0;
    for (int i = 0; i < n; i++) digest = digest * 31 + x[i];
    printf("digest %08x, %d parts done, in %s time\n", digest, done[0] + done[1] + done[2] + done[3], ms > 0 ? "some" : "no");
    for (int k = 0; k < parts; k++) CHECK(cudaStreamDestroy(streams[k]));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    CHECK(cudaFreeHost(x));
    CHECK(cudaFree(d_x));
}
