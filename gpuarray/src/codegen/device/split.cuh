// A split reduction launches its kernel twice: first to store a partial state for each part, then to merge them.

typedef Stage<0> Totals;
typedef Totals::State State;

DEVICE void finish(const Params& p, Index row, const State& state) {
    if (p.partials_out) {
        static_cast<State*>(p.partials_out)[i64(blockIdx.y) * p.rows + row] = state;
        return;
    }
    Index at[RANK] = {};
    locate<KEPT>(p.axes, row, at);
    Given given;
    Totals::publish(p, at, state, given);
    store<1>(p, at, compute<1>(p, at, NoInputs(), given));
}

// For V rows from `row` on.
template <int V>
DEVICE void merge_partials(const Params& p, Index row, int first, int step, State* totals) {
    constexpr int IN_FLIGHT = V < 8 ? 8 / V : 1;
#pragma unroll IN_FLIGHT
    for (int part = first; part < p.parts; part += step) {
        const State* partials = static_cast<const State*>(p.partials_in) + i64(part) * p.rows + row;
#pragma unroll
        for (int k = 0; k < V; k++) totals[k] = Totals::merge(totals[k], partials[k]);
    }
}
