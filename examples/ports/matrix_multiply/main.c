// Multiplies two matrices through tiles in shared memory. Small whole numbers keep the result exact.
#include "common.h"
EMBED(SOURCE, "matrix_multiply/kernel.cu");
enum { N = 100, TILES = (N + 15) / 16, BYTES = N * N * sizeof(float) };

// Exits with a message at the first failure.
int main(void)
{
    float a[N * N], b[N * N], c[N * N]; int n = N;
    for (int i = 0; i < N * N; i++) { a[i] = i % 11; b[i] = i % 13; }
    CUfunction multiply; CUdeviceptr d_a, d_b, d_c;
    CUdevice device = open_device();
    CUmodule module = compile(device, SOURCE);
    CHECK(cuModuleGetFunction(&multiply, module, "multiply"));
    CHECK(cuMemAlloc(&d_a, BYTES));
    CHECK(cuMemAlloc(&d_b, BYTES));
    CHECK(cuMemAlloc(&d_c, BYTES));
    CHECK(cuMemcpyHtoD(d_a, a, BYTES));
    CHECK(cuMemcpyHtoD(d_b, b, BYTES));
    void *args[] = {&d_c, &d_a, &d_b, &n};
    CHECK(cuLaunchKernel(multiply, TILES, TILES, 1, 16, 16, 1, 0, NULL, args, NULL));
    CHECK(cuMemcpyDtoH(c, d_c, BYTES));
    CHECK(cuMemFree(d_a));
    CHECK(cuMemFree(d_b));
    CHECK(cuMemFree(d_c));
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    for (int i = 0; i < N * N; i++) {
        float expected = 0;
        for (int k = 0; k < N; k++) expected += a[i / N * N + k] * b[k * N + i % N];
        assert(c[i] == expected);
    }
    printf("corners %.0f %.0f %.0f %.0f\n", c[0], c[N - 1], c[N * N - N], c[N * N - 1]);
    return 0;
}
