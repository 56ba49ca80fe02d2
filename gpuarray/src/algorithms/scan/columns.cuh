// Scans along an axis that is not the last. A column is one line of elements along it.
//
// Threads lie across adjacent columns in x, so that they read adjacent memory, and down the columns in y, with RUN
// elements each. Where columns are too few to fill the device they are cut into chunks: a first launch stores the total
// of each chunk, and a second starts each chunk from the totals before it.
//
// Where the array's rows are narrower than a warp, elements are STAGED: threads load and store adjacent rows, and trade
// them for their runs in shared memory.

struct Shared {
    Words totals[THREADS];
    // A spare row after each run spreads the runs over the banks.
    Words stage[STAGED ? THREADS * (RUN + 1) : 1];

    DEVICE Words& staged(u32 row) { return stage[(row + row / RUN) * blockDim.x + threadIdx.x]; }
};

// A column's running total.
struct Carry {
    State state;
    bool exists;
};

// `sweep` for a thread that has its columns to itself. Small totals meet before they join large ones.
template <class Load, class Store>
DEVICE Carry sweep_alone(i64 count, Carry carry, Load load, Store store) {
    State run = carry.state, own = run, through = EXCLUSIVE && !carry.exists ? Scanner::identity() : run;
    for (i64 top = 0; top < count; top += RUN) {
        const State earlier_runs = own;
        for (int k = 0, rows = smaller(count - top, i64(RUN)); k < rows; k++) {
            const State previous = through;
            run = extend(k > 0, run, load(top + k));
            own = extend(top > 0, earlier_runs, run);
            through = extend(carry.exists, carry.state, own);
            store(top + k, EXCLUSIVE ? previous : through);
        }
    }
    return {through, carry.exists || count > 0};
}

// Scans the `count` states that `load` gives on from `carry`, and hands each result to `store`.
template <class Load, class Store>
DEVICE Carry sweep(Shared& shared, i64 count, Carry carry, Load load, Store store, bool has_results) {
    if constexpr (ALONE) return sweep_alone(count, carry, load, store);
    const int y = threadIdx.y, height = blockDim.y, width = blockDim.x, slot = y * width + threadIdx.x;
    Words* totals = shared.totals;
    for (i64 top = 0; top < count; top += height * RUN) {
        const int rows = smaller(count - top, i64(height * RUN)), own = rows - y * RUN;
        State run[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) run[k] = load(top + smaller(STAGED ? k * height + y : y * RUN + k, rows - 1));
        if constexpr (STAGED) {
#pragma unroll
            for (int k = 0; k < RUN; k++) shared.staged(k * height + y) = to_words(run[k]);
            __syncthreads();
#pragma unroll
            for (int k = 0; k < RUN; k++) run[k] = from_words(shared.staged(y * RUN + k));
        }
#pragma unroll
        for (int k = 1; k < RUN; k++) run[k] = k < own ? Scanner::merge(run[k - 1], run[k]) : run[k - 1];

        State total = run[RUN - 1], above = total;
        if (height > 1) {
            for (int half = 1;; half *= 2) {
                __syncthreads();
                totals[slot] = to_words(total);
                __syncthreads();
                if (half >= height) break;
                if (!(y & half)) continue;
                const State upper_half = from_words(totals[slot - ((y & (half - 1)) + 1) * width]);
                total = Scanner::merge(upper_half, total);
                if (NESTED && has_results) {
#pragma unroll
                    for (int k = 0; k < RUN; k++) run[k] = Scanner::merge(upper_half, run[k]);
                }
            }
            if (y > 0) above = from_words(totals[slot - width]);
            total = from_words(totals[(rows - 1) / RUN * width + threadIdx.x]);
        }

        if (has_results) {
            State previous = y > 0 ? extend(carry.exists, carry.state, above) : carry.state;
            if (EXCLUSIVE && y == 0 && !carry.exists) previous = Scanner::identity();
#pragma unroll
            for (int k = 0; k < RUN; k++) {
                const State through = extend(carry.exists, carry.state, extend(!NESTED && y > 0, above, run[k]));
                if constexpr (STAGED) {
                    shared.staged(y * RUN + k) = to_words(EXCLUSIVE ? previous : through);
                } else if (k < own) {
                    store(top + y * RUN + k, EXCLUSIVE ? previous : through);
                }
                previous = through;
            }
        }
        if constexpr (STAGED) {
            __syncthreads();
#pragma unroll
            for (int k = 0; k < RUN; k++) {
                const int row = k * height + y;
                if (has_results && row < rows) store(top + row, from_words(shared.staged(row)));
            }
        }
        carry = {extend(carry.exists, carry.state, total), true};
    }
    return carry;
}

