// Eigenvalues of a Hermitian matrix by two-sided rotations, and its vectors if `width` is not 0.

// The matrix, of which only the lower triangle is kept. Row and column n are zeros.
struct Hermitian {
    Columns a;
    int n;
    DEVICE T get(int i, int j) const { return i == n || j == n ? T(0) : i > j ? a(i, j) : conj(a(j, i)); }
    DEVICE void set(int i, int j, T x) const {
        if (i != n && j != n) (i > j ? a(i, j) : a(j, i)) = i > j ? x : conj(x);
    }
};

// Whether it rotated anything.
DEVICE bool sweep(Hermitian h, Columns v, int v_rows, T* sines, T* versines) {
    const int n = h.n;
    const auto rotation = [&](int pair) { return Rotation{sines[pair], real(versines[pair])}; };
    int rotated = 0;
    IN_TURN(round, 0, rounds_among(n)) {
        BY_THREADS(pair, 0, pairs_among(n)) {
            const Pair at(n, round, pair);
            Rotation own = {T(0), 0};
            if (at.q < n) {
                const R first = real(h.a(at.p, at.p)), second = real(h.a(at.q, at.q));
                R shift;
                own = annihilating(first, second, h.get(at.p, at.q), EPSILON * EPSILON / 4, shift);
                h.a(at.p, at.p) = T(first - shift), h.a(at.q, at.q) = T(second + shift);
                h.set(at.p, at.q, T(0));
            }
            sines[pair] = own.sine, versines[pair] = T(own.versine);
            rotated |= !own.is_identity();
        }
        meet<TEAM>();
        // Each 2 by 2 block where two pairs cross takes both their rotations.
        BY_GROUPS(pair, 0, pairs_among(n)) {
            const Pair rows(n, round, pair);
            const Rotation own = rotation(pair), left = own.conjugate();
            IN_GROUP(other, 0, pair) {
                const Pair columns(n, round, other);
                const Rotation right = rotation(other);
                T pp = h.get(rows.p, columns.p), pq = h.get(rows.p, columns.q);
                T qp = h.get(rows.q, columns.p), qq = h.get(rows.q, columns.q);
                right(pp, pq), right(qp, qq), left(pp, qp), left(pq, qq);
                h.set(rows.p, columns.p, pp), h.set(rows.p, columns.q, pq);
                h.set(rows.q, columns.p, qp), h.set(rows.q, columns.q, qq);
            }
            if (rows.q < n && !own.is_identity()) IN_GROUP(i, 0, v_rows) own(v(i, rows.p), v(i, rows.q));
        }
        meet<TEAM>();
    }
    return max_of<TEAM>(rotated);
}

extern "C" __global__ void __launch_bounds__(THREADS) team_eigh(const Params p) {
    START
    const Columns a = work.matrix(m, n), v = work.matrix(n, width);
    T *const values = work.vector(n), *const sines = work.vector(n), *const versines = work.vector(n);
    READ([&](int i, int j, T x) { a(i, j) = i == j ? T(real(x)) : x; });
    const R size = equilibrate(a, m, n, LOWER), up = Scale(size).up;
    set_identity(v, width);
    meet<TEAM>();
    int sweeps = 0;
#pragma unroll 1
    while (sweeps < SWEEPS && sweep({a, n}, v, width, sines, versines)) sweeps++;
    const bool failed = sweeps == SWEEPS || !is_finite(size);
    if (failed && rank() == 0) report(p, own_matrix(), !is_finite(size));

    BY_THREADS(j, 0, n) values[j] = a(j, j);
    meet<TEAM>();
    sort_columns(values, n, true, v, width, v, 0);
    WRITE(values, 1, n, [&](int, int j) { return nan_if(failed, real(values[j]) * up); });
    if (width > 0) WRITE(v, n, width, [&](int i, int j) { return nan_if(failed, v(i, j)); });
}
