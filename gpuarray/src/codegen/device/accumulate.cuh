// The inner loop of a reduction: one thread's share of the reduced axes.

// Rounds after which a running total is put aside, so that small values are not lost against a large sum.
constexpr int RUN = 64;

// The state of stage S for N lanes from `first`, merged in pairs. `append` takes states in the order of their elements.
template <class S, int N, class In>
DEVICE typename S::State of_lanes(const Params& p, const Index* at, In& in, const Given& given, int first) {
    if constexpr (N == 1) {
        return S::element(p, at, in, given, first);
    } else {
        return S::append(of_lanes<S, N / 2>(p, at, in, given, first), of_lanes<S, N / 2>(p, at, in, given, first + N / 2));
    }
}

// Merges accesses first, first + step, .. below `end` into `totals`, of which there is one, or one for each lane.
// An access is V lanes wide, and moves STRIDE along the reduced axes.
template <class S, int V, int U, int STRIDE, int STATES>
DEVICE void accumulate(const Params& p, const Index* row, const Given& given, Index first, Index step, Index end,
                       typename S::State* totals) {
    while (first < end) {
        typename S::State run[STATES];
#pragma unroll
        for (int k = 0; k < STATES; k++) run[k] = S::identity();
        const Index stop = smaller(end, first + RUN * U * step);
#pragma unroll 1
        for (; first < stop; first += U * step) {
            Index at[U][RANK];
            Inputs<V> in[U];
#pragma unroll
            for (int u = 0; u < U; u++) {
#pragma unroll
                for (int axis = 0; axis < KEPT; axis++) at[u][axis] = row[axis];
                // Past the end it reads its first access again, so that no branch comes between the loads.
                const Index access = first + u * step;
                locate<RANK - KEPT>(p.axes + KEPT, (access < end ? access : first) * STRIDE, at[u] + KEPT);
                load<V>(p, at[u], in[u]);
            }
#pragma unroll
            for (int u = 0; u < U; u++) gather<V>(p, at[u], in[u]);
#pragma unroll
            for (int u = 0; u < U; u++) {
                const bool counts = u == 0 || first + u * step < end;
#pragma unroll
                for (int k = 0; k < STATES; k++) {
                    const auto merged = S::append(run[k], of_lanes<S, V / STATES>(p, at[u], in[u], given, k));
                    if (counts) run[k] = merged;
                }
            }
        }
#pragma unroll
        for (int k = 0; k < STATES; k++) totals[k] = S::append(totals[k], run[k]);
    }
}
