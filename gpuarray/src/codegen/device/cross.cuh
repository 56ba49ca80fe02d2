// Totals of the columns and of the rows of a matrix, in one pass. A thread holds LANES columns, and blockIdx.y picks a
// part of the rows. Each warp leaves a partial total of each row, which a launch of `rows` merges.

typedef Stage<1> RowTotals;

DEVICE void run(const Params& p) {
    if (p.partials_in) return of_columns::run(p);
    const Index pack = Index(blockIdx.x) * THREADS + Index(threadIdx.x), warp = pack / 32;
    const int lane = threadIdx.x % 32;
    const bool counts = pack * LANES < p.rows;
    begin();
    if (warp * 32 * LANES >= p.rows) return;
    const Index start = Index(blockIdx.y) * p.span, end = start + smaller(p.span, p.length - start);
    State totals[LANES];
#pragma unroll
    for (int k = 0; k < LANES; k++) totals[k] = Totals::identity();
#pragma unroll 1
    for (Index top = start; top < end; top += 32) {
        State run[LANES];
#pragma unroll
        for (int k = 0; k < LANES; k++) run[k] = Totals::identity();
        // Of 32 rows each lane keeps one, so that their totals go out together.
        RowTotals::State own = RowTotals::identity();
#pragma unroll 1
        for (int first = 0; first < 32; first += UNROLL) {
            Index at[UNROLL][RANK];
            Inputs<LANES> in[UNROLL];
#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                // Past an end it reads the end, so that no branch comes between the loads.
                at[u][0] = smaller(pack * LANES, p.rows - LANES);
                at[u][1] = smaller(top + first + u, end - 1);
                load<LANES>(p, at[u], in[u]);
            }
#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
#pragma unroll
                for (int k = 0; k < LANES; k++) {
                    const State merged = Totals::append(run[k], Totals::element(p, at[u], in[u], Given(), k));
                    if (top + first + u < end) run[k] = merged;
                }
                const auto mine = of_lanes<RowTotals, LANES>(p, at[u], in[u], Given(), 0);
                const auto all = across_warp<RowTotals>(counts ? mine : RowTotals::identity(), 32);
                if (lane == first + u) own = all;
            }
        }
#pragma unroll
        for (int k = 0; k < LANES; k++) totals[k] = Totals::append(totals[k], run[k]);
        if (top + lane < end) static_cast<RowTotals::State*>(p.row_partials)[i64(warp) * p.length + top + lane] = own;
    }
#pragma unroll
    for (int k = 0; k < LANES; k++) {
        if (counts) finish(p, pack * LANES + k, totals[k]);
    }
}
