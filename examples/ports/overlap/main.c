// Gives each chunk of the data a stream, so that one chunk's copies overlap another's kernel.
#include "common.h"
EMBED(SOURCE, "overlap/kernel.cu");
enum { CHUNKS = 4, N = 1 << 18, BYTES = N * sizeof(unsigned) };

// Exits with a message at the first failure.
int main(void)
{
    CUfunction square; CUstream streams[CHUNKS]; unsigned *host[CHUNKS]; CUdeviceptr chunks[CHUNKS];
    CUdevice device = open_device();
    CUmodule module = compile(device, SOURCE);
    CHECK(cuModuleGetFunction(&square, module, "square"));
    for (int c = 0; c < CHUNKS; c++) {
        CHECK(cuStreamCreate(&streams[c], CU_STREAM_NON_BLOCKING));
        CHECK(cuMemAllocHost((void **)&host[c], BYTES));
        CHECK(cuMemAlloc(&chunks[c], BYTES));
        for (int i = 0; i < N; i++) host[c][i] = c * N + i;
    }
    for (int c = 0; c < CHUNKS; c++) {
        CHECK(cuMemcpyHtoDAsync(chunks[c], host[c], BYTES, streams[c]));
        void *args[] = {&chunks[c]};
        CHECK(cuLaunchKernel(square, N / 256, 1, 1, 256, 1, 1, 0, streams[c], args, NULL));
        CHECK(cuMemcpyDtoHAsync(host[c], chunks[c], BYTES, streams[c]));
    }
    for (int c = 0; c < CHUNKS; c++) {
        CHECK(cuStreamSynchronize(streams[c]));
        for (unsigned i = 0; i < N; i++) assert(host[c][i] == (c * N + i) * (c * N + i));
        printf("chunk %d ends in %u\n", c, host[c][N - 1]);
        CHECK(cuMemFree(chunks[c]));
        CHECK(cuMemFreeHost(host[c]));
        CHECK(cuStreamDestroy(streams[c]));
    }
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    return 0;
}
