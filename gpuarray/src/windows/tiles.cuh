// Correlation along two axes or more. A block takes a tile of results: a thread has a column of RUN, and a warp 32 such
// columns side by side. The weights go by in squares of SPAN taps, each with the elements that it covers.

constexpr int HEIGHT = THREADS / WIDTH * RUN, ROWS = HEIGHT + SPAN, PITCH = WIDTH + SPAN, WARPS = THREADS / 32;
static_assert(ROWS + PITCH <= THREADS && ROWS % WARPS == 0, "a thread finds one offset, and warps load whole rows");

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) correlate_tiles(const Params p) {
    __shared__ Sum tile[ROWS][PITCH];
    __shared__ __align__(16) Sum weights[SPAN][SPAN];
    // Of the tile's rows, and then of its columns.
    __shared__ i64 offsets[ROWS + PITCH];
    const Axis &x = p.axes[0], &y = p.axes[1];
    const u32 across = (x.results + WIDTH - 1) / WIDTH, down = (y.results + HEIGHT - 1) / HEIGHT;
    const i64 left = i64(blockIdx.x % across) * WIDTH, top = i64(blockIdx.x / across % down) * HEIGHT;
    const u32 plane = blockIdx.x / across / down, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int own_column = threadIdx.x % WIDTH, own_row = threadIdx.x / WIDTH * RUN;
    const int width = smaller(x.results - left, i64(WIDTH)), height = smaller(y.results - top, i64(HEIGHT));
    Sum sums[RUN];
#pragma unroll
    for (int r = 0; r < RUN; r++) sums[r] = Sum(0);
    begin();

    for (i64 tap = 0; tap < (IS_ONE_SPAN ? 1 : p.outer_taps); tap++) {
        const Outer outer(p, plane, tap);
        for (i64 first_y = 0; first_y < (IS_ONE_SPAN ? 1 : y.taps); first_y += SPAN) {
            for (i64 first_x = 0; first_x < (IS_ONE_SPAN ? 1 : x.taps); first_x += SPAN) {
                const int taps_y = smaller(y.taps - first_y, i64(SPAN)), taps_x = smaller(x.taps - first_x, i64(SPAN));
                if (threadIdx.x < ROWS + PITCH) {
                    const bool is_row = threadIdx.x < ROWS;
                    const int k = is_row ? threadIdx.x : threadIdx.x - ROWS;
                    const bool is_read = !outer.is_outside && k + 1 < (is_row ? height + taps_y : width + taps_x);
                    offsets[threadIdx.x] = !is_read ? OUTSIDE
                                           : is_row ? offset_along(p, y, top + first_y + k - y.before)
                                                    : offset_along(p, x, left + first_x + k - x.before);
                }
                __syncthreads();

                const Value* from = p.from + outer.from;
                constexpr int STRIPS = (PITCH + 31) / 32;
                Value loaded[STRIPS][ROWS / WARPS];
#pragma unroll
                for (int s = 0; s < STRIPS; s++) {
                    const i64 column = s * 32 + lane < PITCH ? offsets[ROWS + s * 32 + lane] : OUTSIDE;
#pragma unroll
                    for (int r = 0; r < ROWS / WARPS; r++) {
                        const i64 offset = offsets[r * WARPS + warp] + column;
                        loaded[s][r] = p.constant;
                        if (offset > OUTSIDE / 2) loaded[s][r] = from[offset];
                    }
                }
                for (int k = threadIdx.x; k < SPAN * SPAN; k += THREADS) {
                    const int row = k % SPAN, column = k / SPAN;
                    const i64 offset = outer.weights + (first_y + row) * y.tap_stride + (first_x + column) * x.tap_stride;
                    weights[column][row] = row < taps_y && column < taps_x ? Sum(p.weights[offset]) : Sum(0);
                }
#pragma unroll
                for (int s = 0; s < STRIPS; s++) {
#pragma unroll
                    for (int r = 0; r < ROWS / WARPS; r++) {
                        if (s * 32 + lane < PITCH) tile[r * WARPS + warp][s * 32 + lane] = term_of(loaded[s][r]);
                    }
                }
                __syncthreads();

                if (own_row >= height || own_column >= width) continue;
                const Sum* elements = &tile[0][0] + own_row * PITCH + own_column;
#pragma unroll 1
                for (int column = 0; column < taps_x; column++) slide<PITCH>(sums, elements + column, weights[column], taps_y);
            }
        }
    }

    if (own_column >= width) return;
    Value* to = p.to + Outer(p, plane, 0).to + (top + own_row) * y.result_stride + (left + own_column) * x.result_stride;
#pragma unroll
    for (int r = 0; r < RUN; r++, to += y.result_stride) {
        if (own_row + r < height) *to = Value(sums[r]);
    }
}
