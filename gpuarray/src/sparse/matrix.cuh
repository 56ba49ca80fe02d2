// A product with a matrix. A thread walks a piece for V columns, and its neighbours for the next ones.

constexpr int IN_FLIGHT = 4;

extern "C" __global__ void __launch_bounds__(THREADS) csr_matrix(const Params p) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x, packs = p.width / V, number = thread / packs;
    const i64 column = (thread - number * packs) * V;
    begin();
    if (number >= p.pieces) return;

    const Piece piece(p, number);
    Pack<Sum, V> sums;
    const auto clear = [&] {
#pragma unroll
        for (int k = 0; k < V; k++) sums.lane[k] = Sum(0);
    };
    i64 row = piece.first_row, row_end = row < piece.end_row ? p.offsets[row + 1] : piece.end;
    const auto finish_row = [&] {
        if (p.heads && row == piece.first_row) {
            store_pack(p.heads + number * p.width + column, sums);
        } else {
            Pack<Value, V> values;
#pragma unroll
            for (int k = 0; k < V; k++) values.lane[k] = Value(sums.lane[k]);
            store_pack(p.to + row * p.width + column, values);
        }
        clear();
        row_end = ++row < piece.end_row ? p.offsets[row + 1] : piece.end;
    };
    clear();

    for (i64 first = piece.first; first < piece.end; first += IN_FLIGHT) {
        Value values[IN_FLIGHT];
        Pack<Value, V> factors[IN_FLIGHT];
#pragma unroll
        for (int r = 0; r < IN_FLIGHT; r++) {
            const i64 at = smaller(first + r, piece.end - 1);
            values[r] = p.values[at];
            factors[r] = load_pack<V>(p.dense + smaller(p.columns[at], p.last_column) * p.width + column);
        }
#pragma unroll
        for (int r = 0; r < IN_FLIGHT; r++) {
            if (first + r >= piece.end) break;
            while (first + r >= row_end) finish_row();
#pragma unroll
            for (int k = 0; k < V; k++) sums.lane[k] = multiply_add(term_of(values[r]), term_of(factors[r].lane[k]), sums.lane[k]);
        }
    }
    while (row < piece.end_row) finish_row();
    if (p.heads) store_pack(p.tails + number * p.width + column, sums);
}
