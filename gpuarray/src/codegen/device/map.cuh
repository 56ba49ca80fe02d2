// Elementwise work. A thread loads UNROLL packs of LANES elements before it computes or stores any.
// If they are RAGGED, `p.axes` counts packs along the last axis. If they are FLAT, that axis runs on through all rows.

template <int V, int U>
DEVICE void map_packs(const Params& p, Index first, Index end) {
    Index at[U][RANK] = {};
    int shift[U];
    Inputs<V> in[U];
    Outputs<V> out[U];
#pragma unroll
    for (int u = 0; u < U; u++) {
        // Past the end it reads its first pack again, so that no branch comes between the loads.
        const Index pack = first + u * THREADS, flat = (pack < end ? pack : first) * (RAGGED ? 1 : V);
        locate<FLAT ? 1 : RANK>(p.axes, flat, at[u] + (FLAT ? RANK - 1 : 0));
        shift[u] = settle(p, at[u]);
        load<V>(p, at[u], in[u]);
    }
#pragma unroll
    for (int u = 0; u < U; u++) gather<V>(p, at[u], in[u]);
#pragma unroll
    for (int u = 0; u < U; u++) out[u] = compute<V>(p, at[u], in[u], Given());
#pragma unroll
    for (int u = 0; u < U; u++) {
        if (first + u * THREADS < end) store<V>(p, at[u], out[u], shift[u]);
    }
}

DEVICE void run(const Params& p) {
    const Index first = Index(blockIdx.x) * (THREADS * UNROLL) + Index(threadIdx.x);
    begin();
    if (first < p.packs) map_packs<LANES, UNROLL>(p, first, p.packs);
    if constexpr ((RANK == 1 || FLAT) && LANES > 1 && !RAGGED) {
        if (first < p.rows - p.packs * LANES) map_packs<1, 1>(p, p.packs * LANES + first, p.rows);
    }
}
