// Elementwise work that reads neighbouring rows, as a stencil does. A thread takes UNROLL packs above one another, so
// that a row comes from memory once for all that use it. `p.axes` counts strips along the last axis but one.

extern "C" __global__ void __launch_bounds__(THREADS) strips(const Params p) {
    constexpr int DOWN = RANK - 2;
    const Index first = (Index(blockIdx.x) * THREADS + Index(threadIdx.x)) * LANES;
    begin();
    if (first >= p.strip_elements) return;
    Index at[RANK];
    locate<RANK>(p.axes, first, at);
    // The last strip starts higher, so that it is whole, and leaves out the rows of the one before it.
    const Index own = at[DOWN] * UNROLL, top = smaller(own, p.height - UNROLL);
    Inputs<LANES> in[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[DOWN] = top + u;
        in[u] = load<LANES>(p, at);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        at[DOWN] = top + u;
        if (top + u >= own) store<LANES>(p, at, compute<LANES>(p, at, in[u], Given()));
    }
}
