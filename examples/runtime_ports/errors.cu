// What mistaken calls return.
#include <cstdio>
#include <cuda_runtime.h>

__constant__ int table[4];
__global__ void poke(char *at) { *at = table[0]; }
__global__ void __launch_bounds__(64) bounded() {}

static void show(const char *what, cudaError_t code) { printf("%s: %s\n", what, cudaGetErrorName(code)); }

int main() {
    char host[1024] = {}, *d, *pinned, *other; int number; size_t size; float ms;
    show("a device that is not there", cudaSetDevice(99));
    show("the last error, kept", cudaPeekAtLastError());
    show("the last error, taken", cudaGetLastError());
    show("the last error, gone", cudaGetLastError());
    show("an attribute of no device", cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, -1));
    show("its own peer", cudaDeviceEnablePeerAccess(0, 0));
    show("flags on a device in use", cudaSetDeviceFlags(cudaDeviceMapHost));
    show("unknown device flags", cudaSetDeviceFlags(0x1000));
    show("an allocation", cudaMalloc(&d, 1024));
    show("pinned memory", cudaMallocHost(&pinned, 1024));
    show("no bytes", cudaMalloc(&other, 0));
    show("no pinned bytes", cudaMallocHost(&other, 0));
    show("no managed bytes", cudaMallocManaged(&other, 0, cudaMemAttachGlobal));
    show("no rows", cudaMallocPitch(&other, &size, 16, 0));
    show("no pooled bytes", cudaMallocAsync(&other, 0, NULL));
    show("too many bytes", cudaMalloc(&other, size_t(1) << 50));
    show("nowhere to put the pointer", cudaMalloc((void **)NULL, 16));
    show("unknown managed flags", cudaMallocManaged(&other, 16, 0));
    show("freeing null", cudaFree(NULL));
    show("freeing null in a stream", cudaFreeAsync(NULL, NULL));
    show("freeing host memory", cudaFree(host));
    show("freeing from the middle", cudaFree(d + 16));
    show("freeing pinned memory as device memory", cudaFree(pinned));
    show("freeing device memory as pinned memory", cudaFreeHost(d));
    show("unregistering what is not registered", cudaHostUnregister(host));
    show("mapping what is not pinned", cudaHostGetDevicePointer(&other, host, 0));
    show("a copy past the end", cudaMemcpy(d + 1000, host, 100, cudaMemcpyHostToDevice));
    show("a copy to null", cudaMemcpy(NULL, host, 16, cudaMemcpyHostToDevice));
    show("an empty copy to null", cudaMemcpy(NULL, host, 0, cudaMemcpyHostToDevice));
    show("a copy in no direction", cudaMemcpy(d, host, 16, (cudaMemcpyKind)7));
    show("a download called an upload", cudaMemcpy(host, d, 16, cudaMemcpyHostToDevice));
    show("an upload called a download", cudaMemcpy(d, host, 16, cudaMemcpyDeviceToHost));
    show("an upload called a copy on the device", cudaMemcpy(d, host, 16, cudaMemcpyDeviceToDevice));
    show("an upload called a copy on the host", cudaMemcpy(d, host, 16, cudaMemcpyHostToHost));
    show("rows wider than their pitch", cudaMemcpy2D(d, 8, host, 16, 16, 4, cudaMemcpyHostToDevice));
    show("one row wider than its pitch", cudaMemcpy2D(d, 8, host, 16, 16, 1, cudaMemcpyHostToDevice));
    show("rows with an odd pitch", cudaMemcpy2D(d, 19, d + 512, 17, 13, 4, cudaMemcpyDeviceToDevice));
    show("a fill of host memory", cudaMemset(host, 0, 16));
    show("a fill past the end", cudaMemset(d, 0, 2048));
    show("a fill of rows wider than their pitch", cudaMemset2D(d, 8, 0, 16, 4));
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(16, 2, 2);
    show("a box with no ends", cudaMemcpy3D(&copy));
    show("more bytes than a variable has", cudaMemcpyToSymbol(table, host, 17));
    show("an offset outside a variable", cudaMemcpyToSymbol(table, host, 8, 12));
    show("a download to a variable", cudaMemcpyToSymbolAsync(table, host, 8, 0, cudaMemcpyDeviceToHost, NULL));
    show("no such variable", cudaGetSymbolSize(&size, (const void *)host));
    cudaGetLastError();
    show("no blocks", (poke<<<0, 1>>>(d), cudaGetLastError()));
    show("too many threads", (poke<<<1, 1025>>>(d), cudaGetLastError()));
    show("too deep a block", (poke<<<1, dim3(1, 1, 65)>>>(d), cudaGetLastError()));
    show("too high a grid", (poke<<<dim3(1, 65536, 1), 1>>>(d), cudaGetLastError()));
    show("more threads than its bounds", (bounded<<<1, 128>>>(), cudaGetLastError()));
    show("too much shared memory", (poke<<<1, 1, 60000>>>(d), cudaGetLastError()));
    show("allowing that much", cudaFuncSetAttribute(poke, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    show("that much, once allowed", (poke<<<1, 1, 60000>>>(d), cudaGetLastError()));
    show("allowing more than there is", cudaFuncSetAttribute(poke, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    show("no kernel", cudaLaunchKernel((const void *)NULL, 1, 1, NULL, 0, NULL));
    cudaStream_t stream; cudaEvent_t timed, untimed; cudaGraph_t graph;
    show("unknown stream flags", cudaStreamCreateWithFlags(&stream, 64));
    show("destroying the null stream", cudaStreamDestroy(NULL));
    show("a stream", cudaStreamCreate(&stream));
    show("an event", cudaEventCreate(&timed));
    show("an event with no time", cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    show("asking an event that was never recorded", cudaEventQuery(timed));
    show("timing it", cudaEventElapsedTime(&ms, timed, timed));
    show("recording the other", cudaEventRecord(untimed, stream));
    show("timing that", cudaEventElapsedTime(&ms, untimed, untimed));
    show("recording a null event", cudaEventRecord(NULL, stream));
    show("capturing the null stream", cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal));
    show("ending no capture", cudaStreamEndCapture(stream, &graph));
    show("a capture", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    show("allocating in it", cudaMalloc(&other, 16));
    show("ending it", cudaStreamEndCapture(stream, &graph));
    cudaArray_t array; cudaTextureObject_t texture;
    cudaChannelFormatDesc format = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindUnsigned);
    show("three channels", cudaMallocArray(&array, &format, 8, 8, 0));
    format = cudaCreateChannelDesc<int>();
    show("an array of integers", cudaMallocArray(&array, &format, 8, 8, 0));
    show("rows that leave it", cudaMemcpy2DToArray(array, 4, 0, host, 32, 32, 8, cudaMemcpyHostToDevice));
    show("a download to it", cudaMemcpy2DToArray(array, 0, 0, d, 32, 32, 8, cudaMemcpyDeviceToHost));
    cudaResourceDesc resource = {}; cudaTextureDesc sampling = {};
    resource.res.array.array = array; sampling.filterMode = cudaFilterModeLinear;
    show("interpolating them", cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    sampling.filterMode = cudaFilterModePoint; sampling.readMode = cudaReadModeNormalizedFloat;
    show("normalising them", cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    show("destroying no texture", cudaDestroyTextureObject(0));
    show("freeing no array", cudaFreeArray(NULL));
    cudaGetLastError();
    show("a kernel that will fault", (poke<<<1, 1>>>(NULL), cudaGetLastError()));
    show("waiting for it", cudaDeviceSynchronize());
    show("the last error after it", cudaGetLastError());
    show("the last error again", cudaGetLastError());
    show("any later call", cudaMalloc(&other, 16));
}
