// Each column takes the reflections of those before it as they appear, and then makes its own.

extern "C" __global__ void __launch_bounds__(THREADS) reflect_columns(const Params p) {
    const i64 matrix = own_matrix(p);
    const int j = own_column(p), steps = min(p.m, p.n);
    const Columns a = columns_of(p.a, p.a_strides, matrix);
    T* const tau = p.tau + matrix * steps;
    begin();
    for (int k = 0, ready = 0; k < min(j, steps); k++) {
        if (k >= ready) ready = await(p.progress + matrix, k + 1);
        reflect(a.column(k), conj(tau[k]), a.column(j), k, p.m);
    }
    if (j >= steps) return;
    make_reflection(a.column(j), tau, j, p.m);
    announce(p.progress + matrix, j + 1);
}
