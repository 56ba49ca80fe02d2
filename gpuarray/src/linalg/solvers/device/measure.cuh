// The largest element of each dense matrix, or NaN, into zeros.

extern "C" __global__ void __launch_bounds__(THREADS) measure_matrices(const Params p) {
    const i64 matrix = blockIdx.x / p.blocks, first = i64(blockIdx.x % p.blocks) * THREADS * EACH + threadIdx.x;
    begin();
    R size = 0;
#pragma unroll 8
    for (int turn = 0; turn < EACH; turn++) {
        const i64 at = first + turn * THREADS;
        if (at >= p.area) continue;
        T x = p.a[matrix * p.area + at];
        if (p.is_hermitian) {
            const i64 i = at / p.n, j = at - i * p.n;
            x = j < i ? x : T(j == i ? real(x) : R(0));
        }
        size = larger(size, size_of(x));
    }
    for (int bit = 1; bit < 32; bit *= 2) size = larger(size, across(~0u, size, bit));
    if (threadIdx.x % 32 == 0) raise_to(p.sizes + matrix, size);
}
