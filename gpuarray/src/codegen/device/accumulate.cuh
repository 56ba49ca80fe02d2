// The inner loop of a reduction: one thread's share of the reduced axes.

typedef Stage<0> Totals;
typedef Totals::State State;

// Rounds after which a running total is put aside, so that small values are not lost against a large sum.
constexpr int RUN = 64;

// Merges accesses first, first + step, .. below `end` into `totals`; lane k goes to totals[k % STATES].
// An access is V lanes wide, and moves STRIDE along the reduced axes.
template <int V, int U, int STRIDE, int STATES>
DEVICE void accumulate(const Params& p, const Index* row, Index first, Index step, Index end, State* totals) {
    while (first < end) {
        State run[STATES];
#pragma unroll
        for (int k = 0; k < STATES; k++) run[k] = Totals::identity();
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
                in[u] = load<V>(p, at[u]);
            }
#pragma unroll
            for (int u = 0; u < U; u++) {
                const bool counts = u == 0 || first + u * step < end;
#pragma unroll
                for (int k = 0; k < V; k++) {
                    const State merged = Totals::merge(run[k % STATES], Totals::element(p, at[u], in[u], Given(), k));
                    if (counts) run[k % STATES] = merged;
                }
            }
        }
#pragma unroll
        for (int k = 0; k < STATES; k++) totals[k] = Totals::merge(totals[k], run[k]);
    }
}

// A split reduction launches its kernel twice: first to store a partial state for each part, then to merge them.
DEVICE void finish(const Params& p, Index row, const State& state) {
    if (p.partials_out) {
        static_cast<State*>(p.partials_out)[i64(blockIdx.y) * p.rows + row] = state;
        return;
    }
    Index at[RANK] = {};
    locate<KEPT>(p.axes, row, at);
    Given given;
    Totals::publish(state, given);
    store<1>(p, at, compute<1>(p, at, NoInputs(), given));
}

DEVICE State merge_partials(const Params& p, Index row, int first, int step) {
    State state = Totals::identity();
#pragma unroll 8
    for (int part = first; part < p.parts; part += step) {
        state = Totals::merge(state, static_cast<const State*>(p.partials_in)[i64(part) * p.rows + row]);
    }
    return state;
}
