// A graph built by hand: a copy and a fill side by side, a kernel after both, a copy back and a host node.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call) \
    do { \
        cudaError_t code = (call); \
        if (code != cudaSuccess) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(code)); exit(1); } \
    } while (0)

__global__ void histogram(unsigned *bins, const int *values, int n, int shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[values[i] >> shift & 3], 1);
}

static void CUDART_CB show(void *data) {
    unsigned *bins = (unsigned *)data;
    printf("bins %u %u %u %u\n", bins[0], bins[1], bins[2], bins[3]);
}

int main() {
    int n = 10000, shift = 0;
    int *values, *d_values;
    unsigned *bins, *d_bins;
    CHECK(cudaMallocHost(&values, n * sizeof(int)));
    CHECK(cudaMallocHost(&bins, 4 * sizeof(unsigned)));
    CHECK(cudaMalloc(&d_values, n * sizeof(int)));
    CHECK(cudaMalloc(&d_bins, 4 * sizeof(unsigned)));
    for (int i = 0; i < n; i++) values[i] = i * i % 1013;
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphNode_t inputs[2], count, back, print;
    CHECK(cudaGraphAddMemcpyNode1D(&inputs[0], graph, NULL, 0, d_values, values, n * sizeof(int), cudaMemcpyHostToDevice));
    cudaMemsetParams clear = {d_bins, 0, 0, sizeof(unsigned), 4, 1};
    CHECK(cudaGraphAddMemsetNode(&inputs[1], graph, NULL, 0, &clear));
    void *arguments[] = {&d_bins, &d_values, &n, &shift};
    cudaKernelNodeParams kernel = {};
    kernel.func = (void *)histogram;
    kernel.gridDim = dim3(40, 1, 1);
    kernel.blockDim = dim3(256, 1, 1);
    kernel.kernelParams = arguments;
    CHECK(cudaGraphAddKernelNode(&count, graph, inputs, 2, &kernel));
    CHECK(cudaGraphAddMemcpyNode1D(&back, graph, &count, 1, bins, d_bins, 4 * sizeof(unsigned), cudaMemcpyDeviceToHost));
    cudaHostNodeParams host = {show, bins};
    CHECK(cudaGraphAddHostNode(&print, graph, &back, 1, &host));
    size_t nodes, roots;
    CHECK(cudaGraphGetNodes(graph, NULL, &nodes));
    CHECK(cudaGraphGetRootNodes(graph, NULL, &roots));
    printf("%zu nodes, %zu roots\n", nodes, roots);
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaGraphLaunch(executable, stream));
    // One node of the executable graph is changed, and then all of them from the graph.
    shift = 3;
    CHECK(cudaGraphExecKernelNodeSetParams(executable, count, &kernel));
    CHECK(cudaGraphLaunch(executable, stream));
    shift = 8;
    CHECK(cudaGraphKernelNodeSetParams(count, &kernel));
    cudaGraphExecUpdateResultInfo update;
    CHECK(cudaGraphExecUpdate(executable, graph, &update));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaDeviceReset());
}
