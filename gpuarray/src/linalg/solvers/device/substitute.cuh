// Forward substitution in place, with a lower triangle of at most SIDE rows. A thread has one right-hand side in registers.

extern "C" __global__ void __launch_bounds__(THREADS) substitute(const Params p) {
    __shared__ T triangle[SIDE][SIDE + 1];
    __shared__ Divisor divisors[SIDE];
    const i64 matrix = blockIdx.x / p.blocks, column = i64(blockIdx.x % p.blocks) * THREADS + threadIdx.x;
    begin();
    const Matrix<const T> a = p.a_strides.of(p.a, matrix);
    const Matrix<T> b = p.b_strides.of(p.b, matrix);
#pragma unroll
    for (int turn = 0; turn < SIDE * SIDE / THREADS; turn++) {
        const int i = turn * (THREADS / SIDE) + threadIdx.x / SIDE, j = threadIdx.x % SIDE;
        triangle[i][j] = j < i && i < p.n ? a(i, j) : T(0);
    }
    if (int(threadIdx.x) < p.n) divisors[threadIdx.x] = Divisor(p.is_unit ? T(1) : a(threadIdx.x, threadIdx.x));
    __syncthreads();
    if (column >= p.columns) return;
    T x[SIDE];
#pragma unroll
    for (int i = 0; i < SIDE; i++) x[i] = i < p.n ? b(i, column) : T(0);
#pragma unroll
    for (int j = 0; j < SIDE; j++) {
        if (j >= p.n) return;
        b(j, column) = x[j] = divisors[j](x[j]);
#pragma unroll
        for (int i = j + 1; i < SIDE; i++) x[i] = minus_product(x[i], triangle[i][j], x[j]);
    }
}
