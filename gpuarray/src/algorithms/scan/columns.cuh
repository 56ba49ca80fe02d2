// Scans along an axis that is not the last. A column is one line of elements along it.
//
// Threads lie across adjacent columns in x, so that they read adjacent memory, and down the columns in y, with RUN
// elements each. Where columns are too few to fill the device they are cut into chunks: a first launch stores the total
// of each chunk, and a second starts each chunk from the totals before it.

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
DEVICE Carry sweep(Words* totals, i64 count, Carry carry, Load load, Store store) {
    if constexpr (ALONE) return sweep_alone(count, carry, load, store);
    const int y = threadIdx.y, height = blockDim.y, width = blockDim.x, slot = y * width + threadIdx.x;
    for (i64 top = 0; top < count; top += height * RUN) {
        const int rows = smaller(count - top, i64(height * RUN)), own = rows - y * RUN;
        State run[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) run[k] = load(top + smaller(y * RUN + k, rows - 1));
#pragma unroll
        for (int k = 1; k < RUN; k++) run[k] = k < own ? Scanner::merge(run[k - 1], run[k]) : run[k - 1];

        State total = run[RUN - 1], above = total;
        if (height > 1) {
            for (int distance = 1;; distance *= 2) {
                __syncthreads();
                totals[slot] = to_words(total);
                __syncthreads();
                if (distance >= height) break;
                if (y >= distance) total = Scanner::merge(from_words(totals[slot - distance * width]), total);
            }
            if (y > 0) above = from_words(totals[slot - width]);
            total = from_words(totals[(rows - 1) / RUN * width + threadIdx.x]);
        }

        State previous = y > 0 ? extend(carry.exists, carry.state, above) : carry.state;
        if (EXCLUSIVE && y == 0 && !carry.exists) previous = Scanner::identity();
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            const State through = extend(carry.exists, carry.state, extend(y > 0, above, run[k]));
            if (k < own) store(top + y * RUN + k, EXCLUSIVE ? previous : through);
            previous = through;
        }
        carry = {extend(carry.exists, carry.state, total), true};
    }
    return carry;
}

extern "C" __global__ void __launch_bounds__(THREADS) scan_columns(const Params p) {
    __shared__ Words totals[THREADS];
    // Threads past the last column repeat it, since they must reach the barriers.
    const i64 wanted = i64(blockIdx.x) * blockDim.x + threadIdx.x, column = smaller(wanted, p.columns - 1);
    const i64 outer = u64(column) / u64(p.inner), top = blockIdx.y * p.chunk;
    const i64 first = column + outer * (p.length - 1) * p.inner + p.first + top * p.step;
    const In* from = static_cast<const In*>(p.from) + first;
    Out* to = static_cast<Out*>(p.to);
    Words* chunk_totals = static_cast<Words*>(p.chunk_totals);
    const bool stores = to && wanted == column;
    begin();

    Carry carry = sweep(
        totals, to ? blockIdx.y : 0, Carry{from_words({}), false},
        [&](i64 chunk) { return from_words(chunk_totals[chunk * p.columns + column]); }, [](i64, const State&) {});
    carry = sweep(
        totals, smaller(p.chunk, p.length - top), carry, [&](i64 row) { return Scanner::lift(from[row * p.step]); },
        [&](i64 row, const State& state) {
            if (stores) to[first + row * p.step] = Scanner::result(state);
        });
    if (!to && wanted == column && threadIdx.y == 0) {
        chunk_totals[blockIdx.y * p.columns + column] = to_words(carry.state);
    }
}
