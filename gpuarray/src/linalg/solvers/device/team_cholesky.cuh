// Cholesky's factor. A failure leaves a diagonal element that is not positive and finite.

extern "C" __global__ void __launch_bounds__(THREADS) team_cholesky(const Params p) {
    START
    const Columns a = work.matrix(m, n);
    READ([&](int i, int j, T x) { a(i, j) = x; });
    for (int k = 0; k < width; k++) {
        const R root = sqrt(real(a(k, k))), inverse = 1 / root;
        meet<TEAM>();
        BY_THREADS(i, k, n) a(i, k) = i == k ? T(root) : a(i, k) * inverse;
        meet<TEAM>();
        BY_GROUPS(j, k + 1, n) {
            const T other = conj(a(j, k));
            IN_GROUP(i, j, n) a(i, j) = minus_product(a(i, j), a(i, k), other);
        }
        meet<TEAM>();
    }
    WRITE(x, m, n, [&](int i, int j) { return j <= i ? a(i, j) : T(0); });
}
