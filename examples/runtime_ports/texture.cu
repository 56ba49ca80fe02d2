// A blur whose weights are in constant memory, read from a texture between its texels, into pitched memory.
#include <cstdio>
#include <cstdlib>
#include <vector>
#include <cuda_runtime.h>

#define CHECK(call) \
    do { \
        cudaError_t code = (call); \
        if (code != cudaSuccess) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(code)); exit(1); } \
    } while (0)

__constant__ float weights[3][3];
__device__ unsigned brightest;

__global__ void blur(float *out, size_t pitch, cudaTextureObject_t image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++) sum += weights[dy][dx] * tex2D<float>(image, x + dx, y + dy - 0.5f);
    ((float *)((char *)out + y * pitch))[x] = sum;
    atomicMax(&brightest, (unsigned)sum);
}

int main() {
    const int width = 70, height = 45;
    const size_t row = width * sizeof(float);
    std::vector<float> image(width * height), out(width * height);
    for (int i = 0; i < width * height; i++) image[i] = i * 37 % 251;
    const float binomial[9] = {0.0625f, 0.125f, 0.0625f, 0.125f, 0.25f, 0.125f, 0.0625f, 0.125f, 0.0625f};
    CHECK(cudaMemcpyToSymbol(weights, binomial, sizeof binomial));
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaArray_t array;
    CHECK(cudaMallocArray(&array, &format, width, height, cudaArrayDefault));
    CHECK(cudaMemcpy2DToArray(array, 0, 0, image.data(), row, row, height, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = cudaAddressModeClamp;
    sampling.addressMode[1] = cudaAddressModeBorder;
    sampling.filterMode = cudaFilterModeLinear;
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    float *d_out; size_t pitch;
    CHECK(cudaMallocPitch(&d_out, &pitch, row, height));
    dim3 block(16, 16, 1), grid((width + 15) / 16, (height + 15) / 16, 1);
    blur<<<grid, block>>>(d_out, pitch, texture, width, height);
    CHECK(cudaMemcpy2D(out.data(), row, d_out, pitch, row, height, cudaMemcpyDeviceToHost));
    unsigned most;
    CHECK(cudaMemcpyFromSymbol(&most, brightest, sizeof most));
    double total = 0;
    for (int i = 0; i < width * height; i++) total += out[i];
    printf("corners %.5f %.5f, total %.5f, brightest %u\n", out[0], out[width * height - 1], total, most);
    CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaFreeArray(array));
    CHECK(cudaFree(d_out));
}
