// The TEAM threads that share a row, or a part of one: a lone thread, a warp or the block.

constexpr int LANES = TEAM < 32 ? TEAM : 32, WARPS = TEAM / LANES, TEAMS = THREADS / TEAM;

DEVICE i64 own_team() { return i64(blockIdx.x) * TEAMS + threadIdx.x / TEAM; }

DEVICE void meet() {
    if constexpr (WARPS > 1) {
        __syncthreads();
    } else if constexpr (LANES > 1) {
        __syncwarp();
    }
}

// Every lane gets the merged values of all.
template <class T, class Merge>
DEVICE T across_lanes(T value, Merge merge) {
#pragma unroll
    for (int step = LANES / 2; step > 0; step /= 2) value = merge(value, __shfl_xor_sync(~0u, value, step));
    return value;
}
