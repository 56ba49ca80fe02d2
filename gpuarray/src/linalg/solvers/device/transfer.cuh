// Copies matrices between any two layouts, a tile a block. `Transfer` in builder.rs says what else it can do.

constexpr int DEPTH = THREADS / SIDE;

// The reflections of cuSOLVER's `syevd` are not orthogonal where a column's squares are subnormal. Columns get that small
// in a graded matrix, and where equal elements round alike, as in a matrix of ones. So a guarded matrix is scaled up by
// LIFT and gets noise: off the diagonal in the last bit, and of size FLOOR in place of what is smaller. Zeros stay, and
// so do the diagonal's signs.
constexpr R LIFT = 0x1p24, FLOOR = R(IS_SINGLE ? 0x1p-34 : 0x1p-453);

DEVICE R guarded(R x, bool is_diagonal, u32 bit) {
    if (x == 0) return x;
    if (fabs(x) < FLOOR) return is_diagonal ? copysign(FLOOR * R(1 + bit), x) : bit ? -FLOOR : FLOOR;
    auto words = bit_cast<Pack<u32, sizeof(R) / 4>>(x);
    if (!is_diagonal) words.lane[0] ^= bit;
    return bit_cast<R>(words);
}
DEVICE C guarded(C x, bool is_diagonal, u32 bit) { return C(guarded(x.re, is_diagonal, bit), guarded(x.im, is_diagonal, bit)); }

DEVICE u32 random_bit(u32 i, u32 j) {
    const u32 mixed = (i * 0x9e3779b1 + j) * 0x85ebca6b;
    return (mixed ^ mixed >> 15) * 0xc2b2ae35 >> 31;
}

extern "C" __global__ void __launch_bounds__(THREADS) transfer_matrices(const Params p) {
    __shared__ T tile[SIDE][SIDE + 1];
    const u32 across = (p.n + SIDE - 1) / SIDE, down = (p.m + SIDE - 1) / SIDE;
    const i64 matrix = blockIdx.x / across / down;
    const i64 top = i64(blockIdx.x / across % down) * SIDE, left = i64(blockIdx.x % across) * SIDE;
    const int fast = threadIdx.x % SIDE, slow = threadIdx.x / SIDE;
    begin();
    const R size = p.sizes ? p.sizes[matrix] : R(1);
    const bool failed = !is_finite(size) || (p.status && p.status[matrix] != 0);
    if (failed && top + left + threadIdx.x == 0) report(p, matrix, !is_finite(size));
    if (p.only_failures && !failed) return;
    const R factor = p.power < 0 ? Scale(size).down : p.power > 0 ? Scale(size).up : R(1);
    const bool reads = p.from && !failed;

    const bool reads_down = p.from_strides.row == 1 && p.from_strides.column != 1;
    T values[SIDE / DEPTH];
#pragma unroll
    for (int turn = 0; turn < SIDE / DEPTH; turn++) {
        const int line = slow + turn * DEPTH;
        const i64 i = top + (reads_down ? fast : line), j = left + (reads_down ? line : fast);
        values[turn] = T(0);
        if (i >= p.m || j >= p.n || !holds(p.part, i, j)) continue;
        const i64 row = p.order ? p.order[matrix * p.m + i] : i;
        values[turn] = reads ? p.from_strides.of(p.from, matrix)(row, j) : T(R(row == j));
    }
#pragma unroll
    for (int turn = 0; turn < SIDE / DEPTH; turn++) {
        const int line = slow + turn * DEPTH;
        const T value = p.is_guarded && p.power > 0 ? values[turn] * (1 / LIFT) : values[turn];
        (reads_down ? tile[fast][line] : tile[line][fast]) = reads ? value * factor : value;
    }
    __syncthreads();
    const bool writes_down = p.to_strides.row == 1 && p.to_strides.column != 1;
#pragma unroll
    for (int turn = 0; turn < SIDE / DEPTH; turn++) {
        const int line = slow + turn * DEPTH, i = writes_down ? fast : line, j = writes_down ? line : fast;
        if (top + i >= p.m || left + j >= p.n) continue;
        T x = p.conjugates ? conj(tile[i][j]) : tile[i][j];
        if (p.is_hermitian && top + i == left + j) x = T(real(x));
        if (p.is_guarded && p.power < 0) x = guarded(x * LIFT, top + i == left + j, random_bit(top + i, left + j));
        p.to_strides.of(p.to, matrix)(top + i, left + j) = nan_if(failed && p.power >= 0, x);
    }
}
