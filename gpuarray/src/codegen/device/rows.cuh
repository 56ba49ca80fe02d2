// A reduction whose rows run along memory. blockDim.x threads share a row, and blockIdx.y picks a part of it.

// The last `count` elements of a ragged row, from a pack that overlaps the one before it.
DEVICE void append_last_pack(const Params& p, Index* at, int count, State& total) {
    if constexpr (RAGGED) {
        Inputs<LANES> in;
        at[KEPT] = p.length - LANES;
        load<LANES>(p, at, in);
#pragma unroll
        for (int k = 1; k < LANES; k++) {
            const State merged = Totals::append(total, Totals::element(p, at, in, Given(), k));
            if (k >= LANES - count) total = merged;
        }
    }
}

DEVICE State own_share(const Params& p, Index row) {
    // A serial device needs independent lanes to fill its vector registers.
    constexpr int STATES = SERIAL ? LANES : 1;
    State totals[STATES];
#pragma unroll
    for (int k = 0; k < STATES; k++) totals[k] = Totals::identity();
    Index at[RANK];
    locate<KEPT>(p.axes, row, at);
    const Index packs = Unsigned(p.length) / LANES, start = Index(blockIdx.y) * p.span;
    const Index end = start + smaller(p.span, packs - start), x = threadIdx.x, step = SERIAL ? 1 : blockDim.x;
    accumulate<Totals, LANES, UNROLL, LANES, STATES>(p, at, Given(), start + x, step, end, totals);
    if constexpr (RAGGED) {
        if (blockIdx.y == 0 && x == step - 1) append_last_pack(p, at, p.length - packs * LANES, totals[0]);
    } else if constexpr (RANK - KEPT == 1 && LANES > 1) {
        if (blockIdx.y == 0) accumulate<Totals, 1, 1, 1, 1>(p, at, Given(), packs * LANES + x, step, p.length, totals);
    }
#pragma unroll
    for (int k = 1; k < STATES; k++) totals[0] = Totals::merge(totals[0], totals[k]);
    return totals[0];
}

DEVICE void run(const Params& p) {
    const Index row = Index(blockIdx.x) * Index(blockDim.y) + Index(threadIdx.y);
    begin();
    State state = Totals::identity();
    if (row < p.rows && p.partials_in) merge_partials<1>(p, row, threadIdx.x, blockDim.x, &state);
    if (row < p.rows && !p.partials_in) state = own_share(p, row);
    if constexpr (!SERIAL) state = across_row<Totals>(state);
    if (row < p.rows && threadIdx.x == 0) finish(p, row, state);
}
