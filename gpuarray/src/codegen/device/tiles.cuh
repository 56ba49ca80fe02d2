// Elementwise work with operands that are transposed against the output. A block reads a square of them along axis
// ACROSS into shared memory, and then works along the last axis. `p.axes` counts tiles along those two.

extern "C" __global__ void __launch_bounds__(THREADS) tiles(const Params p) {
    constexpr int LAST = RANK - 1, STEP = THREADS / SIDE;
    // The spare column spreads a column over all banks.
    __shared__ Given tile[SIDE][SIDE + 1];
    Index at[RANK];
    locate<RANK>(p.axes, blockIdx.x, at);
    const Index top = at[ACROSS] * SIDE, left = at[LAST] * SIDE;
    const int x = threadIdx.x, y = threadIdx.y;
    begin();

    // Threads past an edge read the edge, so that no branch comes between the loads.
    Given crossed[UNROLL];
    at[ACROSS] = smaller(top + x, p.height - 1);
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[LAST] = smaller(left + y + u * STEP, p.width - 1);
        crossed[u] = load_crossed(p, at);
    }
    Inputs<1> in[UNROLL];
    at[LAST] = smaller(left + x, p.width - 1);
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[ACROSS] = smaller(top + y + u * STEP, p.height - 1);
        in[u] = load<1>(p, at);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++) tile[x][y + u * STEP] = crossed[u];
    __syncthreads();

    if (left + x >= p.width) return;
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[ACROSS] = top + y + u * STEP;
        if (at[ACROSS] < p.height) store<1>(p, at, compute<1>(p, at, in[u], tile[y + u * STEP][x]));
    }
}
