// cuBLASLt's rectifier can turn NaN into zero. A sum is NaN only if one of its factors, or the bias, is NaN or huge. So a
// block looks through LINES rows of the left factor or columns of the right one, and computes those again that have one.

constexpr int WARPS = 8;

// Below this, 2^31 products cannot add up to an infinity.
DEVICE bool is_suspect(Element x) { return !(fabs(to_sum(x)) < 1e14f); }

extern "C" __global__ void __launch_bounds__(32 * WARPS) matmul_repair(const Params p) {
    __shared__ u32 suspects;
    const i64 down = (p.m + LINES - 1) / LINES, across = (p.n + LINES - 1) / LINES;
    const i64 matrix = blockIdx.x / (down + across), number = blockIdx.x % (down + across);
    const bool is_left = number < down;
    const Tile tile = find_tile<LINES, LINES>(p, matrix * down * across + (is_left ? number * across : number - down));
    const Element* factor = is_left ? p.left + tile.left : p.right + tile.right;
    const i64 line_stride = is_left ? p.left_across : p.right_across, term_stride = is_left ? p.left_along : p.right_along;
    const int lines = is_left ? tile.rows : tile.columns, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    if (threadIdx.x == 0) suspects = 0;
    __syncthreads();
    begin();

    // Neighbouring threads go the way in which elements lie closer.
    const bool by_term = term_stride == 1;
    const int first_term = by_term ? lane : warp, term_step = by_term ? 32 : WARPS, terms = p.k;
    u32 found = 0;
    for (int line = by_term ? warp : lane; line < lines; line += by_term ? WARPS : LINES) {
        bool has_one = !is_left && p.addend && is_suspect(p.addend[tile.addend + line * p.addend_across]);
        const Element* from = factor + line * line_stride + first_term * term_stride;
#pragma unroll 16
        for (i64 term = first_term; term < terms; term += term_step, from += term_step * term_stride) has_one |= is_suspect(*from);
        found |= u32(has_one) << line;
    }
    if (found) atomicOr(&suspects, found);
    __syncthreads();

    for (u32 left = suspects; left; left &= left - 1) {
        for (i64 other = threadIdx.x; other < (is_left ? p.n : p.m); other += 32 * WARPS) {
            const int line = __ffs(left) - 1, row = is_left ? line : other, column = is_left ? other : line;
            const Element *a = p.left + tile.left + row * p.left_across, *b = p.right + tile.right + column * p.right_across;
            Sum sum = 0;
            for (i64 term = 0; term < p.k && sum == sum; term++) {
                sum = multiply_add(to_sum(a[term * p.left_along]), to_sum(b[term * p.right_along]), sum);
            }
            finish(p, tile, row, column, sum);
        }
    }
}
