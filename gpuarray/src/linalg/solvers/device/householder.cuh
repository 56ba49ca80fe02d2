// Householder's reflections, with LAPACK's signs. Reflection k is 1 - tau[k] v v^H, where v[k] is 1 and the rest of v
// lies under the diagonal of column k.

// By one group.
DEVICE void reflect(const T* v, T tau, T* x, int k, int m) {
    T sum = T(0);
    IN_GROUP(i, k, m) sum = i == k ? x[i] : plus_product(sum, conj(v[i]), x[i]);
    sum = sum_of<GROUP>(sum) * tau;
    IN_GROUP(i, k, m) x[i] = i == k ? x[i] - sum : minus_product(x[i], v[i], sum);
    meet<GROUP>();
}

// By the team: the reflection that clears `x` below element k. Returns its tau, which it stores too.
DEVICE T make_reflection(T* x, T* tau, int k, int m) {
    R size = 0, below = 0;
    BY_THREADS(i, k, m) size = larger(size, size_of(x[i]));
    const Scale scale(max_of<TEAM>(size));
    BY_THREADS(i, k + 1, m) below += norm_sqr(x[i] * scale.down);
    below = sum_of<TEAM>(below);
    const T alpha = x[k] * scale.down;
    const bool is_done = below == 0 && imag(alpha) == 0;
    const R beta = -copysign(sqrt(norm_sqr(alpha) + below), real(alpha));
    const T own = is_done ? T(0) : (T(beta) - alpha) * (1 / beta);
    const T inverse = is_done ? T(0) : reciprocal(alpha - T(beta));
    meet<TEAM>();
    BY_THREADS(i, k + 1, m) x[i] = x[i] * scale.down * inverse;
    if (rank() == 0) tau[k] = own, x[k] = is_done ? x[k] : T(beta * scale.up);
    meet<TEAM>();
    return own;
}

// Leaves R on and above the diagonal.
DEVICE void triangularise(Columns a, T* tau, int m, int n) {
    IN_TURN(k, 0, m < n ? m : n) {
        const T own = make_reflection(a.column(k), tau, k, m);
        BY_GROUPS(j, k + 1, n) reflect(a.column(k), conj(own), a.column(j), k, m);
        meet<TEAM>();
    }
}

// By one group: column j of the product of `count` reflections.
DEVICE void form_column(T* q, int j, Columns a, const T* tau, int m, int count) {
    IN_GROUP(i, 0, m) q[i] = T(R(i == j));
    meet<GROUP>();
    IN_TURN(step, 0, count) {
        const int k = count - 1 - step;
        if (k <= j) reflect(a.column(k), tau[k], q, k, m);
    }
}

DEVICE void form_q(Columns q, Columns a, const T* tau, int m, int columns, int count) {
    BY_GROUPS(j, 0, columns) form_column(q.column(j), j, a, tau, m, count);
    meet<TEAM>();
}
