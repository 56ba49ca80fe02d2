// LU with partial pivoting, of a whole matrix or of a panel that starts at row `first`. Pivots count from 1, as LAPACK's.

extern "C" __global__ void __launch_bounds__(THREADS) team_lu(const Params p) {
    START
    const Columns a = work.matrix(m, n);
    READ([&](int i, int j, T x) { a(i, j) = x; });
    for (int k = 0; k < width; k++) {
        const int from = eliminate(a, m, n, k);
        if (rank() == 0) p.pivots_strides.of(p.pivots, own_matrix())(k, 0) = p.first + from + 1;
    }
    WRITE(x, m, n, [&](int i, int j) { return a(i, j); });
}
