// Makes a Hermitian matrix positive definite, so that its singular vectors are its eigenvectors. The first launch scales
// it, fills in its upper triangle and finds its 1-norm, which no eigenvalue passes. The second adds twice that.

extern "C" __global__ void __launch_bounds__(THREADS) shift_columns(const Params p) {
    const i64 matrix = own_matrix(p);
    const int j = own_column(p);
    const Columns a = columns_of(p.a, p.a_strides, matrix);
    begin();
    if (!p.from) {
        if (rank() == 0) a(j, j) = a(j, j) + T(2 * p.bounds[matrix]);
        return;
    }
    const Matrix<const T> from = p.from_strides.of(p.from, matrix);
    const R size = p.sizes[matrix], down = Scale(size).down;
    R sum = 0;
    IN_GROUP(i, 0, p.m) {
        const T x = i > j ? from(i, j) : i < j ? conj(from(j, i)) : T(real(from(j, j)));
        a(i, j) = is_finite(size) ? x * down : T(0);
        sum += sqrt(norm_sqr(a(i, j)));
    }
    sum = sum_of<GROUP>(sum);
    // A matrix of zeros needs a shift too.
    if (rank() == 0) raise_to(p.bounds + matrix, larger(sum, EPSILON));
}
