// A column of Q from the reflections. With `follows_r`, it takes the sign that makes R's diagonal positive.

extern "C" __global__ void __launch_bounds__(THREADS) form_columns(const Params p) {
    const i64 matrix = own_matrix(p);
    const int j = own_column(p), steps = min(p.m, p.n);
    const Columns a = columns_of(p.a, p.a_strides, matrix);
    T* const q = columns_of(p.q, p.q_strides, matrix).column(j);
    begin();
    form_column(q, j, a, p.tau + matrix * steps, p.m, min(steps, j + 1));
    if (p.follows_r && j < steps && real(a(j, j)) < 0) IN_GROUP(i, 0, p.m) q[i] = -q[i];
}