// What comes before a chunk of a NESTED scan. Chunks form groups of RUN, which keeps the chains of merges short.
struct Before {
    Carry in_group, groups;
};

// `load` gives the totals of the `count` chunks before. Both levels merge from left to right.
template <class Load>
DEVICE Before totals_before(Shared& shared, int count, Load load) {
    const int height = blockDim.y, width = blockDim.x;
    Before before = {{from_words({}), false}, {from_words({}), false}};
    for (int top = 0; top < count; top += height * RUN) {
        const int first = top + threadIdx.y * RUN;
        State run[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) run[k] = load(smaller(first + k, count - 1));
#pragma unroll
        for (int k = 1; k < RUN; k++) run[0] = first + k < count ? Scanner::merge(run[0], run[k]) : run[0];
        shared.totals[threadIdx.y * width + threadIdx.x] = to_words(run[0]);
        if constexpr (!ALONE) __syncthreads();

        const auto total = [&](int group) { return from_words(shared.totals[group * width + threadIdx.x]); };
        const int whole = smaller((count - top) / RUN, height);
        for (int group = 0; group < whole; group++) {
            before.groups = {extend(before.groups.exists, before.groups.state, total(group)), true};
        }
        if (whole < height && top + whole * RUN < count) before.in_group = {total(whole), true};
        if constexpr (!ALONE) __syncthreads();
    }
    return before;
}

DEVICE Carry join(const Carry& a, const Carry& b) {
    return {b.exists ? extend(a.exists, a.state, b.state) : a.state, a.exists || b.exists};
}

extern "C" __global__ void __launch_bounds__(THREADS) scan_columns(const Params p) {
    __shared__ Shared shared;
    // Threads past the last column repeat it, since they must reach the barriers.
    const i64 wanted = i64(blockIdx.x) * blockDim.x + threadIdx.x, column = smaller(wanted, p.columns - 1);
    const i64 outer = u64(column) / u64(p.inner), top = blockIdx.y * p.chunk;
    const i64 first = column + outer * (p.length - 1) * p.inner + p.first + top * p.step;
    const In* from = static_cast<const In*>(p.from) + first;
    Out* to = static_cast<Out*>(p.to);
    Words* chunk_totals = static_cast<Words*>(p.chunk_totals);
    const bool stores = to && wanted == column;
    begin();

    const auto load_total = [&](i64 chunk) { return from_words(chunk_totals[chunk * p.columns + column]); };
    const auto load = [&](i64 row) { return Scanner::lift(from[row * p.step]); };
    Carry carry = {from_words({}), false};
    Before before = {carry, carry};
    if constexpr (NESTED) {
        before = totals_before(shared, to ? blockIdx.y : 0, load_total);
    } else {
        carry = sweep(shared, to ? blockIdx.y : 0, carry, load_total, [](i64, const State&) {}, false);
    }
    const auto store = [&](i64 row, const State& state) {
        // An exclusive scan's first state in a later chunk is only a stand-in.
        const Carry own = {state, !(NESTED && EXCLUSIVE && row == 0 && blockIdx.y > 0)};
        if (stores) to[first + row * p.step] = Scanner::result(join(before.groups, join(before.in_group, own)).state);
    };
    carry = sweep(shared, smaller(p.chunk, p.length - top), carry, load, store, to != nullptr);
    if (!to && wanted == column && threadIdx.y == 0) {
        chunk_totals[blockIdx.y * p.columns + column] = to_words(carry.state);
    }
}
