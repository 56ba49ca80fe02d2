// Elementwise work. A thread loads UNROLL packs of LANES elements before it computes or stores any.

template <int V, int U>
DEVICE void map_packs(const Params& p, Index first, Index end) {
    Index at[U][RANK];
    Inputs<V> in[U];
    Outputs<V> out[U];
#pragma unroll
    for (int u = 0; u < U; u++) {
        // Past the end it reads its first pack again, so that no branch comes between the loads.
        const Index pack = first + u * THREADS;
        locate<RANK>(p.axes, (pack < end ? pack : first) * V, at[u]);
        in[u] = load<V>(p, at[u]);
    }
#pragma unroll
    for (int u = 0; u < U; u++) out[u] = compute<V>(p, at[u], in[u], Given());
#pragma unroll
    for (int u = 0; u < U; u++) {
        if (first + u * THREADS < end) store<V>(p, at[u], out[u]);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) map(const Params p) {
    const Index first = Index(blockIdx.x) * (THREADS * UNROLL) + Index(threadIdx.x);
    const Index packs = Unsigned(p.rows) / LANES;
    begin();
    if (first < packs) map_packs<LANES, UNROLL>(p, first, packs);
    if constexpr (RANK == 1 && LANES > 1) {
        if (first < p.rows - packs * LANES) map_packs<1, 1>(p, packs * LANES + first, p.rows);
    }
}
