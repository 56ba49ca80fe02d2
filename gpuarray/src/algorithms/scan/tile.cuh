// Where a tile's elements lie, in memory and in their rows.

// Where the lanes at `position` of the scan lie. A reversed scan starts in the padding of the last access.
DEVICE i64 address(const Params& p, i64 position) {
    return REVERSE ? p.count + p.padding - LANES - position : position;
}

DEVICE constexpr int lane_at(int k) { return REVERSE ? LANES - 1 - k : k; }

// Bit k is set if lane k starts a row, given the depth of lane 0.
DEVICE u32 row_starts(const Params& p, u32 depth) {
    const u32 first = depth == 0 ? 0 : p.period - depth;
    return first < LANES ? p.starts << first & ((1u << LANES) - 1) : 0;
}

DEVICE u32 next_round(const Params& p, u32 depth) {
    depth += p.round_step;
    return smaller(depth, depth - p.period);
}

DEVICE bool is_whole(const Params& p) {
    const i64 start = i64(blockIdx.x) * TILE;
    return start >= p.padding && start + TILE <= p.count + p.padding;
}

struct Shared {
    Words warp_totals[WARPS], level_totals[MAX_LEVELS];
    u32 warp_depths[WARPS];
};

// Inside a tile, a row longer than `period` behaves as one of that length, which keeps depths in 32 bits.
DEVICE u32 depth_in_tile(const Params& p, i64 true_depth, int offset) {
    const u32 tile_depth = i64(blockIdx.x) * TILE < p.padding ? p.period - u32(p.padding) % p.period
                           : true_depth == 0                  ? 0
                                                              : p.period - u32(smaller(p.length - true_depth, i64(TILE)));
    return (tile_depth + offset) % p.period;
}

// Posts the tile's total, which thread WARPS - 1 has, and fills `level_totals`. The whole block calls it.
DEVICE void exchange_totals(const Params& p, Shared& shared, u32 first_tile, const State& total) {
    if (threadIdx.x == WARPS - 1) post(p.tree + u64(blockIdx.x) * WORDS, total);
    for (int level = threadIdx.x / 32; level < p.levels; level += WARPS) {
        look_back(p, level, first_tile, shared.warp_depths[WARPS - 1] < TILE, shared.level_totals + level);
    }
    __syncthreads();
}

DEVICE void store_results(const Params& p, bool is_whole_tile, u32 in_tile, const Pack<Out, LANES>& results) {
    Out* to = static_cast<Out*>(p.to);
    const i64 at = address(p, i64(blockIdx.x) * TILE + in_tile);
    if (is_whole_tile) {
        store_pack<LANES>(to + at, results);
    } else {
#pragma unroll
        for (int k = 0; k < LANES; k++) {
            if (u64(at + k) < u64(p.count)) to[at + k] = results.lane[k];
        }
    }
}
