// Packs the selected elements, or their positions. TEAM threads take a span: a warp, or one thread alone.
// `ends` says where each span's results end.

extern "C" __global__ void __launch_bounds__(THREADS) compact(const Params p) {
    const i64 span = i64(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM, start = span * SPAN;
    const int lane = threadIdx.x % TEAM;
    begin();
    if (start >= p.count) return;

    const i64 first = span == 0 ? 0 : p.ends[span - 1];
    const u32 count = smaller(p.count - start, i64(SPAN)), room = p.ends[span] - first;
    const u8* mask = p.mask + start;
    Value* to = static_cast<Value*>(p.to) + first;
    u32 done = 0;
    for (u32 base = 0; done < room && base < count; base += TEAM * ROUNDS) {
        bool is_selected[ROUNDS];
        Value values[ROUNDS];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const u32 wanted = base + r * TEAM + lane, at = smaller(wanted, count - 1);
            is_selected[r] = (mask[at] != 0) & (wanted < count);
            if constexpr (POSITIONS) {
                values[r] = bit_cast<Value>(start + at);
            } else {
                values[r] = static_cast<const Value*>(p.from)[start + at];
            }
        }
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const u32 votes = TEAM == 1 ? is_selected[r] : __ballot_sync(0xffffffff, is_selected[r]);
            const u32 slot = done + __popc(votes & ((1u << lane) - 1));
            if (is_selected[r] && slot < room) to[slot] = values[r];
            done += TEAM == 1 ? votes : __popc(votes);
        }
    }
    // Slots are left only if a graph on another thread has written to the mask since it was counted. Positions must
    // be in range even then, since rows are read at them unchecked.
    if constexpr (POSITIONS) {
        for (u32 slot = done + lane; slot < room; slot += TEAM) to[slot] = bit_cast<Value>(start);
    }
}
