// Finishes the first row that ends in each piece: its head there, plus the tails of the pieces that it ran through. A
// lane takes a piece and a warp one column. The whole warp adds up more than FEW tails.

extern "C" __global__ void __launch_bounds__(THREADS) csr_join(const Params p) {
    const u64 warp = u64(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32, group = warp / p.width;
    const u32 lane = threadIdx.x % 32;
    const i64 column = warp - group * p.width, number = group * 32 + lane;
    begin();

    const Piece piece(p, smaller(number, p.pieces - 1));
    const bool has_row = number < p.pieces && piece.first_row < piece.end_row;
    const i64 start = has_row ? within(p.offsets[piece.first_row], 0, p.entries) + piece.first_row : 0;
    const i64 first = has_row ? smaller(start / p.step, number) : number;
    const Sum* tails = p.tails + column;
    Sum sum = Sum(0);
    if (number - first <= FEW) {
        for (i64 other = first; other < number; other++) sum = sum + tails[other * p.width];
    }
    for (u32 long_rows = __ballot_sync(~0u, number - first > FEW); long_rows; long_rows &= long_rows - 1) {
        const int owner = __ffs(long_rows) - 1;
        const i64 end = group * 32 + owner;
        Sum share = Sum(0);
#pragma unroll 8
        for (i64 other = __shfl_sync(~0u, first, owner) + lane; other < end; other += 32) share = share + tails[other * p.width];
#pragma unroll
        for (int step = 16; step > 0; step /= 2) {
            share = share + shuffled(share, [&](u32 word) { return __shfl_xor_sync(~0u, word, step); });
        }
        if (lane == owner) sum = share;
    }
    if (has_row) p.to[piece.first_row * p.width + column] = Value(sum + p.heads[number * p.width + column]);
}
