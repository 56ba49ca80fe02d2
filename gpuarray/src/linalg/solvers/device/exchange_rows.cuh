// Applies the exchanges of a panel that starts at row `first` to other columns, a thread to each.

extern "C" __global__ void __launch_bounds__(THREADS) exchange_rows(const Params p) {
    const i64 at = i64(blockIdx.x) * THREADS + threadIdx.x, matrix = at / p.n, j = at % p.n;
    begin();
    if (matrix >= p.matrices) return;
    const Matrix<T> a = p.a_strides.of(p.a, matrix);
    for (int k = 0; k < p.steps; k++) {
        const int other = p.pivots_strides.of(p.pivots, matrix)(k, 0) - 1 - p.first;
        if (other != k) swap_if(true, a(k, j), a(other, j));
    }
}
