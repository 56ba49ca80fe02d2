// Pairs whose results are reduced along the last axis, of which blockIdx.y picks a part.

DEVICE void run(const Params& p) {
    begin();
    if (p.partials_in) {
        const Index row = Index(blockIdx.x) * TALL + Index(threadIdx.y);
        State state = Totals::identity();
        if (row < p.rows) merge_partials<1>(p, row, threadIdx.x, ACROSS, &state);
        state = across_warp<Totals>(state, ACROSS);
        if (row < p.rows && threadIdx.x == 0) finish(p, row, state);
        return;
    }
    Index corner[RANK];
    locate<KEPT>(p.tiles, blockIdx.x, corner);
    corner[DOWN] *= HEIGHT;
    State totals[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) totals[row] = Totals::identity();
    const Index start = Index(blockIdx.y) * p.span, end = start + smaller(p.span, p.length - start);
#pragma unroll 1
    for (corner[LAST] = start; corner[LAST] < end; corner[LAST] += WIDTH) {
        for_pairs(p, corner, end, [&](int row, const Index* at, const Given& given) {
            NoInputs none;
            totals[row] = Totals::append(totals[row], Totals::element(p, at, none, given, 0));
        });
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const State state = across_warp<Totals>(totals[row], ACROSS);
        const Index down = corner[DOWN] + Index(threadIdx.y) + row * TALL;
        if (down >= p.axes[DOWN].extent || threadIdx.x != 0) continue;
        Index flat = 0;
#pragma unroll
        for (int axis = 0; axis < KEPT; axis++) flat = flat * p.axes[axis].extent + (axis == DOWN ? down : corner[axis]);
        finish(p, flat, state);
    }
}
