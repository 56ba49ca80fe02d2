// Solves for `width` right-hand sides, which are the identity's if there is no `b`.

extern "C" __global__ void __launch_bounds__(THREADS) team_solve(const Params p) {
    START
    const Columns a = work.matrix(n, n + width);
    const Matrix<const T> sides = p.b_strides.of(p.b, own_matrix());
    each_element(n, width, [&](int i, int j) { a(i, n + j) = p.b ? sides(i, j) : T(R(i == j)); });
    READ([&](int i, int j, T x) { a(i, j) = x; });
    for (int k = 0; k < n; k++) eliminate(a, n, n + width, k);
    bool failed = false;
    for (int k = n - 1; k >= 0; k--) {
        const Divisor divide(a(k, k));
        failed |= a(k, k) == T(0);
        BY_THREADS(j, n, n + width) a(k, j) = divide(a(k, j));
        meet<TEAM>();
        BY_GROUPS(j, n, n + width) {
            const T x = a(k, j);
            IN_GROUP(i, 0, k) a(i, j) = minus_product(a(i, j), a(i, k), x);
        }
        meet<TEAM>();
    }
    if (failed && rank() == 0) report(p, own_matrix());
    WRITE(x, n, width, [&](int i, int j) { return nan_if(failed, a(i, n + j)); });
}
