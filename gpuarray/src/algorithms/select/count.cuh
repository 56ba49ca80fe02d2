// Counts the bytes that are not zero in each span of a mask. A warp takes a span.

extern "C" __global__ void __launch_bounds__(THREADS) count_selected(const Params p) {
    const i64 span = i64(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32, start = span * SPAN;
    const int lane = threadIdx.x % 32;
    begin();
    if (start >= p.count) return;

    u32 selected = 0;
    if (start + SPAN <= p.count) {
#pragma unroll
        for (int r = 0; r < SPAN / (32 * 16); r++) {
            const Pack<u32, 4> words = load_pack<4>(reinterpret_cast<const u32*>(p.mask + start) + (r * 32 + lane) * 4);
            // The sum carries into the top bit of each byte that has a lower bit set.
            constexpr u32 LOW = 0x7f7f7f7f;
            for (const u32 word : words.lane) selected += __popc((((word & LOW) + LOW) | word) & ~LOW);
        }
    } else {
        for (i64 at = start + lane; at < p.count; at += 32) selected += p.mask[at] != 0;
    }
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) selected += __shfl_down_sync(0xffffffff, selected, distance);
    if (lane == 0) p.counts[span] = selected;
}
