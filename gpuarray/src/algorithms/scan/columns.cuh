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
                if constexpr (NESTED) {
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

// The total of the `count` states that `load` gives, from left to right. The threads of a column take turns.
template <class Load>
DEVICE Carry total_in_order(Shared& shared, int count, Load load) {
    Words& total = shared.totals[threadIdx.x];
    for (int top = 0; top < count; top += blockDim.y * RUN) {
        const int first = top + threadIdx.y * RUN;
        State run[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) run[k] = load(smaller(first + k, count - 1));
        for (int turn = top; turn < smaller(count, int(top + blockDim.y * RUN)); turn += RUN) {
            if (turn == first) {
                State state = first > 0 ? Scanner::merge(from_words(total), run[0]) : run[0];
#pragma unroll
                for (int k = 1; k < RUN; k++) state = first + k < count ? Scanner::merge(state, run[k]) : state;
                total = to_words(state);
            }
            if constexpr (!ALONE) __syncthreads();
        }
    }
    return {from_words(count > 0 ? total : Words{}), count > 0};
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
    Carry carry = {from_words({}), false}, chunks_before = carry;
    if constexpr (NESTED) {
        chunks_before = total_in_order(shared, to ? blockIdx.y : 0, load_total);
    } else {
        carry = sweep(shared, to ? blockIdx.y : 0, carry, load_total, [](i64, const State&) {}, false);
    }
    const auto store = [&](i64 row, const State& state) {
        const bool is_only_those = EXCLUSIVE && row == 0 && chunks_before.exists;
        const State whole = is_only_those ? chunks_before.state : extend(chunks_before.exists, chunks_before.state, state);
        if (stores) to[first + row * p.step] = Scanner::result(whole);
    };
    carry = sweep(shared, smaller(p.chunk, p.length - top), carry, load, store, to != nullptr);
    if (!to && wanted == column && threadIdx.y == 0) {
        chunk_totals[blockIdx.y * p.columns + column] = to_words(carry.state);
    }
}
