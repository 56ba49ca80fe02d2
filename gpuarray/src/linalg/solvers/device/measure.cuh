// The largest element of each dense matrix, or NaN, into zeros. Sizes are in the order of their bits, NaN last.

DEVICE void raise_to(f32* size, f32 own) { atomicMax(reinterpret_cast<u32*>(size), bit_cast<u32>(own) << 1 >> 1); }
DEVICE void raise_to(f64* size, f64 own) { atomicMax(reinterpret_cast<u64*>(size), bit_cast<u64>(own) << 1 >> 1); }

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
            const u32 i = u32(at) / p.n, j = u32(at) % p.n;
            x = j < i ? x : T(j == i ? real(x) : R(0));
        }
        size = larger(size, size_of(x));
    }
    for (int bit = 1; bit < 32; bit *= 2) size = larger(size, across(~0u, size, bit));
    if (threadIdx.x % 32 == 0) raise_to(p.sizes + matrix, size);
}
