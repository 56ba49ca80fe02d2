// Elementwise work with operands that are transposed against the output. A block reads a tile of them along axis
// ACROSS into shared memory, and then works along the last axis. `p.axes` counts tiles along those two.

constexpr u32 PACKS_DOWN = HEIGHT / LANES, PACKS_ALONG = WIDTH / LANES;

// A spare pack after every LANES columns spreads a row over all banks.
DEVICE u32 slot(u32 column, u32 pack) { return column * PACKS_DOWN + column / LANES + pack; }

DEVICE void run(const Params& p) {
    constexpr int LAST = RANK - 1;
    __shared__ Given tile[WIDTH * PACKS_DOWN + PACKS_ALONG];
    Index at[RANK];
    locate<RANK>(p.axes, blockIdx.x, at);
    const Index top = at[ACROSS] * HEIGHT, left = at[LAST] * WIDTH;
    // This thread's u-th pack, where `packs` of them make a line: which line it is on, and where.
    const auto line = [](int u, u32 packs) { return threadIdx.x / packs + u * THREADS / packs; };
    const auto in_line = [](int u, u32 packs) { return threadIdx.x % packs + u * THREADS % packs; };
    begin();

    // Threads past an edge read the edge, so that no branch comes between the loads.
    Given crossed[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[ACROSS] = smaller(top + Index(in_line(u, PACKS_DOWN) * LANES), p.height - LANES);
        at[LAST] = smaller(left + Index(line(u, PACKS_DOWN)), p.width - 1);
        crossed[u] = load_crossed(p, at);
    }
    Inputs<LANES> in[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[ACROSS] = smaller(top + Index(line(u, PACKS_ALONG)), p.height - 1);
        at[LAST] = smaller(left + Index(in_line(u, PACKS_ALONG) * LANES), p.width - LANES);
        load<LANES>(p, at, in[u]);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++) tile[slot(line(u, PACKS_DOWN), in_line(u, PACKS_DOWN))] = crossed[u];
    __syncthreads();

#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        const u32 row = line(u, PACKS_ALONG), column = in_line(u, PACKS_ALONG) * LANES;
        Given given;
#pragma unroll
        for (int k = 0; k < LANES; k++) move_lane(tile[slot(column, row / LANES) + k * PACKS_DOWN], row % LANES, given, k);
        at[ACROSS] = top + Index(row);
        at[LAST] = left + Index(column);
        if (at[ACROSS] < p.height && at[LAST] < p.width) store<LANES>(p, at, compute<LANES>(p, at, in[u], given));
    }
}
