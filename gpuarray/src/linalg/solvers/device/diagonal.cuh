// A warp goes along the diagonal of each factor: for an element that shows a failure, or for the determinant.

extern "C" __global__ void __launch_bounds__(THREADS) scan_diagonal(const Params p) {
    const i64 matrix = i64(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    begin();
    if (matrix >= p.matrices) return;
    const Matrix<const T> a = p.a_strides.of(p.a, matrix);
    if (p.status) {
        bool failed = false;
#pragma unroll 16
        for (int k = lane; k < p.n; k += 32) failed |= p.must_be_positive ? !is_positive(real(a(k, k))) : a(k, k) == T(0);
        if (__any_sync(~0u, failed) && lane == 0) p.status[matrix] = 1;
        return;
    }
    Determinant determinant;
    for (int k = lane; k < p.n; k += 32) determinant.multiply(p.pivots[matrix * p.n + k] == k + 1 ? a(k, k) : -a(k, k));
    for (int bit = 1; bit < 32; bit *= 2) {
        const T other = across(~0u, determinant.mantissa, bit);
        determinant.exponent += across(~0u, determinant.exponent, bit);
        determinant.multiply(other);
    }
    if (lane == 0) determinant.store(p.values, p.logarithms, matrix);
}
