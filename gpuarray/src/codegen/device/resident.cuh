// Reductions that feed further work on the same row. blockDim.x threads read the row into registers once, and run
// each stage on it in turn.

struct Share {
    Index at[UNROLL][RANK];
    Inputs<LANES> in[UNROLL];
    bool counts[UNROLL];
};

template <int NUMBER>
DEVICE void run_stages(const Params& p, const Share& share, Given& given) {
    if constexpr (NUMBER < STAGES) {
        typedef Stage<NUMBER> S;
        typename S::State state = S::identity();
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            typename S::State pack = S::element(p, share.at[u], share.in[u], given, 0);
#pragma unroll
            for (int k = 1; k < LANES; k++) pack = S::merge(pack, S::element(p, share.at[u], share.in[u], given, k));
            if (share.counts[u]) state = S::merge(state, pack);
        }
        S::publish(across_row<S>(state), given);
        run_stages<NUMBER + 1>(p, share, given);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) resident(const Params p) {
    const Index row = Index(blockIdx.x) * Index(blockDim.y) + Index(threadIdx.y);
    const Index packs = Unsigned(p.length) / LANES;
    begin();
    // Spare threads work on the last row or pack, so that no branch comes between the loads.
    Share share;
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        const Index pack = threadIdx.x + u * blockDim.x;
        share.counts[u] = pack < packs;
        locate<KEPT>(p.axes, smaller(row, p.rows - 1), share.at[u]);
        locate<RANK - KEPT>(p.axes + KEPT, smaller(pack, packs - 1) * LANES, share.at[u] + KEPT);
        share.in[u] = load<LANES>(p, share.at[u]);
    }
    Given given;
    run_stages<0>(p, share, given);
    if (row >= p.rows) return;
    if constexpr (WRITES_ELEMENTS) {
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const Outputs<LANES> out = compute<LANES>(p, share.at[u], share.in[u], given);
            if (share.counts[u]) store<LANES>(p, share.at[u], out);
        }
    } else if (threadIdx.x == 0) {
        store<1>(p, share.at[0], compute<1>(p, share.at[0], NoInputs(), given));
    }
}
