// Prints what GPU 0 is.
#include "common.h"

// Exits with a message at the first failure.
int main(void)
{
    CUdevice device; char name[256]; size_t bytes; int major, minor, processors, threads, warp;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDeviceGetName(name, sizeof name, device));
    CHECK(cuDeviceTotalMem(&bytes, device));
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    CHECK(cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    CHECK(cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device));
    CHECK(cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
    assert(warp == 32);
    printf("%s\n", name);
    printf("compute capability %d.%d, %zu MiB\n", major, minor, bytes >> 20);
    printf("%d multiprocessors, %d threads a block\n", processors, threads);
    return 0;
}
