// Matrices of any size, with the workspace in shared memory (SHARED elements a team) or else in global memory.

DEVICE i64 own_matrix() { return i64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM; }

#define START                                                                   \
    __shared__ T shared[SHARED ? THREADS / TEAM * SHARED : 1];                  \
    const int m = p.m, n = p.n, width = p.width;                                \
    begin();                                                                    \
    if (own_matrix() >= p.matrices) return;                                     \
    Workspace work = {SHARED ? shared + threadIdx.x / TEAM * SHARED : p.workspace + own_matrix() * p.workspace_length};

// Calls f(i, j) for each element, with neighbouring threads along a row.
template <class F>
DEVICE void each_element(int rows, int columns, F f) {
    int i = rank() / columns, j = rank() % columns;
    for (const int down = TEAM / columns, along = TEAM % columns; i < rows;) {
        f(i, j);
        i += down, j += along;
        if (j >= columns) i++, j -= columns;
    }
}

template <class F>
DEVICE void read_elements(const Params& p, int rows, int columns, F take) {
    const Matrix<const T> from = p.a_strides.of(p.a, own_matrix());
    each_element(rows, columns, [&](int i, int j) { take(i, j, from(i, j)); });
    meet<TEAM>();
}

template <class V, class F>
DEVICE void write_elements(V* data, Strides strides, int rows, int columns, F value) {
    const Matrix<V> to = strides.of(data, own_matrix());
    each_element(rows, columns, [&](int i, int j) { to(i, j) = value(i, j); });
}

#define READ(take) read_elements(p, m, n, take)
#define WRITE(name, rows, columns, value) write_elements(p.name, p.name##_strides, rows, columns, value)
