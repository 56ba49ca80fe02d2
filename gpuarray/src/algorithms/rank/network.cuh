// A thread holds a short row in registers, and runs it through a sorting network. Where the rank is a constant, the
// compiler drops each comparison that it does not depend on, which leaves a selection network.

extern "C" __global__ void __launch_bounds__(THREADS) select_network(const Params p) {
    const i64 first = i64(blockIdx.x) * THREADS, row = first + threadIdx.x;
    Key keys[LENGTH];
    begin();

    if constexpr (IS_DENSE) {
        // Rows that follow one another are read in order, and handed over at a pitch that avoids bank conflicts.
        constexpr int PITCH = LENGTH | 1;
        __shared__ Bits staged[THREADS * PITCH];
        const Bits* from = static_cast<const Bits*>(p.from) + first * LENGTH;
        const u32 count = smaller(p.rows - first, i64(THREADS)) * LENGTH;
#pragma unroll
        for (int k = 0; k < LENGTH; k++) keys[k] = from[smaller(k * THREADS + threadIdx.x, count - 1)];
#pragma unroll
        for (int k = 0; k < LENGTH; k++) {
            const u32 at = k * THREADS + threadIdx.x;
            staged[at + at / LENGTH * (PITCH - LENGTH)] = keys[k];
        }
        __syncthreads();
        if (row >= p.rows) return;
#pragma unroll
        for (int k = 0; k < LENGTH; k++) keys[k] = key_of(staged[threadIdx.x * PITCH + k]);
    } else {
        if (row >= p.rows) return;
        const Bits* from = row_at(p, row);
#pragma unroll
        for (int k = 0; k < LENGTH; k++) keys[k] = key_of(from[p.offsets[k]]);
    }

    Key largest = 0;
#pragma unroll
    for (int k = 0; k < LENGTH; k++) largest = larger(largest, keys[k]);
    sort_network(keys);
    const int rank = RANK < LENGTH ? RANK : int(rank_in(p, row));
    Key found = keys[0], next = keys[LENGTH > 1];
#pragma unroll
    for (int k = 1; k < LENGTH; k++) {
        found = k <= rank ? keys[k] : found;
        next = k <= rank ? keys[k + (k + 1 < LENGTH)] : next;
    }
    store(p, row, found, next, largest == ONES);
}
