// Singular values of a matrix with m >= n by one-sided rotations, and if `width` is not 0, that many columns of U, and V^H.

// Whether it rotated anything.
DEVICE bool sweep(Columns a, int m, int n, Columns v, int v_rows) {
    // The error of the products below grows as the root of their length.
    const R tolerance = (m + 4) * EPSILON * EPSILON;
    int rotated = 0;
    IN_TURN(round, 0, rounds_among(n)) {
        BY_GROUPS(pair, n % 2, pairs_among(n)) {
            const Pair at(n, round, pair);
            R first = 0, second = 0, shift;
            T off = T(0);
            IN_GROUP(i, 0, m) {
                const T x = a(i, at.p), y = a(i, at.q);
                first += norm_sqr(x), second += norm_sqr(y), off = plus_product(off, conj(x), y);
            }
            first = sum_of<GROUP>(first), second = sum_of<GROUP>(second), off = sum_of<GROUP>(off);
            const Rotation rotate = annihilating(first, second, off, tolerance, shift);
            if (rotate.is_identity()) continue;
            rotated = 1;
            IN_GROUP(i, 0, m) rotate(a(i, at.p), a(i, at.q));
            IN_GROUP(i, 0, v_rows) rotate(v(i, at.p), v(i, at.q));
        }
        meet<TEAM>();
    }
    return max_of<TEAM>(rotated);
}

// By one group.
DEVICE R length_of(const T* x, int m) {
    R size = 0, sum = 0;
    IN_GROUP(i, 0, m) size = larger(size, size_of(x[i]));
    const Scale scale(max_of<GROUP>(size));
    IN_GROUP(i, 0, m) sum += norm_sqr(x[i] * scale.down);
    return sqrt(sum_of<GROUP>(sum)) * scale.up;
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
