// Adds two vectors.
#include "common.h"
EMBED(SOURCE, "vector_add/kernel.cu");
enum { N = 10000, BYTES = N * sizeof(float) };

// Exits with a message at the first failure.
int main(void)
{
    float a[N], b[N], sum[N]; int n = N;
    for (int i = 0; i < N; i++) { a[i] = i * 0.5f; b[i] = i % 7; }
    CUfunction add; CUdeviceptr d_a, d_b, d_sum;
    CUdevice device = open_device();
    CUmodule module = compile(device, SOURCE);
    CHECK(cuModuleGetFunction(&add, module, "add"));
    CHECK(cuMemAlloc(&d_a, BYTES));
    CHECK(cuMemAlloc(&d_b, BYTES));
    CHECK(cuMemAlloc(&d_sum, BYTES));
    CHECK(cuMemcpyHtoD(d_a, a, BYTES));
    CHECK(cuMemcpyHtoD(d_b, b, BYTES));
    void *args[] = {&d_sum, &d_a, &d_b, &n};
    CHECK(cuLaunchKernel(add, (N + 255) / 256, 1, 1, 256, 1, 1, 0, NULL, args, NULL));
    CHECK(cuMemcpyDtoH(sum, d_sum, BYTES));
    CHECK(cuMemFree(d_a));
    CHECK(cuMemFree(d_b));
    CHECK(cuMemFree(d_sum));
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    for (int i = 0; i < N; i++) assert(sum[i] == a[i] + b[i]);
    printf("%.1f %.1f ... %.1f\n", sum[0], sum[1], sum[N - 1]);
    return 0;
}
