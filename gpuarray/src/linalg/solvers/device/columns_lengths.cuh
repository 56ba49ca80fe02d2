// The length of each column is a singular value. With `bounds`, less the shift it is an eigenvalue, and the column
// becomes its vector.

extern "C" __global__ void __launch_bounds__(THREADS) measure_columns(const Params p) {
    const i64 matrix = own_matrix(p);
    const int j = own_column(p);
    T* const x = columns_of(p.a, p.a_strides, matrix).column(j);
    begin();
    const R length = length_of(x, p.m);
    if (rank() == 0) p.values[matrix * p.n + j] = p.bounds ? length - 2 * p.bounds[matrix] : length;
    if (p.bounds) IN_GROUP(i, 0, p.m) x[i] = x[i] * (1 / length);
}
