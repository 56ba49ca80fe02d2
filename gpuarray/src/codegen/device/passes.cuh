// Reductions that feed further work on a row too long for registers. One block reads it again for each stage, and
// finds it in the cache.

template <int NUMBER>
DEVICE void run_stages(const Params& p, const Index* row, Index packs, Given& given) {
    if constexpr (NUMBER < STAGES) {
        typedef Stage<NUMBER> S;
        typename S::State state = S::identity();
        accumulate<S, LANES, UNROLL, LANES, 1>(p, row, given, threadIdx.x, THREADS, packs, &state);
        S::publish(p, row, across_row<S>(state), given);
        run_stages<NUMBER + 1>(p, row, packs, given);
    }
}

DEVICE void run(const Params& p) {
    const Index packs = Unsigned(p.length) / LANES;
    Index at[UNROLL][RANK] = {};
#pragma unroll
    for (int u = 0; u < UNROLL; u++) locate<KEPT>(p.axes, blockIdx.x, at[u]);
    begin();
    Given given;
    run_stages<0>(p, at[0], packs, given);
    if constexpr (WRITES_ELEMENTS) {
        // From the end, which was read last.
#pragma unroll 1
        for (Index last = packs - 1 - Index(threadIdx.x); last >= 0; last -= UNROLL * THREADS) {
            Inputs<LANES> in[UNROLL];
#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                const Index pack = last - u * THREADS;
                locate<RANK - KEPT>(p.axes + KEPT, (pack >= 0 ? pack : last) * LANES, at[u] + KEPT);
                load<LANES>(p, at[u], in[u]);
            }
#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                const Outputs<LANES> out = compute<LANES>(p, at[u], in[u], given);
                if (last >= u * THREADS) store<LANES>(p, at[u], out);
            }
        }
    } else if (threadIdx.x == 0) {
        store<1>(p, at[0], compute<1>(p, at[0], NoInputs(), given));
    }
}
