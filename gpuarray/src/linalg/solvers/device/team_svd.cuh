// Singular values of a matrix with m >= n by one-sided rotations, and if `width` is not 0, that many columns of U, and V^H.

// Whether it rotated anything.
DEVICE bool sweep(Columns a, int m, int n, Columns v, int v_rows) {
    int rotated = 0;
    IN_TURN(round, 0, rounds_among(n)) {
        BY_GROUPS(pair, n % 2, pairs_among(n)) rotated |= orthogonalise(Pair(n, round, pair), a, m, v, v_rows);
        meet<TEAM>();
    }
    return max_of<TEAM>(rotated);
}

extern "C" __global__ void __launch_bounds__(THREADS) team_svd(const Params p) {
    START
    const int v_rows = width > 0 ? n : 0;
    const Columns a = work.matrix(m, n), v = work.matrix(n, v_rows), u = work.matrix(m, width);
    T *const values = work.vector(n), *const tau = work.vector(n);
    READ([&](int i, int j, T x) { a(i, j) = x; });
    const R size = equilibrate(a, m, n, WHOLE), up = Scale(size).up;
    set_identity(v, v_rows);
    meet<TEAM>();
    int sweeps = 0;
#pragma unroll 1
    while (sweeps < SWEEPS && sweep(a, m, n, v, v_rows)) sweeps++;
    const bool failed = sweeps == SWEEPS || !is_finite(size);
    if (failed && rank() == 0) report(p, own_matrix(), !is_finite(size));

    BY_GROUPS(j, 0, n) {
        const R length = length_of(a.column(j), m);
        if (threadIdx.x % GROUP == 0) values[j] = T(length);
    }
    meet<TEAM>();
    sort_columns(values, n, false, v, v_rows, a, width > 0 ? m : 0);
    WRITE(values, 1, n, [&](int, int j) { return nan_if(failed, real(values[j]) * up); });
    if (width == 0) return;
    WRITE(vh, n, n, [&](int i, int j) { return nan_if(failed, conj(v(j, i))); });
    // Dividing the columns by their lengths would leave noise where the rank runs out. Their Q is orthonormal whatever
    // they hold, and their R is diagonal.
    triangularise(a, tau, m, n);
    form_q(u, a, tau, m, width, n);
    WRITE(u, m, width, [&](int i, int j) { return nan_if(failed, j < n && real(a(j, j)) < 0 ? -u(i, j) : u(i, j)); });
}
