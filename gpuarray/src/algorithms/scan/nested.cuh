// A tile of a NESTED scan. Every element keeps its own state, and the total before each group that it lies in is merged
// into that: halves of the warp, rounds, warps, and then the levels of the tree.

// With ONE_ROW, no row starts in the tile after its first element.
template <bool ONE_ROW>
DEVICE void scan_nested(const Params& p, Shared& shared, const Pack<In, LANES>* values, i64 true_depth) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, offset = warp * SPAN + lane * LANES;
    const u32 first_tile = (i64(blockIdx.x) * TILE - true_depth) / TILE;
    const u32 first_depth = depth_in_tile(p, true_depth, offset);
    State own[ROUNDS][LANES];
    const auto prepend = [](u32 lanes, const State& total, State* states) {
#pragma unroll
        for (int k = 0; k < LANES; k++) states[k] = extend(lanes >> k & 1, total, states[k]);
    };

    // Bit r * LANES + k is set if that element's row starts before the warp, or before the tile.
    static_assert(!NESTED || ROUNDS * LANES <= 32, "a thread has a bit for each element");
    u32 past_warp = 0, past_tile = 0, depth = first_depth, last_depth = 0;
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        // `open` has the lanes before the first that starts a row.
        const u32 starts = ONE_ROW ? 0 : row_starts(p, depth), open = ~starts & (starts - 1) & ((1u << LANES) - 1);
        const auto beyond = [&](u32 distance) { return ONE_ROW || depth > distance ? open : 0; };
#pragma unroll
        for (int k = 0; k < LANES; k++) {
            const State value = Scanner::lift(values[r].lane[lane_at(k)]);
            own[r][k] = k == 0 ? value : extend(!(starts >> k & 1), own[r][larger(k - 1, 0)], value);
        }
#pragma unroll
        for (int half = 1; half < 32; half *= 2) {
            const State left = shuffle_from(own[r][LANES - 1], (lane & -2 * half) + half - 1);
            if (lane & half) prepend(beyond(lane % half * LANES), left, own[r]);
        }
        if (r > 0) prepend(beyond(lane * LANES), shuffle_from(own[larger(r - 1, 0)][LANES - 1], 31), own[r]);
        past_warp |= beyond(lane * LANES + r * ROUND) << r * LANES % 32;
        past_tile |= beyond(offset + r * ROUND) << r * LANES % 32;
        last_depth = ONE_ROW ? TILE : starts ? __clz(starts) - (32 - LANES) : depth + LANES - 1;
    }
    if (lane == 31) {
        shared.warp_totals[warp] = to_words(own[ROUNDS - 1][LANES - 1]);
        shared.warp_depths[warp] = last_depth;
    }
    __syncthreads();

    const int reach = lane < WARPS ? smaller(u32(lane), shared.warp_depths[lane % WARPS] / SPAN) : 0;
    const State through_warp = scan_warp_in_order<WARPS>(from_words(shared.warp_totals[lane % WARPS]), reach);
    // The result just before the warp's first.
    State before = shuffle_from(through_warp, larger(warp - 1, 0));
    if (warp == 0) {
        before = Scanner::identity();
    } else {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) prepend(past_warp >> r * LANES % 32, before, own[r]);
    }
    if (p.tree) {
        exchange_totals(p, shared, first_tile, through_warp);
        bool has_before = warp > 0;
#pragma unroll 1
        for (int level = 0; level < p.levels; level++) {
            if (!contributes(level, first_tile)) continue;
            const State total = from_words(shared.level_totals[level]);
#pragma unroll
            for (int r = 0; r < ROUNDS; r++) prepend(past_tile >> r * LANES % 32, total, own[r]);
            before = has_before ? extend(past_tile & 1, total, before) : total;
            has_before = true;
        }
    }

    depth = first_depth;
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        Pack<Out, LANES> results;
        State previous = before;
        if constexpr (EXCLUSIVE) {
            const State neighbour = shuffle_up(own[r][LANES - 1], 1);
            if (lane > 0) previous = neighbour;
            before = shuffle_from(own[r][LANES - 1], 31);
        }
#pragma unroll
        for (int k = 0; k < LANES; previous = own[r][k++]) {
            const bool starts_row = !ONE_ROW && row_starts(p, depth) >> k & 1;
            results.lane[lane_at(k)] = Scanner::result(!EXCLUSIVE ? own[r][k] : starts_row ? Scanner::identity() : previous);
        }
        store_results(p, is_whole(p), offset + r * ROUND, results);
    }
}
