// Up to STEPS steps of a stencil for a strip of the grid, a row at a time. See `plan/stencil`.

template <bool ALL_STEPS>
DEVICE void sweep_rows(const Params& p, const Columns& columns, Index top, Index bottom, i64 done, int given_steps) {
    constexpr int U = ALL_STEPS ? AHEAD : 1;
    const int steps = ALL_STEPS ? STEPS : given_steps;
    const Index first = top - steps * ABOVE, end = bottom + steps * LAG;
    Lines lines[KEEPS_ROWS ? STEPS : 1] = {};
    Row ahead[U];
#pragma unroll
    for (int u = 0; u < U; u++) load_row(p, columns, sweep::turned(first + u, p.height), ahead[u]);
#pragma unroll 1
    for (Index y = first; y < end; y += U) {
        Row rows[U];
#pragma unroll
        for (int u = 0; u < U; u++) rows[u] = ahead[u];
        if (y + U < end) {
#pragma unroll
            for (int u = 0; u < U; u++) load_row(p, columns, sweep::turned(y + U + u, p.height), ahead[u]);
        }
#pragma unroll
        for (int u = 0; u < U; u++) {
            if constexpr (KEEPS_ROWS) {
#pragma unroll
                for (int s = 0; s < STEPS; s++) {
                    if (s < steps) advance(p, columns, y + u - s * LAG, done + s, lines[s], rows[u]);
                }
            } else {
#pragma unroll 1
                for (int s = 0; s < steps; s++) advance(p, columns, y + u - s * LAG, done + s, lines[0], rows[u]);
            }
            const Index finished = y + u - steps * LAG;
            if (finished >= top && finished < bottom) store_row(p, columns, finished, rows[u]);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sweep_strips(const Params p) {
    begin();
    // The shuffle tells the compiler that all lanes have the same rows.
    const Index warp = Index(blockIdx.x) * (THREADS / 32) + __shfl_sync(~0u, Index(threadIdx.x / 32), 0);
    const Index own = Index(threadIdx.x % 32) * LANES - MARGIN;
    if (warp >= p.warps) return;
    const Index top = warp / p.strips * p.span, bottom = smaller(top + p.span, p.height);
    Columns columns;
    columns.x = warp % p.strips * OWNED + own;
    columns.stored = own >= 0 && own < OWNED ? smaller(p.width - columns.x, Index(LANES)) : 0;
    prepare(p, columns);
    const i64 done = p.done + p.pass * STEPS;
    if constexpr (KEEPS_ROWS) {
        if (p.steps - done >= STEPS) return sweep_rows<true>(p, columns, top, bottom, done, STEPS);
    }
    sweep_rows<false>(p, columns, top, bottom, done, int(smaller(p.steps - done, i64(STEPS))));
}
