// Has the texture unit average each 2 x 2 square of an image.
#include "common.h"
EMBED(SOURCE, "texture_lookup/kernel.cu");
enum { W = 8, H = 4, OUT = (W - 1) * (H - 1) };

// Exits with a message at the first failure.
int main(void)
{
    float image[W * H], out[OUT];
    for (int i = 0; i < W * H; i++) image[i] = i * i % 17;
    CUfunction blend; CUarray array; CUtexObject texture; CUdeviceptr d_out;
    CUdevice device = open_device();
    CUmodule module = compile(device, SOURCE);
    CHECK(cuModuleGetFunction(&blend, module, "blend"));
    CUDA_ARRAY_DESCRIPTOR shape = {.Width = W, .Height = H, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
    CHECK(cuArrayCreate(&array, &shape));
    CUDA_MEMCPY2D copy = {.WidthInBytes = W * 4, .Height = H};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST; copy.srcHost = image; copy.srcPitch = W * 4;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY; copy.dstArray = array;
    CHECK(cuMemcpy2D(&copy));
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    resource.res.array.hArray = array;
    CUDA_TEXTURE_DESC sampling = {.filterMode = CU_TR_FILTER_MODE_LINEAR};
    CHECK(cuTexObjectCreate(&texture, &resource, &sampling, NULL));
    CHECK(cuMemAlloc(&d_out, sizeof out));
    void *args[] = {&d_out, &texture};
    CHECK(cuLaunchKernel(blend, 1, 1, 1, W - 1, H - 1, 1, 0, NULL, args, NULL));
    CHECK(cuMemcpyDtoH(out, d_out, sizeof out));
    CHECK(cuMemFree(d_out));
    CHECK(cuTexObjectDestroy(texture));
    CHECK(cuArrayDestroy(array));
    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    for (int i = 0; i < OUT; i++) {
        float *corner = &image[i + i / (W - 1)];
        assert(out[i] == (corner[0] + corner[1] + corner[W] + corner[W + 1]) / 4);
    }
    printf("%.2f %.2f ... %.2f\n", out[0], out[1], out[OUT - 1]);
    return 0;
}
