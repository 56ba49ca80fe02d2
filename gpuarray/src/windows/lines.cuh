// Correlation along one axis. A warp takes a strip of results, and a thread RUN neighbours. RUN is odd, so lanes read
// from different banks. The weights go by SPAN at a time, each with the elements that they cover.

constexpr int WIDTH = 32 * RUN, ROUNDS = RUN + SPAN / 32, WARPS = THREADS / 32;

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) correlate_lines(const Params p) {
    __shared__ Sum strips[WARPS][32 * ROUNDS];
    __shared__ __align__(16) Sum all_weights[WARPS][SPAN];
    const Axis& x = p.axes[0];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const u64 across = (x.results + WIDTH - 1) / WIDTH, number = u64(blockIdx.x) * WARPS + warp, line = number / across;
    const i64 left = (number - line * across) * WIDTH;
    const int width = smaller(x.results - left, i64(WIDTH));
    Sum *strip = strips[warp], *weights = all_weights[warp], sums[RUN];
#pragma unroll
    for (int r = 0; r < RUN; r++) sums[r] = Sum(0);
    begin();
    if (line >= p.outer_results) return;

    const Outer outer(p, line, 0);
    const Value* from = p.from + outer.from;
    for (i64 first = 0; first < x.taps; first += SPAN) {
        const int taps = smaller(x.taps - first, i64(SPAN)), read = width + taps - 1;
        const i64 start = left + first - x.before;
        // The part of the strip that lies in the array.
        const int low = larger(smaller(-start, i64(read)), 0ll), high = larger(smaller(x.length - start, i64(read)), 0ll);
        Value loaded[ROUNDS];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const int at = r * 32 + lane;
            loaded[r] = p.constant;
            if (at >= low && at < high) loaded[r] = from[(start + at) * x.stride];
        }
        for (int k = lane; k < SPAN; k += 32) weights[k] = k < taps ? Sum(p.weights[(first + k) * x.tap_stride]) : Sum(0);
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) strip[r * 32 + lane] = term_of(loaded[r]);
        if (p.rule != CONSTANT && high - low < read) {
#pragma unroll 1
            for (int at = lane; at < read; at += 32) {
                if (at < low || at >= high) strip[at] = term_of(from[offset_along(p, x, start + at)]);
            }
        }
        __syncwarp();
        if (lane * RUN < width) slide<1>(sums, strip + lane * RUN, weights, taps);
        __syncwarp();
    }

#pragma unroll
    for (int r = 0; r < RUN; r++) strip[lane * RUN + r] = sums[r];
    __syncwarp();
    Value* to = p.to + outer.to + (left + lane) * x.result_stride;
#pragma unroll
    for (int r = 0; r < RUN; r++, to += 32 * x.result_stride) {
        if (r * 32 + lane < width) *to = Value(strip[r * 32 + lane]);
    }
}
