// Texel centres lie at halves, so a whole coordinate is halfway between four texels.
extern "C" __global__ void blend(float *out, cudaTextureObject_t image) {
    out[threadIdx.y * blockDim.x + threadIdx.x] = tex2D<float>(image, threadIdx.x + 1.0f, threadIdx.y + 1.0f);
}
