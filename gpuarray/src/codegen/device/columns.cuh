// A reduction across memory. A thread holds LANES neighbouring results. The blockDim.y threads above one another, a
// power of two, share them, and blockIdx.y picks a part of the reduced axes.

DEVICE State across_column(State state) {
    __shared__ State of_thread[THREADS];
    const u32 self = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (u32 half = blockDim.y / 2; half > 0; half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half) of_thread[self] = state;
        __syncthreads();
        if (threadIdx.y < half) state = Totals::merge(state, of_thread[self + half * blockDim.x]);
    }
    // The next lane uses the same memory.
    __syncthreads();
    return state;
}

DEVICE void run(const Params& p) {
    const Index own = (Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x)) * LANES;
    // If the columns do not come out even, the last thread starts earlier, and leaves out those of the one before it.
    const Index first = ODD_PAIRS && own == p.rows - 1 ? own - 1 : own;
    const Index y = threadIdx.y, step = blockDim.y;
    begin();
    State totals[LANES];
#pragma unroll
    for (int k = 0; k < LANES; k++) totals[k] = Totals::identity();
    if (first < p.rows && p.partials_in) merge_partials<LANES>(p, first, y, step, totals);
    if (first < p.rows && !p.partials_in) {
        Index at[KEPT];
        locate<KEPT>(p.axes, first, at);
        const Index start = Index(blockIdx.y) * p.span;
        const Index end = start + smaller(p.span, p.length - start);
        accumulate<Totals, LANES, UNROLL, 1, LANES>(p, at, Given(), start + y, step, end, totals);
    }
#pragma unroll
    for (int k = 0; k < LANES; k++) {
        if constexpr (!SERIAL) {
            if (step > 1) totals[k] = across_column(totals[k]);
        }
        if (first < p.rows && y == 0 && (!ODD_PAIRS || first + k >= own)) finish(p, first + k, totals[k]);
    }
}
