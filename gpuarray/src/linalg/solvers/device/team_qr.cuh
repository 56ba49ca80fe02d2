// R, and `width` columns of Q.

#define STEPS (m < n ? m : n)

extern "C" __global__ void __launch_bounds__(THREADS) team_qr(const Params p) {
    START
    const Columns a = work.matrix(m, n), q = work.matrix(m, width);
    T* const tau = work.vector(n);
    READ([&](int i, int j, T x) { a(i, j) = x; });
    triangularise(a, tau, m, n);
    WRITE(r, (width > STEPS ? width : STEPS), n, [&](int i, int j) { return j >= i ? a(i, j) : T(0); });
    if (width == 0) return;
    form_q(q, a, tau, m, width, STEPS);
    WRITE(q, m, width, [&](int i, int j) { return q(i, j); });
}
