// Reductions that feed further work on the same row. blockDim.x threads read the row into registers once, and run
// each stage on it in turn. Only a thread's last pack can lie past the end.

struct Share {
    Index at[UNROLL][RANK];
    Inputs<LANES> in[UNROLL];
    bool last_counts;
};

template <int NUMBER>
DEVICE void run_stages(const Params& p, Share& share, Given& given) {
    if constexpr (NUMBER < STAGES) {
        typedef Stage<NUMBER> S;
        typename S::State state = S::identity();
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const auto merged = S::append(state, of_lanes<S, LANES>(p, share.at[u], share.in[u], given, 0));
            if (u < UNROLL - 1 || share.last_counts) state = merged;
        }
        S::publish(p, share.at[0], across_row<S>(state), given);
        run_stages<NUMBER + 1>(p, share, given);
    }
}

DEVICE void run(const Params& p) {
    const Index row = Index(blockIdx.x) * Index(blockDim.y) + Index(threadIdx.y);
    const Index packs = Unsigned(p.length) / LANES;
    begin();
    // Spare threads work on the last row or pack, so that no branch comes between the loads.
    Share share;
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        const Index pack = threadIdx.x + u * blockDim.x;
        share.last_counts = pack < packs;
        locate<KEPT>(p.axes, smaller(row, p.rows - 1), share.at[u]);
        locate<RANK - KEPT>(p.axes + KEPT, (u < UNROLL - 1 ? pack : smaller(pack, packs - 1)) * LANES, share.at[u] + KEPT);
        load<LANES>(p, share.at[u], share.in[u]);
    }
    Given given;
    run_stages<0>(p, share, given);
    if (row >= p.rows) return;
    if constexpr (WRITES_ELEMENTS) {
        // No load moves past a store, so the late ones come in batches.
        constexpr int BATCH = LANES < 8 ? 8 / LANES : 1;
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
#pragma unroll
            for (int next = u; u % BATCH == 0 && next < u + BATCH && next < UNROLL; next++) {
                load_late<LANES>(p, share.at[next], share.in[next]);
            }
            const Outputs<LANES> out = compute<LANES>(p, share.at[u], share.in[u], given);
            if (u < UNROLL - 1 || share.last_counts) store<LANES>(p, share.at[u], out);
        }
    } else if (threadIdx.x == 0) {
        store<1>(p, share.at[0], compute<1>(p, share.at[0], NoInputs(), given));
    }
}
