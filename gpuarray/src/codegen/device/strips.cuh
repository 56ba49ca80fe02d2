// Elementwise work that reads neighbouring rows, as a stencil does. A thread takes UNROLL packs above one another, so
// that a row comes from memory once for all that use it. `p.axes` counts strips along the last axis but one, and
// RAGGED packs along the last.

DEVICE void run(const Params& p) {
    constexpr int DOWN = RANK - 2;
    const Index pack = Index(blockIdx.x) * THREADS + Index(threadIdx.x);
    begin();
    if (pack >= p.packs) return;
    Index at[UNROLL][RANK];
    int shift[UNROLL];
    Inputs<LANES> in[UNROLL];
    Index own;
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        locate<RANK>(p.axes, pack * (RAGGED ? 1 : LANES), at[u]);
        // The last strip starts higher, so that it is whole, and leaves out the rows of the one before it.
        own = at[u][DOWN] * UNROLL;
        at[u][DOWN] = smaller(own, p.height - UNROLL) + u;
        shift[u] = settle(p, at[u]);
        load<LANES>(p, at[u], in[u]);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        if (at[u][DOWN] < own) continue;
        gather<LANES>(p, at[u], in[u]);
        store<LANES>(p, at[u], compute<LANES>(p, at[u], in[u], Given()), shift[u]);
    }
}
