extern "C" __global__ void square(unsigned *values) {
    unsigned &value = values[blockIdx.x * blockDim.x + threadIdx.x];
    value *= value;
}
