// The condition of a graph's loop. The driver supplies the function.

extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

namespace condition {

// Gives `holds` back, which after the last step says that the loop met its limit.
DEVICE bool set(bool holds, bool is_within_limit, i64 handle) {
    cudaGraphSetConditional(u64(handle), holds && is_within_limit);
    return holds;
}

}  // namespace condition
