// Cholesky's factor of a small matrix. What lies above the diagonal never reaches what lies below.

extern "C" __global__ void __launch_bounds__(THREADS) small_cholesky(const Params p) {
    __shared__ Tile<T, N, N> tile;
    begin();
    tile.load(p.a, p.matrices);
    __syncthreads();
    T a[ROWS][N];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int j = 0; j < N; j++) a[r][j] = j / LANES <= r && has_row(r) ? tile(own_row(r), j) : T(0);
    }
    bool failed = false;
#pragma unroll
    for (int k = 0; k < N; k++) {
        const R square = broadcast(real(a[k / LANES][k]), k % LANES), root = sqrt(square), inverse = 1 / root;
        failed |= !is_positive(square);
#pragma unroll
        for (int r = k / LANES; r < ROWS; r++) a[r][k] = own_row(r) == k ? T(root) : a[r][k] * inverse;
#pragma unroll
        for (int j = k + 1; j < N; j++) {
            const T other = conj(broadcast(a[j / LANES][k], j % LANES));
#pragma unroll
            for (int r = j / LANES; r < ROWS; r++) a[r][j] = minus_product(a[r][j], a[r][k], other);
        }
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int j = 0; j < N; j++) {
            if (has_row(r)) tile(own_row(r), j) = nan_if(failed, j / LANES <= r && j <= own_row(r) ? a[r][j] : T(0));
        }
    }
    if (failed && own_lane() == 0 && own_matrix() < p.matrices) report(p, own_matrix());
    __syncthreads();
    tile.store(p.x, p.matrices);
}
