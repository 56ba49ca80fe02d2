// The row that LAPACK's pivots bring to each place: a thread undoes the exchanges for one.

extern "C" __global__ void __launch_bounds__(THREADS) row_order(const Params p) {
    const i64 at = i64(blockIdx.x) * THREADS + threadIdx.x;
    begin();
    if (at >= p.matrices * p.m) return;
    const int* pivots = p.pivots + at / p.m * p.steps;
    int row = at % p.m;
    for (int k = min(row, p.steps - 1); k >= 0; k--) {
        const int other = min(max(pivots[k] - 1, k), p.m - 1);
        row = row == k ? other : row == other ? k : row;
    }
    p.order[at] = row;
}
